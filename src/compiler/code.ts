import fs from "node:fs";
import path from "node:path";
import { type Diagnostic, hasErrors } from "../core/errors/diagnostic.ts";
import { relativePath } from "../core/system/paths.ts";
import { failToRead } from "../core/system/text-file.ts";
import { asExpression } from "./as-expression.ts";
import type { Bundle, BundleJob } from "./bundle.ts";
import type { LastingModule } from "./lasting-module.ts";
import type { PartedBundle, Parts } from "./parts.ts";
import { importOfTable, listFromTable, type ToolTable, tableFor } from "./tool-table.ts";
import type { AgentTools, EarlierReading, FoundTools } from "./tools.ts";
import { findTools } from "./tools.ts";
import { isSearched, type ProjectFile } from "./tools-folder.ts";
import type { Warmth } from "./warm.ts";

export interface AgentSources {
  /** Those of its tools folder. */
  files: ProjectFile[];
  /** All that its extensions hold. */
  extensionFiles?: ProjectFile[];
  services?: ProjectFile;
  /** More of the user's modules, such as interceptors. */
  others?: ProjectFile[];
}

export interface CodeJob extends Omit<BundleJob, "modules" | "locate"> {
  agents: AgentSources[];
  /** Where the copy of a file lies at run time, by its real path. It is asked once the tools are known. */
  copiesOf?(agents: AgentTools[]): Map<string, string>;
  /** Where a file with no copy lies at run time, if not where it is now. */
  elsewhere?: BundleJob["locate"];
  earlier?: EarlierReading;
  warmth?: Warmth;
  /** The last build's, if it was made from the same list of files. */
  parts?: Parts;
  /** Return types take the checker half as long again, and only an MCP server needs them. */
  readsResults?: boolean;
}

export interface AgentCode extends AgentTools {
  /** Gives a `CompiledTools`. */
  expression: string;
}

export interface CompiledCode extends FoundTools, Pick<PartedBundle, "parts"> {
  agents: AgentCode[];
  /** One bundle for all agents, so that a module that they share is evaluated once. */
  code: string;
  map?: string;
  sources: string[];
  /** Under `dev`: what `code` imports. */
  lasting: LastingModule[];
  table?: ToolTable;
}

const NO_MODULES: Bundle = { code: "const __modules = {};\n", map: "", sources: [], diagnostics: [] };

/** The checker and the bundler often stumble over the same thing. */
const isNews = (diagnostic: Diagnostic, known: Diagnostic[]): boolean =>
  !known.some(
    ({ file, line, code }) =>
      file === diagnostic.file && (line === diagnostic.line || code === "syntax-error") && code !== "no-description",
  );

/** A tool file may import annotated code from elsewhere, but that does not make it a tool. */
function checkUnsearched(root: string, files: ProjectFile[], sources: string[]): Diagnostic[] {
  const searched = new Set(files.filter(isSearched).map(({ real }) => real));
  return sources.toSorted().flatMap((real): Diagnostic[] => {
    const lines = searched.has(real) ? [] : fs.readFileSync(real, "utf8").split("\n");
    const line = lines.findIndex((text) => /^\s*(\/?\*+(.*\s)?)?@AITool\b/.test(text)) + 1;
    const message = "This file is not searched for tools, so its annotation has no effect. Move it into tools/.";
    const file = relativePath(root, real);
    return line ? [{ severity: "warning", code: "ineffective-annotation", message, file, line }] : [];
  });
}

function expressionOf(tools: AgentTools["tools"], table?: ToolTable, services?: ProjectFile): string {
  const list = table
    ? listFromTable(tools, table)
    : `[\n${tools.map(({ checks, ...tool }) => `{ ...${asExpression(tool)}, checks: ${checks} },\n`).join("")}]`;
  return `{ modules: __modules, servicesFile: ${JSON.stringify(services?.name)}, tools: ${list} }`;
}

/** For an app that leaves its project, where a path up out of the output would lead nowhere. */
function withSourcesFromRoot(map: string, { root, outFile }: Pick<BundleJob, "root" | "outFile">): string {
  const parsed: { sources: string[] } = JSON.parse(map);
  const sources = parsed.sources.map((source) => relativePath(root, path.resolve(outFile, "..", source)));
  return JSON.stringify({ ...parsed, sources });
}

/** The part of compiling that `build` and `scan` share: from the files of tools folders to code. */
export async function compileCode({
  agents,
  earlier,
  copiesOf,
  elsewhere,
  warmth,
  parts,
  readsResults,
  ...job
}: CodeJob): Promise<CompiledCode> {
  const lists = agents.map(({ files }) => files);
  const extensionFiles = agents.flatMap((agent) => agent.extensionFiles ?? []);
  const found = await findTools(job.root, lists, job.inputs, earlier, extensionFiles, readsResults, warmth).catch(
    failToRead,
  );
  const wanted = [
    ...found.agents.flatMap(({ toolFiles }) => toolFiles),
    ...agents.flatMap(({ services, others = [] }) => [...(services ? [services] : []), ...others]),
  ];
  const modules = [...new Map(wanted.map((file) => [file.name, file])).values()];
  const copies = copiesOf?.(found.agents);
  const locate: BundleJob["locate"] = (real, inPackage) => copies?.get(real) ?? elsewhere?.(real, inPackage) ?? real;
  const bundleAll = async (whole: BundleJob): Promise<PartedBundle> =>
    warmth
      ? (await import("./parts.ts")).bundleInParts({ ...whole, takenNames: warmth.takenNames }, parts, earlier?.changed)
      : (await import("./bundle.ts")).bundle(whole);
  const bundled: PartedBundle = modules.length ? await bundleAll({ ...job, modules, locate }) : NO_MODULES;
  const diagnostics = [
    ...found.diagnostics,
    ...bundled.diagnostics.filter((each) => isNews(each, found.diagnostics)),
    ...checkUnsearched(job.root, lists.flat(), bundled.sources),
  ];
  const isSound = !hasErrors(diagnostics);
  const table =
    warmth &&
    tableFor(
      found.agents.flatMap(({ tools }) => tools),
      warmth,
    );
  return {
    ...bundled,
    code: (table ? importOfTable(table) : "") + bundled.code,
    table,
    lasting: [table?.module, bundled.parts?.base.module, bundled.parts?.patch?.module].filter((each) => !!each),
    agents: found.agents.map((agent, index) => ({
      ...agent,
      expression: expressionOf(isSound ? agent.tools : [], table, agents[index]?.services),
    })),
    reading: found.reading,
    diagnostics,
    map: (elsewhere && bundled.map ? withSourcesFromRoot(bundled.map, job) : bundled.map) || undefined,
  };
}
