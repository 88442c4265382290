import fs from "node:fs";
import path from "node:path";
import { type AgentInfo, describeAgent } from "../core/api/agent-info.ts";
import { PROVIDER_TYPES } from "../core/config/providers.ts";
import { type Diagnostic, hasErrors } from "../core/errors/diagnostic.ts";
import { AgentfoldError, messageOf } from "../core/errors/error.ts";
import { failToRead } from "../core/system/text-file.ts";
import { type AgentDraft, type CompiledAgent, draftAgents, finishAgent, sourcesOf } from "./agents.ts";
import { type AgentCode, compileCode } from "./code.ts";
import { mayBeMcpTool } from "./conventions/mcp-client.ts";
import { Inputs, PACKAGE_FILES } from "./inputs.ts";
import { appFiles, codeCopies, homeOf } from "./output/app-files.ts";
import { sha256 } from "./output/hash.ts";
import { withBuildLock } from "./output/lock.ts";
import { manifestOf } from "./output/manifest.ts";
import { replaceApp } from "./output/replace-app.ts";
import { type BuildCache, type BuildState, readRecord, writeWhole } from "./output/state.ts";
import { readRuntimeIndex } from "./package-files.ts";
import type { Project } from "./project.ts";
import type { AgentTools } from "./tools.ts";
import { compileLogo } from "./web-app.ts";
import { checkWidget } from "./widget.ts";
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

function infoOf(agents: CompiledAgent[], environment: string): AgentInfo {
  const [root, ...subagents] = agents.map(({ project: { id }, settings, code: { tools }, features }) => {
    const skills = features.flatMap((feature) => feature.skills ?? []);
    return { id, ...describeAgent(settings, environment, tools, skills) };
  });
  const { id, ...info } = root as (typeof subagents)[number];
  return { ...info, subagents };
}

const outlinesOf = (agents: CompiledAgent[]): BuildCache["outlines"] =>
  Object.fromEntries(
    agents.map(({ project, settings, features }) => [
      project.id,
      { home: homeOf(project), settings, features: features.map(({ name, config }) => ({ name, config })) },
    ]),
  );

