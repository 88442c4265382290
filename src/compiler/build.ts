import fs from "node:fs";
import path from "node:path";
import { describeAgent } from "../core/agent-info.ts";
import type { ToolDefinition } from "../core/definition.ts";
import { type Diagnostic, hasErrors } from "../core/diagnostic.ts";
import { AgentfoldError, messageOf } from "../core/errors.ts";
import { PROVIDER_TYPES } from "../core/providers.ts";
import { failToRead } from "../core/text-file.ts";
import { compileCode } from "./code.ts";
import { compileBuiltInTools } from "./conventions/built-in-tools.ts";
import { compileFolders } from "./conventions/folders.ts";
import { compileNotes } from "./conventions/notes.ts";
import { compileToolSearch } from "./conventions/tool-search.ts";
import { changedFiles, Inputs, PACKAGE_FILES } from "./inputs.ts";
import { appFiles } from "./output/app-files.ts";
import { withBuildLock } from "./output/lock.ts";
import { manifestOf } from "./output/manifest.ts";
import { replaceApp } from "./output/replace-app.ts";
import { type BuildCache, type BuildState, readRecord, writeWhole } from "./output/state.ts";
import { readRuntimeIndex } from "./package-files.ts";
import type { Project } from "./project.ts";
import { compileSettings } from "./settings.ts";
import { type BuildOptions, keyOf, outputOf } from "./workplace.ts";

function checkExposed(expose: string[] = [], tools: string[], file = "Agent.yaml"): Diagnostic[] {
  const unknown = expose.filter((name) => !tools.includes(name));
  return unknown.map((name) => ({
    severity: "warning",
    code: "unknown-tool",
    message: `"expose" names ${name}, which is no tool.`,
    file,
    line: 1,
  }));
}

const checkReserved = (tools: ToolDefinition[], added: string[]): Diagnostic[] =>
  tools
    .filter(({ name }) => added.includes(name))
    .map(({ name, file, line }) => ({
      severity: "error",
      code: "duplicate-name",
      message: `The runtime adds a tool named "${name}" to this agent. Rename yours.`,
      file,
      line,
    }));

/** An interceptor that is left out, as one behind a broken link is, would leave the agent unguarded. */
const requireGuards = (diagnostic: Diagnostic): Diagnostic =>
  /^interceptors(\/[^/]+\.m?[jt]s)?$/i.test(diagnostic.file ?? "") ? { ...diagnostic, severity: "error" } : diagnostic;

/** Turns a failure of the file system into a message. */
export async function whileWriting<Value>(root: string, work: () => Value, output = ".build"): Promise<Value> {
  try {
    return await withBuildLock(path.join(root, output), work);
  } catch (error) {
    if (!(error as NodeJS.ErrnoException).syscall) throw error;
    throw new AgentfoldError(
      "cannot-write",
      `The build cannot be written: ${messageOf(error)}. Check the folder's permissions and free space.`,
    );
  }
}

/** Checks the whole project and, if it has no errors, writes `.build`. Resolves to every problem found. */
export const build = (project: Project, options: BuildOptions): Promise<Diagnostic[]> =>
  checkAndWrite(project, options).catch(failToRead);

async function checkAndWrite(project: Project, options: BuildOptions): Promise<Diagnostic[]> {
  const { environment, dataFolder, toolsOnly, forTests } = options;
  const folder = outputOf(options);
  const { root, toolFiles: files, servicesFile } = project;
  const inputs = new Inputs(root);
  for (const file of [project.settingsFile, project.instructionsFile, servicesFile, ...PACKAGE_FILES])
    if (file) inputs.add(file);
  const key = keyOf(project);
  const cache = readRecord(root, "cache.json", folder);
  const app = path.join(root, folder, "app");
  const copies = new Map(files.map(({ name, real }) => [name.replace(/^[^/]*/, "tools"), real]));
  const copyOf = new Map([...copies].map(([name, real]) => [real, path.join(app, name)]));

  const settings = await compileSettings(project, environment);
  if (forTests) settings.providers = Object.values(PROVIDER_TYPES);
  const features = [...(await compileFolders(project, settings.settings, inputs)), ...compileNotes(settings.settings)];
  const code = await compileCode({
    root,
    others: features.flatMap(({ modules = [] }) => modules),
    files,
    inputs,
    services: servicesFile ? { name: servicesFile, real: fs.realpathSync(path.join(root, servicesFile)) } : undefined,
    earlier: cache?.key === key ? { reading: cache.reading, changed: changedFiles(root, cache.stamps) } : undefined,
    outFile: path.join(app, "agent.mjs"),
    locate: (real) => copyOf.get(real) ?? real,
    isInProject: true,
  });
  const own = code.tools.map(({ name }) => name);
  const added = (): string[] => features.flatMap(({ tools = [] }) => tools);
  const builtIn = compileBuiltInTools(settings.settings, project.settingsFile);
  const searchable = [...own, ...builtIn.flatMap(({ tools = [] }) => tools)];
  features.push(...builtIn, compileToolSearch(searchable, added(), settings.settings, project.settingsFile));
  const { modelDiagnostics } = settings;
  const diagnostics = [
    ...project.diagnostics.map(requireGuards),
    ...settings.diagnostics,
    ...(toolsOnly ? [] : modelDiagnostics),
    ...code.diagnostics,
    ...features.flatMap((feature) => feature.diagnostics ?? []),
    ...checkReserved(code.tools, added()),
  ];
  if (hasErrors(diagnostics)) return diagnostics;
  diagnostics.push(...checkExposed(settings.settings.expose, [...own, ...added()], project.settingsFile));

  const output = appFiles(
    code,
    settings,
    features.filter(({ config }) => config),
    environment,
    copies,
    readRuntimeIndex(),
  );
  const manifest = manifestOf(project, code, settings.settings, environment);
  const info = describeAgent(
    settings.settings,
    environment,
    code.tools,
    features.flatMap(({ skills = [] }) => skills),
  );
  const { stamps } = inputs;
  const save = (name: string, text: string): void => writeWhole(root, name, text, folder);
  const write = (): Diagnostic[] => {
    const previous = readRecord(root, "state.json", folder);
    // If this process dies halfway, the next one must not take the output for fresh.
    if (previous) save("state.json", JSON.stringify({ ...previous, key: "" }));
    const { written, diagnostics: rescues } = replaceApp(root, dataFolder, output, previous?.written ?? {}, folder);
    const state: BuildState = { key, environment, stamps, written, warnings: diagnostics, modelDiagnostics };
    save(".gitignore", "*\n");
    save("manifest.json", manifest);
    save("cache.json", JSON.stringify({ key, stamps, info, reading: code.reading } satisfies BuildCache));
    save("state.json", JSON.stringify(state));
    return [...diagnostics, ...rescues];
  };
  return whileWriting(root, write, folder);
}

/** Removes `.build`. Resolves to a warning for each file of a tool's that was rescued from it. */
export function clean(root: string, dataFolder: string): Promise<Diagnostic[]> {
  return whileWriting(root, () => {
    const { diagnostics } = replaceApp(root, dataFolder, new Map(), readRecord(root, "state.json")?.written ?? {});
    fs.rmSync(path.join(root, ".build"), { recursive: true });
    return diagnostics;
  });
}
