import fs from "node:fs";
import { type Diagnostic, hasErrors } from "../core/diagnostic.ts";
import { relativePath } from "../core/paths.ts";
import { failToRead } from "../core/text-file.ts";
import type { Bundle, BundleJob } from "./bundle.ts";
import type { EarlierReading, FoundTools } from "./tools.ts";
import { findTools } from "./tools.ts";
import { isSearched, type ProjectFile } from "./tools-folder.ts";

export interface CodeJob extends Omit<BundleJob, "modules"> {
  files: ProjectFile[];
  services?: ProjectFile;
  /** More of the user's modules, such as interceptors. */
  others?: ProjectFile[];
  earlier?: EarlierReading;
}

export interface CompiledCode extends FoundTools {
  /** Declares `__tools`, a `CompiledTools`. */
  code: string;
  map?: string;
  sources: string[];
}

const NO_MODULES: Bundle = { code: "const __modules = {};\n", map: "", sources: [], diagnostics: [] };

/** JSON as an expression. A literal would be slower to load, and would treat a key `__proto__` as special. */
export const asExpression = (value: unknown): string => `JSON.parse(${JSON.stringify(JSON.stringify(value))})`;

/** The checker and the bundler often stumble over the same thing. */
const isNews = (diagnostic: Diagnostic, known: Diagnostic[]): boolean =>
  !known.some(
    ({ file, line, code }) =>
      file === diagnostic.file && (line === diagnostic.line || code === "syntax-error") && code !== "no-description",
  );

/** A tool file may import annotated code from elsewhere, but that does not make it a tool. */
function checkUnsearched(root: string, files: ProjectFile[], sources: string[]): Diagnostic[] {
  const searched = new Set(files.filter(({ name }) => isSearched(name)).map(({ real }) => real));
  return sources.toSorted().flatMap((real): Diagnostic[] => {
    const lines = searched.has(real) ? [] : fs.readFileSync(real, "utf8").split("\n");
    const line = lines.findIndex((text) => /^\s*(\/?\*+(.*\s)?)?@AITool\b/.test(text)) + 1;
    const message = "This file is not searched for tools, so its annotation has no effect. Move it into tools/.";
    const file = relativePath(root, real);
    return line ? [{ severity: "warning", code: "ineffective-annotation", message, file, line }] : [];
  });
}

/** The part of compiling that `build` and `scan` share: from the files of a tools folder to code. */
export async function compileCode({ files, services, others = [], earlier, ...job }: CodeJob): Promise<CompiledCode> {
  const found = await findTools(job.root, files, job.inputs, earlier).catch(failToRead);
  const modules = [...found.toolFiles, ...(services ? [services] : []), ...others];
  // With no tool file, tools/ is not copied.
  const locate = found.toolFiles.length ? job.locate : (real: string): string => real;
  const bundled = modules.length ? await (await import("./bundle.ts")).bundle({ ...job, modules, locate }) : NO_MODULES;
  const diagnostics = [
    ...found.diagnostics,
    ...bundled.diagnostics.filter((each) => isNews(each, found.diagnostics)),
    ...checkUnsearched(job.root, files, bundled.sources),
  ];
  const tools = hasErrors(diagnostics)
    ? []
    : found.tools.map(({ checks, ...tool }) => `{ ...${asExpression(tool)}, checks: ${checks} },\n`);
  const servicesFile = JSON.stringify(services?.name);
  const code = `${bundled.code}const __tools = { modules: __modules, servicesFile: ${servicesFile}, tools: [\n${tools.join("")}] };\n`;
  return { ...found, diagnostics, code, map: bundled.map || undefined, sources: bundled.sources };
}
