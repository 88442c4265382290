// Refreshes the table of models by installing the latest of its sources. Each argument, such as "openai/NAME", becomes
// that provider's suggested model, in the sources, the examples and the manual.
import { execFileSync, execSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";

process.chdir(path.join(import.meta.dirname, ".."));
const SUGGESTIONS = "src/core/config/suggested-models.ts";
const suggested = () => fs.readFileSync(SUGGESTIONS, "utf8").match(/(?<=: ")\w+\/[^"]+/g);

for (const reference of process.argv.slice(2)) {
  const [provider, name] = reference.split("/");
  const old = suggested().find((each) => each.startsWith(`${provider}/`));
  if (!old || !name) throw new Error(`"${reference}" cannot replace one of ${suggested().join(", ")}.`);
  const oldName = old.slice(provider.length + 1);
  const search = ["grep", "-lF", oldName, "--", SUGGESTIONS, "README.md", "docs", "examples"];
  for (const file of execFileSync("git", search, { encoding: "utf8" }).trim().split("\n"))
    fs.writeFileSync(file, fs.readFileSync(file, "utf8").replaceAll(oldName, name));
}

// With the version named, because npm would otherwise pick the last that supports this Node.js.
const latest = (name) => `${name}@${execSync(`npm view ${name} version`, { encoding: "utf8" }).trim()}`;
const sources = ["@pydantic/genai-prices", "@earendil-works/pi-ai"].map(latest);
execSync(`npm install --save-dev --ignore-scripts ${sources.join(" ")}`, { stdio: "inherit" });
execSync("npx vitest run --project fast test/fast/models/table.test.mjs", { stdio: "inherit" });
