// From a project's files to those of its app. Nothing is written here.
import path from "node:path";
import { type AgentInfo, describeAgent } from "../../core/api/agent-info.ts";
import { everyProvider, type ProviderType } from "../../core/config/providers.ts";
import { type Diagnostic, hasErrors } from "../../core/errors/diagnostic.ts";
import { type AgentDraft, type CompiledAgent, draftAgents, finishAgent, sourcesOf } from "../agents/agents.ts";
import { checkExposed, checkWidget } from "../agents/guests.ts";
import { compileLogo } from "../agents/logo.ts";
import { type AgentCode, type CodeJob, type CompiledCode, compileCode } from "../code/compile-code.ts";
import type { AgentTools } from "../code/find-tools.ts";
import { appFiles, type Content, codeCopies, homeOf } from "../output/app-files.ts";
import type { BuildCache } from "../output/state.ts";
import { sha256 } from "../project/hash.ts";
import { type Inputs, PACKAGE_FILES } from "../project/inputs.ts";
import { readRuntimeIndex } from "../project/package-files.ts";
import type { Project } from "../project/project.ts";
import { type BuildOptions, outputOf } from "./options.ts";

export interface CompileOptions extends BuildOptions, Pick<CodeJob, "generateCode" | "keptChecker"> {
  /** An earlier build's, which spares reading the types of unchanged files. */
  cache?: BuildCache;
  /** Those that the app must hold although no setting names them. */
  extraProviders?: ProviderType[];
}

interface CompiledProject {
  /** By their path in the app. */
  files: Map<string, Content>;
  agents: CompiledAgent[];
  code: CompiledCode;
  cache: BuildCache;
  modelDiagnostics: Diagnostic[];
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

/** `compiled` is missing if the project has errors. */
export async function compileProject(
  project: Project,
  options: CompileOptions,
  inputs: Inputs,
): Promise<{ diagnostics: Diagnostic[]; compiled?: CompiledProject }> {
  const { environment, toolsOnly, forTests, shipment, cache, extraProviders = [], generateCode, keptChecker } = options;
  const { root } = project;
  for (const file of PACKAGE_FILES) inputs.add(file);
  const app = path.join(root, outputOf(options), "app");

  const drafts = await draftAgents(project, environment, inputs);
  if (forTests) for (const draft of drafts) draft.providers = everyProvider(draft.settings.providers);
  drafts[0]?.providers.push(...extraProviders);
  const extensionFiles = drafts.map((draft) => draft.project.extensionFiles);
  const readsResults =
    options.forMcp ||
    project.folders.mcp !== undefined ||
    drafts.some(({ settings }) => settings.tools?.includes("run_code"));
  const runtime = readRuntimeIndex();
  const cacheKey = sha256(JSON.stringify([runtime.buildId, root, extensionFiles, readsResults]));
  const code = await compileCode({
    root,
    agents: drafts.map(sourcesOf),
    inputs,
    earlier:
      cache?.key === cacheKey ? { reading: cache.reading, changed: inputs.changedSince(cache.stamps) } : undefined,
    generateCode,
    keptChecker,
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
  const { logo, diagnostics: logoDiagnostics } = compileLogo(drafts[0] as AgentDraft);
  const modelDiagnostics = agents.flatMap((agent) => agent.modelDiagnostics);
  const diagnostics = [
    ...agents.flatMap((agent) => agent.diagnostics),
    ...(toolsOnly ? [] : modelDiagnostics),
    ...code.diagnostics,
    ...logoDiagnostics,
    ...checkWidget(agents),
  ];
  if (hasErrors(diagnostics)) return { diagnostics };
  shipment?.addAgents(agents);
  diagnostics.push(...checkExposed(agents));

  const learnt: BuildCache = {
    key: cacheKey,
    stamps: inputs.stamps,
    info: infoOf(agents, environment),
    outlines: outlinesOf(agents),
    reading: code.reading,
  };
  const files = appFiles(code, agents, environment, runtime, logo);
  return { diagnostics, compiled: { files, agents, code, cache: learnt, modelDiagnostics } };
}
