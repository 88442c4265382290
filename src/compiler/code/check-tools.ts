// What is wrong with the tools as a whole, or with the files around them.
import fs from "node:fs";
import path from "node:path";
import type { ErrorCode } from "../../core/errors/codes/all.ts";
import { type Diagnostic, errorIn, warningIn } from "../../core/errors/diagnostic.ts";
import { relativePath } from "../../core/system/paths.ts";
import { isSearched, type ProjectFile } from "../project/files.ts";
import type { ReadTool } from "../types/tool-reading.ts";

export const entryNameOf = (file: string): string => path.posix.parse(file).name;

function duplicates<Item extends { file: string; line: number }>(
  items: Item[],
  keyOf: (item: Item) => string,
  describe: (first: Item, second: Item) => string,
): Diagnostic[] {
  const firsts = new Map<string, Item>();
  return items.flatMap((item): Diagnostic[] => {
    const first = firsts.get(keyOf(item));
    if (first) return [errorIn(item.file, "duplicate-name", describe(first, item), item.line)];
    firsts.set(keyOf(item), item);
    return [];
  });
}

export function checkNames(tools: ReadTool[], toolFiles: ProjectFile[]): Diagnostic[] {
  return [
    ...duplicates(
      toolFiles.map(({ name, extension }) => ({ file: name, line: 1, extension })),
      ({ file, extension }) => `${extension}/${entryNameOf(file).normalize().toLowerCase()}`,
      (first, second) => `The tool files ${first.file} and ${second.file} have the same base name. Rename one.`,
    ),
    ...duplicates(
      tools,
      ({ name }) => name,
      (first, second) =>
        `Two tools are named "${first.name}": in ${first.file}:${first.line} and ${second.file}:${second.line}. Rename one.`,
    ),
  ];
}

/** Files that look like tools and would otherwise be passed over in silence. */
export function checkStrays(files: ProjectFile[], toolFiles: ProjectFile[]): Diagnostic[] {
  const stemOf = (name: string): string => name.replace(/\.[^./]*$/, "").toLowerCase();
  const stems = new Set(toolFiles.map(({ name }) => stemOf(name)));
  return files.filter(isSearched).flatMap(({ name, real }): Diagnostic[] => {
    const error = (code: ErrorCode, message: string): Diagnostic[] => [errorIn(name, code, message)];
    if (/\.bx$/i.test(name) && !stems.has(stemOf(name))) {
      return error(
        "boxlang-tool",
        `BoxLang tools do not run here. Run "agentfold import ." to get ${entryNameOf(name)}.ts beside this one, or move it out.`,
      );
    }
    const isOtherScript = /\.([jt]sx|c[jt]s)$/i.test(name) && /(^|[\s*])@AITool\b/.test(fs.readFileSync(real, "utf8"));
    return isOtherScript
      ? error("ineffective-annotation", "Only .ts, .mts, .js and .mjs files are searched for tools. Rename this one.")
      : [];
  });
}

/** A tool file may import annotated code from elsewhere, but that does not make it a tool. */
export function checkUnsearched(
  root: string,
  files: ProjectFile[],
  tools: ReadTool[],
  sources: string[],
): Diagnostic[] {
  const origins = tools.flatMap(({ target }) => target.origin?.replace(/:\d+$/, "") ?? []);
  const searched = new Set([
    ...files.filter(isSearched).map(({ real }) => real),
    ...origins.map((name) => path.resolve(root, name)),
  ]);
  return sources.toSorted().flatMap((real): Diagnostic[] => {
    const lines = searched.has(real) ? [] : fs.readFileSync(real, "utf8").split("\n");
    const line = lines.findIndex((text) => /^\s*(\/?\*+(.*\s)?)?@AITool\b/.test(text)) + 1;
    const message =
      "This file is not searched for tools, so its annotation has no effect. Re-export the function or class from a file in tools/.";
    const file = relativePath(root, real);
    return line ? [warningIn(file, "ineffective-annotation", message, line)] : [];
  });
}

/** For a project with no services.ts. One error for each class. */
export function checkConstructors(tools: ReadTool[]): Diagnostic[] {
  const byClass = new Map<string, Diagnostic>();
  for (const { name, file, line, target } of tools) {
    const key = `${file}#${target.exportName}`;
    if (!target.needsInstance || byClass.has(key)) continue;
    const subject = target.exportName === "default" ? `of ${name}` : target.exportName;
    const message = `The class ${subject} is abstract, or its constructor needs arguments or is private. Add a services.ts that returns an instance of it.`;
    byClass.set(key, errorIn(file, "ineffective-annotation", message, line));
  }
  return [...byClass.values()];
}
