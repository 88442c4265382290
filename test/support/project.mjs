import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { afterAll } from "vitest";

export const REPOSITORY = path.join(import.meta.dirname, "../..");

const scratch = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "agentfold-test-")));
const cleanUps = [];

/** Runs when the test file is done, last first, before its folders are removed. */
export const cleanUp = (action) => cleanUps.push(action);

afterAll(async () => {
  for (const action of cleanUps.reverse()) await action();
  fs.rmSync(scratch, { recursive: true, force: true, maxRetries: 3 });
});

export const tempFolder = (prefix = "p-") => fs.mkdtempSync(path.join(scratch, prefix));

/** Writes files by relative path. A file whose content is undefined is left out. */
export function write(folder, files) {
  for (const [name, content] of Object.entries(files)) {
    if (content === undefined) continue;
    fs.mkdirSync(path.dirname(path.join(folder, name)), { recursive: true });
    fs.writeFileSync(path.join(folder, name), content);
  }
  return folder;
}

export const project = (files = {}) => write(tempFolder(), { "instructions.md": "Use the tools.\n", ...files });

export const read = (folder, name) => fs.readFileSync(path.join(folder, name), "utf8");

/** The lines of a file that tools append to, which is how tests count executions from outside. */
export const linesOf = (folder, name) =>
  fs.existsSync(path.join(folder, name)) ? read(folder, name).split("\n").filter(Boolean) : [];

export const filesUnder = (folder) =>
  fs
    .readdirSync(folder, { recursive: true })
    .filter((name) => fs.statSync(path.join(folder, name)).isFile())
    .sort();
