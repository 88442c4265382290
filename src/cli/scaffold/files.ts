import fs from "node:fs";
import path from "node:path";
import { AgentfoldError } from "../../core/errors/error.ts";
import { filesNamed } from "../../core/system/text-file.ts";
import { usageError } from "../verb.ts";

/** Contents by path, with forward slashes. */
export type Files = Record<string, string>;

/** What `add` writes. */
export interface Made {
  files: Files;
  /** The new contents of files that exist. */
  changes?: Files;
  note?: string;
  /** How to see it work. */
  next: string;
}

export const toJsonFile = (value: unknown): string => `${JSON.stringify(value, null, 2)}\n`;

/** Makes editors check and complete the YAML file at this path in the project. */
export function schemaComment(name: "agent" | "eval", file: string): string {
  const up = "../".repeat(file.split("/").length - 1) || "./";
  return `# yaml-language-server: $schema=${up}node_modules/agentfold/dist/${name}.schema.json\n`;
}

export function checkName(name: string): void {
  if (!/^[A-Za-z][\w-]{0,47}$/.test(name))
    throw usageError(`"${name}" cannot be a name. Use up to 48 letters, digits, "_" and "-", starting with a letter.`);
}

/** The path as the disk spells it, as far as it exists. A project's names count in any letter case. */
function asOnDisk(root: string, file: string): string {
  return file.split("/").reduce((place, name) => {
    const folder = path.join(root, place);
    const found = fs.statSync(folder, { throwIfNoEntry: false })?.isDirectory()
      ? filesNamed(folder, [name.toLowerCase()])
      : [];
    return path.posix.join(place, found[0] ?? name);
  }, "");
}

/** Writes all of the files or, if one exists, none. Returns their paths. */
export function createFiles(root: string, files: Files): string[] {
  const placed = Object.entries(files).map(([file, content]) => [asOnDisk(root, file), content] as const);
  const taken = placed.find(([file]) => fs.lstatSync(path.join(root, file), { throwIfNoEntry: false }));
  if (taken)
    throw new AgentfoldError("exists", `${taken[0]} exists already, so nothing was written. Choose another name.`);
  for (const [file, content] of placed) {
    fs.mkdirSync(path.dirname(path.join(root, file)), { recursive: true });
    fs.writeFileSync(path.join(root, file), content, {
      flag: "wx",
      mode: path.basename(file) === ".env" ? 0o600 : 0o666,
    });
  }
  return placed.map(([file]) => file);
}

/** Undoes `createFiles`, with the folders that this leaves empty. */
export function removeFiles(root: string, files: string[]): void {
  for (const file of files) {
    fs.rmSync(path.join(root, file));
    for (let folder = path.dirname(file); folder !== "."; folder = path.dirname(folder))
      if (!fs.readdirSync(path.join(root, folder)).length) fs.rmdirSync(path.join(root, folder));
  }
}

/** Returns what the files held until now. */
export function replaceFiles(root: string, files: Files): Files {
  const earlier: Files = {};
  for (const [file, content] of Object.entries(files)) {
    earlier[file] = fs.readFileSync(path.join(root, file), "utf8");
    fs.writeFileSync(path.join(root, file), content);
  }
  return earlier;
}
