import type { AgentDefinition } from "../core/config/definition.ts";
import { resolveLimits, resolveSettings } from "../core/config/resolve-settings.ts";
import type { Env } from "../core/system/env-file.ts";
import { Telemetry } from "../engine/telemetry.ts";
import { healthOf } from "../models/health/health.ts";
import { openModels, profileOpener } from "../models/open-models.ts";
import type { Consult } from "../runtime/calls/hooks/hook-context.ts";
import { Hooks } from "../runtime/calls/hooks/hooks.ts";
import type { ModelHost } from "../runtime/model/model-run.ts";

/** Loads its code when a hook first asks a model. */
export const consulting =
  (host: () => ModelHost | Promise<ModelHost>): Consult =>
  async (...given) =>
    (await import("../runtime/model/consult.ts")).consult(await host(), ...given);

/** For verbs that run tools and their hooks with no agent. They need a provider's key only once a hook asks. */
export function consultingAlone(
  definition: AgentDefinition,
  { env, secrets, log }: Pick<ModelHost, "secrets" | "log"> & { env: Env },
): Consult {
  const open = async (): Promise<ModelHost> => {
    const settings = resolveSettings(definition.settings, env);
    const limits = resolveLimits(settings.limits);
    const opening = [definition, settings, limits, env, secrets] as const;
    const [models, openProfile] = [await openModels(...opening), profileOpener(...opening)];
    const host: Partial<ModelHost> = {
      settings,
      limits,
      secrets,
      log,
      models,
      openProfile,
      healthOf,
      hooks: new Hooks(),
      telemetry: new Telemetry(),
    };
    return host as ModelHost;
  };
  let opened: Promise<ModelHost> | undefined;
  return consulting(() => (opened ??= open()));
}
