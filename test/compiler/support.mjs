import fs from "node:fs";
import path from "node:path";
import { aiToolRegistry } from "agentfold";
import { expect } from "vitest";
import { cli } from "../support/process.mjs";
import { filesUnder, tempFolder, write } from "../support/project.mjs";

/** The source of a tool with a description. */
export const tool = (name, body = `"${name}"`, parameters = "") =>
  `/** @AITool Does ${name}. */\nexport const ${name} = async (${parameters}) => ${body};\n`;

/** A registry with the tools of a new folder. */
export async function scanned(files) {
  const registry = aiToolRegistry();
  await registry.scan(write(tempFolder(), files));
  return registry;
}

export async function diagnose(folder, ...flags) {
  const { json, code, stderr } = await cli(folder, ["build", "--json", ...flags]);
  expect([code, stderr]).toEqual([json.ok ? 0 : 1, ""]);
  return json.diagnostics;
}

export const brief = (diagnostics) =>
  diagnostics.map(({ file, line, severity, code }) => `${file}:${line} ${severity} ${code}`);

export const inspect = async (folder, ...flags) => (await cli(folder, ["inspect", "--json", ...flags])).json;

export async function call(folder, name, ...flags) {
  const result = await cli(folder, ["call", name, "--json", ...flags]);
  if (result.code !== 0) throw new Error(result.stderr);
  return result.json;
}

/** Where other verbs than `build` put theirs. */
export const LOCAL_OUTPUT = ".build/local-development";

/** Everything that a build ships, by path. */
export function outputOf(folder, output = ".build") {
  const names = ["manifest.json", ...filesUnder(path.join(folder, output, "app")).map((name) => `app/${name}`)];
  return Object.fromEntries(names.map((name) => [name, fs.readFileSync(path.join(folder, output, name), "latin1")]));
}

/** The paths at which two outputs differ. */
export const differences = (one, other) =>
  Object.keys({ ...one, ...other }).filter((name) => one[name] !== other[name]);

export const link = (folder, name, target) => {
  fs.mkdirSync(path.dirname(path.join(folder, name)), { recursive: true });
  fs.symlinkSync(target, path.join(folder, name));
};
