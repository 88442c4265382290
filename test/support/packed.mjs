import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { runNode } from "./process.mjs";
import { REPOSITORY, read, tempFolder, write } from "./project.mjs";

let modules;

function link(names, into) {
  for (const name of names) {
    fs.mkdirSync(path.dirname(path.join(into, name)), { recursive: true });
    fs.symlinkSync(
      path.join(name === "agentfold" ? modules : path.join(REPOSITORY, "node_modules"), name),
      path.join(into, name),
    );
  }
}

/** The packed package, beside links to what npm would install with it. */
export function pack() {
  const [source, home] = [tempFolder(), tempFolder()];
  // From a copy without scripts, because npm would run "prepare" and so rebuild dist/ under the other tests.
  const { scripts: _, ...manifest } = JSON.parse(read(REPOSITORY, "package.json"));
  write(source, { "package.json": JSON.stringify(manifest) });
  for (const name of manifest.files)
    fs.cpSync(path.join(REPOSITORY, name), path.join(source, name), { recursive: true });
  const tarball = execFileSync("npm", ["pack", "--silent"], { cwd: source, encoding: "utf8" }).trim();
  modules = path.join(home, "node_modules");
  fs.mkdirSync(path.join(modules, "agentfold"), { recursive: true });
  execFileSync("tar", ["-xzf", path.join(source, tarball), "--strip-components=1"], {
    cwd: path.join(modules, "agentfold"),
  });
  link(Object.keys({ ...manifest.dependencies, ...manifest.optionalDependencies }), modules);
}

export const packed = (cwd, ...args) => runNode([path.join(modules, "agentfold/dist/lib/cli.mjs"), ...args], { cwd });
export const typeCheck = (cwd) => runNode([path.join(modules, "typescript/bin/tsc")], { cwd });
export const wordsOf = (line) => line.match(/"[^"]*"|\S+/g).map((word) => word.replaceAll('"', ""));

/** A new project, with links to the packages that its package.json names and to no others. */
export async function scaffold(template) {
  const folder = path.join(tempFolder(), "My Agent");
  const { stderr } = await packed(path.dirname(folder), "new", "My Agent", "--template", template, "--no-install");
  const { dependencies, devDependencies } = JSON.parse(read(folder, "package.json"));
  link(["agentfold", ...Object.keys({ ...dependencies, ...devDependencies })], path.join(folder, "node_modules"));
  return { folder, advice: stderr };
}
