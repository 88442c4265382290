import { isUtf8 } from "node:buffer";
import fs from "node:fs";
import path from "node:path";
import { TOOL_NAME } from "../../core/config/definition.ts";
import type { ErrorCode } from "../../core/errors/codes/all.ts";
import type { Diagnostic } from "../../core/errors/diagnostic.ts";
import { relativePath } from "../../core/system/paths.ts";
import { DECLARATION_FILE, isSearched, type ProjectFile, SOURCE_FILE } from "../project/files.ts";
import { type Inputs, PACKAGE_FILES } from "../project/inputs.ts";
import { Tsconfigs } from "../project/tsconfigs.ts";
import type { KeptChecker } from "../types/checker.ts";
import type { ReadTool, ReadType, ToolFile, ToolReading } from "../types/tool-reading.ts";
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

/** An earlier reading, and which inputs have changed since. */
export interface EarlierReading {
  reading: ToolReading;
  changed: string[];
}

// The decorator may have been imported under any name.
const MAY_HOLD_TOOL = /ai[-_]?tool|(^|[{};]|\*\/)\s*@[\w$(]/im;

const MAY_RE_EXPORT = /\bexport\s*(\*|\{|default\s+[\w$]+\s*(;|$))/m;

export const entryNameOf = (file: string): string => path.posix.parse(file).name;

const isInstalled = ({ extension, real }: ProjectFile): boolean =>
  !!extension && real.split(path.sep).includes("node_modules");

const stemOfSegment = (segment: string): string => segment.replace(/\..*/, "").toLowerCase();

/** Whether a new file can declare globals, or take the place of one that an import led to. */
function mayReachOthers(added: ProjectFile[], { shared }: ToolReading): boolean {
  const stems = new Set(shared.flatMap((name) => name.split("/").map(stemOfSegment)));
  const importedAs = (real: string): string => stemOfSegment(path.basename(real.replace(/[/\\]index\.[^/\\]*$/, "")));
  return added.some(
    ({ real }) =>
      DECLARATION_FILE.test(real) ||
      /\.json$/.test(real) ||
      (/\.[cm]?[jt]sx?$/.test(real) && stems.has(importedAs(real))),
  );
}

/** The files to read again, or undefined if a change may reach any of them. */
function staleAmong(
  root: string,
  files: ProjectFile[],
  sources: ProjectFile[],
  { reading, changed }: EarlierReading,
): ProjectFile[] | undefined {
  const { listed = {} } = reading;
  const isNew = ({ name, real }: ProjectFile): boolean => listed[name] !== real;
  const added = files.filter(isNew);
  // A link that leads elsewhere now changes what others import by its name.
  if (added.some(({ name, real }) => real !== path.join(root, name)) || mayReachOthers(added, reading))
    return undefined;
  const typed = new Set(reading.inputs);
  const shared = new Set(reading.shared);
  // Through links, one file can have several names.
  const places = sources.map(({ real }) => relativePath(root, real));
  const known = new Set([...places, ...Object.keys(reading.files)]);
  const touched = new Set(changed);
  const stale = sources.filter((file, index) => isNew(file) || touched.has(places[index] as string));
  const reachesOthers = (name: string): boolean =>
    shared.has(name) ||
    name.includes("node_modules/") ||
    reading.inputs.some((input) => input.startsWith(`${name}/`)) ||
    /[tj]sconfig\.json$/.test(name) ||
    PACKAGE_FILES.includes(name) ||
    (typed.has(name) && !known.has(name));
  const declaresGlobals = ({ real }: ProjectFile): boolean =>
    /\bdeclare\s+(global|module)\b/.test(fs.readFileSync(real, "utf8"));
  return changed.some(reachesOthers) || stale.some(declaresGlobals) ? undefined : stale;
}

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
    const diagnostic: Diagnostic = { severity: "error", code: "not-utf8", message, file: name, line: 1 };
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

function duplicates<Item extends { file: string; line: number }>(
  items: Item[],
  keyOf: (item: Item) => string,
  describe: (first: Item, second: Item) => string,
): Diagnostic[] {
  const firsts = new Map<string, Item>();
  return items.flatMap((item): Diagnostic[] => {
    const first = firsts.get(keyOf(item));
    if (first)
      return [
        { severity: "error", code: "duplicate-name", message: describe(first, item), file: item.file, line: item.line },
      ];
    firsts.set(keyOf(item), item);
    return [];
  });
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

function checkNames(tools: ReadTool[], toolFiles: ProjectFile[]): Diagnostic[] {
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
function checkStrays(files: ProjectFile[], toolFiles: ProjectFile[]): Diagnostic[] {
  const stemOf = (name: string): string => name.replace(/\.[^./]*$/, "").toLowerCase();
  const stems = new Set(toolFiles.map(({ name }) => stemOf(name)));
  return files.filter(isSearched).flatMap(({ name, real }): Diagnostic[] => {
    const error = (code: ErrorCode, message: string): Diagnostic[] => [
      { severity: "error", code, message, file: name, line: 1 },
    ];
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
