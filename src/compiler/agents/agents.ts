// From a project's folders to its agents: the root and every subagent.
import fs from "node:fs";
import path from "node:path";
import type { ToolDefinition } from "../../core/config/definition.ts";
import { type Diagnostic, errorIn } from "../../core/errors/diagnostic.ts";
import type { AgentCode, AgentSources } from "../code/compile-code.ts";
import { compileBackground } from "../conventions/background.ts";
import { compileBuiltInTools } from "../conventions/built-in-tools.ts";
import type { AgentInput, CompiledFeature } from "../conventions/convention.ts";
import { hiddenToolsOf } from "../conventions/hidden-tools.ts";
import { withLentCommands } from "../conventions/lent-commands.ts";
import { compileConventions } from "../conventions/list.ts";
import { compileSandbox } from "../conventions/sandbox.ts";
import { compileDelegation } from "../conventions/subagents.ts";
import { compileToolSearch } from "../conventions/tool-search.ts";
import { compileWorkflows } from "../conventions/workflows.ts";
import type { ProjectFile } from "../project/files.ts";
import type { Inputs } from "../project/inputs.ts";
import type { Project } from "../project/project.ts";
import { compileSettings } from "../settings/compile-settings.ts";
import type { CompiledSettings } from "../settings/compiled-settings.ts";
import { withExtensions } from "../settings/extensions.ts";
import { modulesOf } from "../settings/provider-code.ts";

/** An agent whose code is yet to be read, which happens for all agents at once. */
export interface AgentDraft extends CompiledSettings, AgentInput {
  parent?: AgentDraft;
  features: CompiledFeature[];
}

export interface CompiledAgent extends Omit<AgentDraft, "parent"> {
  code: AgentCode;
  /** Its own tools, and those that its features add. */
  toolNames: string[];
}

async function draftTree(
  own: Project,
  environment: string,
  inputs: Inputs,
  parent?: AgentDraft,
): Promise<AgentDraft[]> {
  for (const file of [own.settingsFile, own.instructionsFile, own.servicesFile]) if (file) inputs.add(file);
  const compiled = await compileSettings(own, environment, inputs, parent?.settings);
  const { settings } = compiled;
  const project = settings.extensions?.length ? withExtensions(own, compiled, inputs) : own;
  const agent = { ...compiled, project, inputs };
  const features = withLentCommands(await compileConventions(agent));
  features.push(compileSandbox(agent, features));
  const drafts: AgentDraft[] = [{ ...agent, parent, features }];
  for (const child of project.subagents) drafts.push(...(await draftTree(child, environment, inputs, drafts[0])));
  return drafts;
}

/** The root comes first, and each agent before its subagents. */
export async function draftAgents(project: Project, environment: string, inputs: Inputs): Promise<AgentDraft[]> {
  const drafts = await draftTree(project, environment, inputs);
  for (const [index, feature] of compileDelegation(drafts).entries()) drafts[index]?.features.push(feature);
  return drafts;
}

export const sourcesOf = ({
  project: { root, toolFiles, extensionFiles, servicesFile },
  features,
  providers,
}: AgentDraft): AgentSources => ({
  files: toolFiles,
  extensionFiles,
  services: servicesFile ? { name: servicesFile, real: fs.realpathSync(path.join(root, servicesFile)) } : undefined,
  others: [...features.flatMap(({ modules = [] }) => modules), ...modulesOf(providers, root)],
});

const toolsOf = (features: CompiledFeature[]): string[] => features.flatMap(({ tools = [] }) => tools);

const checkReserved = (tools: ToolDefinition[], added: string[]): Diagnostic[] =>
  tools
    .filter(({ name }) => added.includes(name))
    .map(({ name, file, line }) =>
      errorIn(file, "duplicate-name", `The runtime adds a tool named "${name}" to this agent. Rename yours.`, line),
    );

/** Compiling a package drops its types and annotations. */
const checkExtensionTools = ({ project, settings, warning }: AgentDraft, { toolFiles }: AgentCode): Diagnostic[] =>
  (settings.extensions ?? []).flatMap((name, index) => {
    const has = (files: ProjectFile[]): boolean => files.some(({ extension }) => extension === name);
    const message = `Nothing in tools/ of ${name} is marked @AITool. An extension has to publish its sources, not compiled code.`;
    return has(project.toolFiles) && !has(toolFiles)
      ? [warning("invalid-extension", message, "extensions", index)]
      : [];
  });

/** An interceptor that is left out, as one behind a broken link is, would leave the agent unguarded. */
const requireGuards = (diagnostic: Diagnostic): Diagnostic =>
  /^(subagents\/[^/]+\/)*((\.\.\/)*node_modules\/(@[^/]+\/)?[^/]+\/)?interceptors(\/[^/]+\.m?[jt]s)?$/i.test(
    diagnostic.file,
  )
    ? { ...diagnostic, severity: "error" }
    : diagnostic;

/** Adds what depends on the agent's tools, and keeps the features that are in use. */
export function finishAgent(draft: AgentDraft, code: AgentCode): CompiledAgent {
  const { project, settings } = draft;
  const own = code.tools.map(({ name }) => name);
  const builtIn = compileBuiltInTools(draft);
  const hidden = hiddenToolsOf(code.tools, settings);
  const searched = toolsOf([...builtIn, ...draft.features].filter(({ isSearched }) => isSearched));
  const offered = toolsOf([...builtIn, ...draft.features].filter(({ isSearched }) => !isSearched));
  const search = compileToolSearch([...own, ...searched], offered, hidden, draft);
  const drafted = [...draft.features, ...builtIn, search, compileWorkflows(code.tools), compileBackground(code.tools)];
  const features = drafted.map((feature) => {
    const { diagnostics = [], ...finished } = feature.finish?.(own, toolsOf(drafted), code.tools) ?? {};
    return { ...feature, ...finished, diagnostics: [...(feature.diagnostics ?? []), ...diagnostics] };
  });
  const diagnostics = [
    ...project.diagnostics.map(requireGuards),
    ...draft.diagnostics,
    ...features.flatMap((feature) => feature.diagnostics),
    ...checkExtensionTools(draft, code),
    ...checkReserved(code.tools, toolsOf(features)),
  ];
  const toolNames = [...own, ...toolsOf(features)];
  return { ...draft, code, toolNames, diagnostics, features: features.filter(({ config }) => config) };
}