/** Turns a failure of the file system into a message. */
async function whileWriting<Value>(root: string, work: () => Value, output = ".build"): Promise<Value> {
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
export const build = (
  project: Project,
  options: BuildOptions,
  inputs: Inputs = new Inputs(project.root),
): Promise<Diagnostic[]> => checkAndWrite(project, options, inputs).catch(failToRead);

async function checkAndWrite(project: Project, options: BuildOptions, inputs: Inputs): Promise<Diagnostic[]> {
  const { environment, dataFolder, toolsOnly, forTests, warmth, shipment } = options;
  const folder = outputOf(options);
  const { root } = project;
  if (warmth) warmth.inputs = inputs;
  for (const file of PACKAGE_FILES) inputs.add(file);
  const key = keyOf(project);
  const cache = warmth?.last?.cache ?? readRecord(root, "cache.json", warmth ? undefined : folder);
  const app = path.join(root, folder, "app");

  const drafts = await draftAgents(project, environment, inputs);
  if (forTests) for (const draft of drafts) draft.providers = Object.values(PROVIDER_TYPES);
  // A worker that waits for its build rehearses a turn in this format.
  if (warmth) drafts[0]?.providers.push({ wire: "chat" });
  const extensionFiles = drafts.map((draft) => draft.project.extensionFiles);
  const readsResults = options.forMcp || project.folders.mcp !== undefined;
  const runtime = readRuntimeIndex();
  const cacheKey = sha256(JSON.stringify([runtime.buildId, root, extensionFiles, readsResults]));
  const code = await compileCode({
    root,
    agents: drafts.map(sourcesOf),
    inputs,
    earlier:
      cache?.key === cacheKey ? { reading: cache.reading, changed: inputs.changedSince(cache.stamps) } : undefined,
    warmth,
    parts: warmth?.last?.key === key && cache?.key === cacheKey ? warmth.last.parts : undefined,
    outFile: path.join(app, "agent.mjs"),
    copiesOf: (found) =>
      new Map(
        drafts
          .flatMap((draft, index) => codeCopies(draft.project, found[index] as AgentTools))
          .map(([name, real]) => [real, `${app}/${name}`]),
      ),
    elsewhere: shipment && ((real, inPackage) => path.join(app, shipment.placeOf(real, inPackage))),
    onPackage: (found) => shipment?.addPackage(found),
    isInProject: true,
    readsResults,
  });
  const agents = drafts.map((draft, index) => finishAgent(draft, code.agents[index] as AgentCode));
  const { logo, diagnostics: logoDiagnostics } = compileLogo(drafts[0] as AgentDraft, inputs);
  const modelDiagnostics = agents.flatMap((agent) => agent.modelDiagnostics);
  const diagnostics = [
    ...agents.flatMap((agent) => agent.diagnostics),
    ...(toolsOnly ? [] : modelDiagnostics),
    ...code.diagnostics,
    ...logoDiagnostics,
    ...checkWidget(agents),
  ];
  if (hasErrors(diagnostics)) return diagnostics;
  shipment?.addAgents(agents);
  // Guests also see the calls that subagents make.
  const toolNames = agents.flatMap((agent) => agent.toolNames);
  const exposed = agents[0]?.settings.expose?.filter(
    (name) => !agents.some(({ settings }) => mayBeMcpTool(name, settings)),
  );
  diagnostics.push(...checkExposed(exposed, toolNames, project.settingsFile));

  const output = appFiles(code, agents, environment, runtime, logo);
  const manifest = warmth ? undefined : manifestOf(agents, code, environment);
  const { stamps } = inputs;
  const learnt: BuildCache = {
    key: cacheKey,
    stamps,
    info: infoOf(agents, environment),
    outlines: outlinesOf(agents),
    reading: code.reading,
  };
  const save = (name: string, text: string): void => writeWhole(root, name, text, folder);
  const write = (): Diagnostic[] => {
    const previous = readRecord(root, "state.json", folder);
    // If this process dies halfway, the next one must not take the output for fresh.
    if (previous?.key) save("state.json", JSON.stringify({ ...previous, key: "" }));
    const { written, diagnostics: rescues } = replaceApp(
      root,
      dataFolder,
      output,
      previous?.written ?? {},
      folder,
      inputs,
    );
    const state: BuildState = { key, environment, stamps, written, warnings: diagnostics, modelDiagnostics };
    if (!warmth || !previous) save(".gitignore", "*\n");
    if (manifest) save("manifest.json", manifest);
    if (!warmth) save("cache.json", JSON.stringify(learnt));
    // Nothing asks whether the output of `dev` is fresh.
    save("state.json", JSON.stringify(warmth ? { ...state, key: "", stamps: {} } : state));
    if (warmth) warmth.last = { key, cache: learnt, parts: code.parts, table: code.table, lasting: code.lasting };
    return [...diagnostics, ...rescues];
  };
  return whileWriting(root, write, folder);
}

/** Removes `.build`. Resolves to a warning for each file of a tool's that was rescued from it. */
export function clean(root: string, dataFolder: string): Promise<Diagnostic[]> {
  return whileWriting(root, () => {
    const others = fs.readdirSync(path.join(root, ".build")).filter((name) => /^(dev|mcp)-/.test(name));
    const diagnostics = [".build", ...others.map((name) => `.build/${name}`)].flatMap((folder) => {
      const { written = {} } = readRecord(root, "state.json", folder) ?? {};
      return replaceApp(root, dataFolder, new Map(), written, folder).diagnostics;
    });
    fs.rmSync(path.join(root, ".build"), { recursive: true });
    return diagnostics;
  });
}
