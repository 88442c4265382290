import { HOOK_NAMES, type HookName } from "../core/api/interceptor.ts";
import type { AgentDefinition } from "../core/config/definition.ts";
import { resolveLimits, resolveSettings } from "../core/config/resolve-settings.ts";
import { AgentfoldError, messageOf } from "../core/errors/error.ts";
import type { Env } from "../core/system/env-file.ts";
import { followProxyVariables } from "../core/system/proxy.ts";
import type { Host } from "../engine/host.ts";
import { Telemetry } from "../engine/telemetry.ts";
import { type Abilities, loadAbilities } from "../loading/feature.ts";
import { useServices } from "../loading/load-tools.ts";
import { startServices } from "../loading/services.ts";
import { healthOf } from "../models/health/health.ts";
import { openModels, profileOpener } from "../models/open-models.ts";
import type { Hooks } from "../runtime/calls/hooks/hooks.ts";
import { ModelError } from "../runtime/model/model.ts";
import { consulting } from "./hook-models.ts";
import { withStandardFeatures } from "./standard-features.ts";

/** What an agent has in common with its subagents. */
export interface Commons extends Pick<Host, "store" | "secrets" | "vault" | "log"> {
  dataFolder: string;
  env: Env;
  /** With it, missing instructions and keys matter only once a model is asked. */
  mayLackModel?: boolean;
  /** Registers what is to be undone when the engine closes. The last goes first. */
  onClose(dispose: () => Promise<void>): void;
}

export interface OpenAgent extends Pick<Abilities, "features" | "guards"> {
  host: Host;
  definition: AgentDefinition;
}

async function openHost(
  definition: AgentDefinition,
  { env, onClose, mayLackModel, dataFolder, ...shared }: Commons,
  { subagents, telemetry }: Pick<Host, "subagents" | "telemetry">,
  lentServices: unknown,
): Promise<OpenAgent> {
  const { instructions = "", ...settings } = resolveSettings(definition.settings, env);
  if (!instructions && !mayLackModel)
    throw new AgentfoldError("missing-instructions", "The agent has no instructions.md. Add one and build again.");
  const limits = resolveLimits(settings.limits);
  const models = await openModels(definition, settings, limits, env, shared.secrets).catch((error: unknown) => {
    if (!mayLackModel) throw error;
    const generate = (): Promise<never> => Promise.reject(new ModelError("model-auth", messageOf(error)));
    return [{ provider: "none", name: settings.model ?? "", generate }];
  });
  const { guards, close, addedInstructions, features, ...abilities } = await loadAbilities(
    withStandardFeatures(definition),
    { env, dataFolder, ...shared, consult: consulting(() => host) },
  );
  onClose(close);
  const services = await startServices(definition, { env, dataFolder, ...shared }, lentServices);
  onClose(services.dispose);
  await useServices(abilities.toolbox.all(), services.value);
  const instructionsFor = (tools?: string[]): string => [instructions, ...addedInstructions(tools)].join("\n\n");
  const host: Host = {
    ...shared,
    ...abilities,
    ...{ limits, models, subagents, telemetry, instructionsFor },
    healthOf,
    openProfile: profileOpener(definition, settings, limits, env, shared.secrets),
    settings: { ...settings, instructions },
    instructions: instructionsFor(),
    services: services.value,
  };
  return { host, definition, features, guards };
}

/** The root agent comes first. A subagent takes from the folders above it their guards and, having none, their services. */
export async function openHosts(
  root: AgentDefinition,
  commons: Commons,
  lentServices: unknown,
): Promise<[OpenAgent, ...OpenAgent[]]> {
  await followProxyVariables();
  const subagents: Host["subagents"] = new Map();
  const family = { subagents, telemetry: new Telemetry() };
  const top = await openHost(root, commons, family, lentServices);
  const agents: [OpenAgent, ...OpenAgent[]] = [top];
  // From each agent up to the root.
  const lineages = new Map([["", [top]]]);
  for (const [id, definition] of Object.entries(root.subagents ?? {}).sort(([a], [b]) => a.length - b.length)) {
    const above = lineages.get(id.split("/").slice(0, -1).join("/")) ?? [top];
    const inherited = definition.servicesFile ? undefined : above[0]?.host.services;
    const opened = await openHost(definition, commons, family, inherited);
    const { host } = opened;
    const guarded = (names: readonly HookName[]): Hooks =>
      above.reduce((hooks, outer) => hooks.within(outer.guards, names, outer.host.services), host.hooks);
    // In place, so that its hooks ask the models that a test puts there.
    subagents.set(
      id,
      Object.assign(host, {
        id,
        hooks: guarded(["beforeContent", "beforeTool", "afterTool"]),
        hooksWhenAddressed: guarded(HOOK_NAMES),
      }),
    );
    agents.push(opened);
    lineages.set(id, [opened, ...above]);
  }
  return agents;
}
