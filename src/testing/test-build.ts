import { randomUUID } from "node:crypto";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { type AgentModule, importAgent, openWorkplace, outputOf, type Workplace } from "../compiler/workplace.ts";
import type { AgentDefinition } from "../core/definition.ts";
import type { Settings } from "../core/settings.ts";

/** A project whose build, and whatever that rescues, goes where no server looks. */
export function openTestWorkplace(folder: string, environment: string | undefined, byDefault: string): Workplace {
  const { root, env } = openWorkplace(folder);
  const chosen = { environment: environment || env.AGENTFOLD_ENV || byDefault, forTests: true, dataFolder: "" };
  return { ...chosen, root, env, dataFolder: path.join(root, outputOf(chosen)) };
}

/** A copy of its own for each caller, who may change it. The tools' modules start afresh, as in a new process. */
export function importTestBuild(workplace: Workplace): Promise<AgentModule> {
  const file = path.join(workplace.root, outputOf(workplace), "app", "agent.mjs");
  return importAgent(`${pathToFileURL(file).href}?copy=${randomUUID()}`);
}

const agentsOf = (root: AgentDefinition): AgentDefinition[] => [root, ...Object.values(root.subagents ?? {})];

const choicesOf = (settings: Settings): Pick<Settings, "model" | "fallback">[] => [
  settings,
  ...Object.values(settings.profiles ?? {}),
];

/** Also for the subagents that have the same model as the root. No fallback answers in its name. */
export function useModel(root: AgentDefinition, model = root.settings.model): void {
  const own = root.settings.model;
  for (const { settings } of agentsOf(root)) {
    if (settings.model === own) settings.model = model;
    for (const choice of choicesOf(settings)) choice.fallback = [];
  }
}

export function dropEmbeddings(root: AgentDefinition): void {
  for (const { settings } of agentsOf(root)) delete settings.toolOptions?.search_knowledge?.embedding;
}

/** Leaves the agent no way to a provider. */
export function goOffline(root: AgentDefinition): void {
  dropEmbeddings(root);
  for (const agent of agentsOf(root)) {
    const { mock: _renamed, ...providers } = agent.settings.providers ?? {};
    agent.settings.providers = providers;
    for (const choice of choicesOf(agent.settings)) Object.assign(choice, { model: "mock", fallback: [] });
    agent.wires = { mock: agent.wires.mock as AgentDefinition["wires"][string] };
  }
}
