import path from "node:path";
import { type Diagnostic, hasErrors } from "../../core/errors/diagnostic.ts";
import { relativePath } from "../../core/system/paths.ts";
import { failToRead } from "../../core/system/text-file.ts";
import type { ProjectFile } from "../project/files.ts";
import type { KeptChecker } from "../types/checker.ts";
import type { BundleJob } from "./bundle.ts";
import { checkConstructors, checkUnsearched } from "./check-tools.ts";
import { type AgentTools, type FoundTools, findTools } from "./find-tools.ts";
import { type CodeGenerator, type GeneratedFile, generateOneBundle, withChecks } from "./generate-code.ts";
import { changedBetween, insertionsOf } from "./insertions.ts";
import { schemaModulesOf } from "./schema-modules.ts";
import type { EarlierReading } from "./stale-files.ts";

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
  generateCode?: CodeGenerator;
  keptChecker?: KeptChecker;
  /** Return types take the checker half as long again, and only an MCP server and programs need them. */
  readsResults?: boolean;
}

export interface AgentCode extends AgentTools {
  /** Gives a `CompiledTools`. */
  expression: string;
}

export interface CompiledCode extends FoundTools {
  agents: AgentCode[];
  /** One bundle for all agents, so that a module that they share is evaluated once. */
  code: string;
  map?: string;
  sources: string[];
  imported?: GeneratedFile[];
}

/** The checker and the bundler often stumble over the same thing. */
const isNews = (diagnostic: Diagnostic, known: Diagnostic[]): boolean =>
  !known.some(
    ({ file, line, code }) =>
      file === diagnostic.file && (line === diagnostic.line || code === "syntax-error") && code !== "no-description",
  );

function expressionOf(toolList: string, { valueTypes }: AgentTools, services?: ProjectFile): string {
  const types = valueTypes.map(([id, type]) => `"${id}": ${withChecks(type)},\n`);
  const typeTable = types.length ? `, valueTypes: {\n${types.join("")}}` : "";
  return `{ modules: __modules, servicesFile: ${JSON.stringify(services?.name)}, tools: ${toolList}${typeTable} }`;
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
  generateCode = generateOneBundle,
  keptChecker,
  readsResults,
  ...job
}: CodeJob): Promise<CompiledCode> {
  const lists = agents.map(({ files }) => files);
  const extensionFiles = agents.flatMap((agent) => agent.extensionFiles ?? []);
  const found = await findTools(job.root, lists, job.inputs, earlier, extensionFiles, readsResults, keptChecker).catch(
    failToRead,
  );
  const tools = found.agents.flatMap((agent) => agent.tools);
  const valueTypes = found.agents.flatMap((agent) => agent.valueTypes.map(([, type]) => type));
  const { files: schemaFiles, ...forSchemas } = schemaModulesOf(job.root, [...tools, ...valueTypes]);
  const wanted = [
    ...schemaFiles,
    ...found.agents.flatMap(({ toolFiles }) => toolFiles),
    ...agents.flatMap(({ services, others = [] }) => [...(services ? [services] : []), ...others]),
  ];
  const modules = [...new Map(wanted.map((file) => [file.name, file])).values()];
  const copies = copiesOf?.(found.agents);
  const locate: BundleJob["locate"] = (real, inPackage) => copies?.get(real) ?? elsewhere?.(real, inPackage) ?? real;
  const insertions = insertionsOf(found.reading);
  const changed = earlier && [...earlier.changed, ...changedBetween(insertionsOf(earlier.reading), insertions)];
  const { listOf, ...bundled } = await generateCode(
    { ...job, ...forSchemas, modules, locate, insertions },
    tools,
    changed,
  );
  const diagnostics = [
    ...found.diagnostics,
    ...bundled.diagnostics.filter((each) => isNews(each, found.diagnostics)),
    ...checkUnsearched(job.root, lists.flat(), tools, bundled.sources),
    ...(agents.some(({ services }) => services) ? [] : checkConstructors(tools)),
  ];
  const isSound = !hasErrors(diagnostics);
  return {
    ...bundled,
    agents: found.agents.map((agent, index) => ({
      ...agent,
      expression: expressionOf(listOf(isSound ? agent.tools : []), agent, agents[index]?.services),
    })),
    reading: found.reading,
    diagnostics,
    map: (elsewhere && bundled.map ? withSourcesFromRoot(bundled.map, job) : bundled.map) || undefined,
  };
}
