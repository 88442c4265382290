import { type Diagnostic, hasErrors } from "../core/diagnostic.ts";
import type { Bundle, BundleJob } from "./bundle.ts";
import type { EarlierReading, FoundTools } from "./tools.ts";
import { findTools } from "./tools.ts";
import type { ProjectFile } from "./tools-folder.ts";

export interface CodeJob extends Omit<BundleJob, "modules"> {
  files: ProjectFile[];
  services?: ProjectFile;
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

/** The part of compiling that `build` and `scan` share: from the files of a tools folder to code. */
export async function compileCode({ files, services, earlier, ...job }: CodeJob): Promise<CompiledCode> {
  const found = await findTools(job.root, files, job.inputs, earlier);
  const modules = [...found.toolFiles, ...(services ? [services] : [])];
  const bundled = modules.length ? await (await import("./bundle.ts")).bundle({ ...job, modules }) : NO_MODULES;
  const diagnostics = [...found.diagnostics, ...bundled.diagnostics.filter((each) => isNews(each, found.diagnostics))];
  const tools = hasErrors(diagnostics)
    ? []
    : found.tools.map(({ checks, ...tool }) => `{ ...${asExpression(tool)}, checks: ${checks} },\n`);
  const servicesFile = JSON.stringify(services?.name);
  const code = `${bundled.code}const __tools = { modules: __modules, servicesFile: ${servicesFile}, tools: [\n${tools.join("")}] };\n`;
  return { ...found, diagnostics, code, map: bundled.map || undefined, sources: bundled.sources };
}
