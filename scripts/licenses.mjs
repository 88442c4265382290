import fs from "node:fs";
import path from "node:path";

/** The licence of each package that an esbuild build took code from. */
export function licensesOf({ inputs }) {
  const folders = Object.keys(inputs).flatMap((file) => /[^:]*node_modules\/(@[^/]+\/)?[^/]+/.exec(file)?.[0] ?? []);
  const sections = [...new Set(folders)].sort().map((folder) => {
    const { name, version, license } = JSON.parse(fs.readFileSync(path.join(folder, "package.json"), "utf8"));
    const files = fs.readdirSync(folder).filter((entry) => /^(licen[cs]e|notice)/i.test(entry));
    return [
      `${name} ${version} (${license})`,
      ...files.map((file) => fs.readFileSync(path.join(folder, file), "utf8").trim()),
    ].join("\n\n");
  });
  return `${[`agentfold\n\n${fs.readFileSync("LICENSE", "utf8").trim()}`, ...sections].join(`\n\n${"-".repeat(80)}\n\n`)}\n`;
}
