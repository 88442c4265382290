import { findModelRow } from "../../core/config/model-table.ts";
import { chooseModel } from "../../core/config/providers.ts";
import { fillIn } from "../../core/config/resolve-settings.ts";
import { modelsOf, type Settings } from "../../core/config/settings.ts";
import { SUGGESTED_MODELS } from "../../core/config/suggested-models.ts";
import type { Env } from "../../core/system/env-file.ts";
import type { Finding } from "./finding.ts";

function findingOn(written: string, { providers, modelTable }: Settings, env: Env): Finding[] {
  const reference = fillIn(written, env, "model");
  const { type, model, settings } = chooseModel(reference, providers);
  const { retires } = findModelRow(modelTable?.[type], model)?.[1] ?? {};
  if (!retires) return [];
  const isPast = retires !== true && Date.parse(retires) <= Date.now();
  const when = retires === true ? "is retired or being retired" : `${isPast ? "was retired" : "retires"} on ${retires}`;
  const successor = SUGGESTED_MODELS[type as keyof typeof SUGGESTED_MODELS];
  const fix = `Choose a current model in Agent.yaml${successor ? `, such as ${successor}` : ""}.`;
  // A gateway may go on serving the name.
  const status = isPast && !settings.baseUrl ? "error" : "warning";
  return [{ check: "model", status, message: `${reference} ${when}.`, fix }];
}

/** The models, fallbacks and profiles that the bundled table knows to be retired, or about to be. */
export function checkRetirement(settings: Settings, env: Env): Finding[] {
  const setups = [settings, ...Object.values(settings.profiles ?? {})];
  return [...new Set(setups.flatMap(modelsOf))].flatMap((model) => {
    try {
      return findingOn(model, settings, env);
    } catch {
      // Other checks report a missing variable and an unknown provider.
      return [];
    }
  });
}
