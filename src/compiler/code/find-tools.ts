import { isUtf8 } from "node:buffer";
import fs from "node:fs";
import path from "node:path";
import { TOOL_NAME } from "../../core/config/definition.ts";
import { type Diagnostic, errorIn } from "../../core/errors/diagnostic.ts";
import { relativePath } from "../../core/system/paths.ts";
import { DECLARATION_FILE, isSearched, type ProjectFile, SOURCE_FILE } from "../project/files.ts";
import type { Inputs } from "../project/inputs.ts";
import { Tsconfigs } from "../project/tsconfigs.ts";
import type { KeptChecker } from "../types/checker.ts";
import type { ReadTool, ReadType, ToolFile, ToolReading } from "../types/tool-reading.ts";
import { checkNames, checkStrays } from "./check-tools.ts";
import { type EarlierReading, staleAmong } from "./stale-files.ts";
import { findUnported } from "./unported.ts";

export interface AgentTools {
  tools: ReadTool[];
  toolFiles: ProjectFile[];
  valueTypes: [id: string, type: ReadType][];
}

export interface FoundTools {
  agents: AgentTools[];
  diagnostics: Diagnostic[];
  reading: ToolReading;
}

// The decorator may have been imported under any name.
const MAY_HOLD_TOOL = /ai[-_]?tool|(^|[{};]|\*\/)\s*@[\w$(]/im;

const MAY_RE_EXPORT = /\bexport\s*(\*|\{|default\s+[\w$]+\s*(;|$))/m;

const isInstalled = ({ extension, real }: ProjectFile): boolean =>
  !!extension && real.split(path.sep).includes("node_modules");

async function read(
  root: string,
  files: ProjectFile[],
  tsconfigs: Tsconfigs,
  extensionFiles: ProjectFile[],
  readsResults: boolean,
  earlier?: EarlierReading,
  keptChecker?: KeptChecker,
): Promise<ToolReading> {
  const sources = files.filter((file) => SOURCE_FILE.test(file.name) && isSearched(file));
  const stale = earlier && staleAmong(root, files, sources, earlier);
  const listed = Object.fromEntries(files.map(({ name, real }) => [name, real]));
  const kept: ToolReading = {
    inputs: [],
    shared: [],
    diagnostics: [],
    ...(stale && earlier?.reading),
    listed,
    files: {},
  };
  const before = (stale && earlier?.reading.files) || {};
  for (const [name, file] of Object.entries(before)) if (Object.hasOwn(listed, name)) kept.files[name] = file;
  kept.inputs = kept.inputs.filter((name) => Object.hasOwn(listed, name) || !Object.hasOwn(before, name));
  for (const { name } of stale ?? []) delete kept.files[name];
  const candidates = (stale ?? sources).filter(({ name, real }) => {
    const bytes = fs.readFileSync(real);
    const text = bytes.toString();
    // In UTF-16 every other byte is zero, which would hide the annotation.
    if (!MAY_HOLD_TOOL.test(text.replaceAll("\0", ""))) return MAY_RE_EXPORT.test(text) && /\bfrom\s*["']/.test(text);
    if (isUtf8(bytes) && MAY_HOLD_TOOL.test(text)) return true;
    const message = "This file is not UTF-8 text. Save it as UTF-8.";
    const diagnostic = errorIn(name, "not-utf8", message);
    kept.files[name] = { tools: [], diagnostics: [diagnostic], isToolFile: false };
    return false;
  });
  if (!candidates.length) return kept;
  // Files that may declare globals are always in the program, whoever imports them.
  const companions = [...files.map(({ name }) => name).filter((name) => DECLARATION_FILE.test(name)), ...kept.shared]
    .filter((name) => /\.[cm]?[jt]s$/.test(name) && !name.includes("node_modules/"))
    .map((name) => path.resolve(root, name));
  // Under node_modules, the checker follows no import of JavaScript, so it has to be told of such files.
  for (const file of extensionFiles.filter(isInstalled))
    if (/\.[cm]?js$/.test(file.name) || DECLARATION_FILE.test(file.name)) companions.push(file.real);
  const { readTools } = await import("../types/read-tools.ts");
  const fresh = readTools(root, candidates, tsconfigs, companions, readsResults, keptChecker);
  for (const file of candidates) fresh.files[file.name]?.diagnostics.push(...findUnported(file));
  return {
    listed,
    files: { ...kept.files, ...fresh.files },
    inputs: [...new Set([...kept.inputs, ...fresh.inputs.map((file) => relativePath(root, file))])],
    shared: [...new Set([...kept.shared, ...fresh.shared])],
    diagnostics: fresh.diagnostics,
  };
}

/** A re-export of what is a tool already, as in an index.ts among the tool files, adds nothing. */
function withoutEchoes(tools: ReadTool[]): ReadTool[] {
  const placeOf = ({ file, line, target }: ReadTool): string =>
    `${target.origin ?? `${file}:${line}`} ${target.method} ${target.heir}`;
  const seen = new Set(tools.filter(({ target }) => !target.origin).map(placeOf));
  return tools.filter((tool) => {
    if (!tool.target.origin) return true;
    const key = `${placeOf(tool)} ${tool.name}`;
    return !seen.has(placeOf(tool)) && !seen.has(key) && seen.add(key);
  });
}

/** Subclasses of one base have the same methods, and no place to rename them. */
function withHeirsApart(tools: ReadTool[]): ReadTool[] {
  return tools.map((tool) => {
    const { heir } = tool.target;
    if (!heir || !tools.some((other) => other !== tool && other.name === tool.name)) return tool;
    const name = `${heir.replace(/.*#/, "")}_${tool.name}`;
    return TOOL_NAME.test(name) ? { ...tool, name } : tool;
  });
}

/** Finds the tools among the files of tools folders, one list for each agent, in one pass of the checker. */
export async function findTools(
  root: string,
  lists: ProjectFile[][],
  inputs: Inputs,
  earlier: EarlierReading | undefined,
  extensionFiles: ProjectFile[],
  readsResults = false,
  keptChecker?: KeptChecker,
): Promise<FoundTools> {
  const all = [...new Map(lists.flat().map((file) => [file.name, file])).values()];
  const tsconfigs = new Tsconfigs((file) => inputs.add(file));
  const reading = await read(root, all, tsconfigs, extensionFiles, readsResults, earlier, keptChecker);
  const resultsOf = (files: ProjectFile[]): ToolFile[] => files.flatMap(({ name }) => reading.files[name] ?? []);
  const toolFilesOf = (files: ProjectFile[]): ProjectFile[] =>
    files.filter(({ name }) => reading.files[name]?.isToolFile);
  // For the files that were not read again: a nearer tsconfig.json may yet appear.
  for (const { real } of all.filter(({ name }) => reading.files[name])) tsconfigs.of(real);
  for (const { real } of all) inputs.add(real);
  for (const file of reading.inputs) inputs.addImported(file);
  const agents = lists.map((files) => {
    const tools = withHeirsApart(withoutEchoes(resultsOf(files).flatMap((result) => result.tools)));
    const holders = new Set(tools.map(({ file }) => file));
    return {
      tools,
      toolFiles: files.filter(({ name }) => holders.has(name) || reading.files[name]?.isToolFile),
      valueTypes: [...new Map(resultsOf(files).flatMap(({ valueTypes = {} }) => Object.entries(valueTypes)))],
    };
  });
  // Several files may reach the same faulty line, through a workflow or a re-export.
  const problems = resultsOf(all).flatMap((result) => result.diagnostics);
  const diagnostics = [
    ...reading.diagnostics,
    ...new Map(problems.map((each) => [JSON.stringify(each), each])).values(),
    ...agents.flatMap(({ tools, toolFiles }) => checkNames(tools, toolFilesOf(toolFiles))),
    ...checkStrays(all, toolFilesOf(all)),
  ];
  return { agents, diagnostics, reading };
}
