import type { AgentDefinition } from "../../core/config/definition.ts";
import type { GatewaysConfig } from "../../core/config/gateway-config.ts";
import { chooseModel } from "../../core/config/providers.ts";
import { fillIn, resolveLimits, resolveSettings } from "../../core/config/resolve-settings.ts";
import { ENV_REFERENCE, modelsOf, type Settings } from "../../core/config/settings.ts";
import { SUGGESTED_MODELS } from "../../core/config/suggested-models.ts";
import { isAgentfoldError } from "../../core/errors/error.ts";
import { didYouMean } from "../../core/errors/suggest.ts";
import { isRecord } from "../../core/json/json-schema.ts";
import type { Env } from "../../core/system/env-file.ts";
import { openModels } from "../../models/open-models.ts";
import type { Secrets } from "../../runtime/access/secrets.ts";
import type { Model } from "../../runtime/model/model.ts";
import { isLoopback, isProduction } from "../../server/gate.ts";
import { doubtful, type Finding, faulty, fine } from "./finding.ts";
import { checkRetirement } from "./retirement.ts";

/** Each `${env.NAME}` below `path` that has no value and no default. */
function unsetIn(value: unknown, path: string, env: Env): [name: string, path: string][] {
  if (Array.isArray(value)) return value.flatMap((item) => unsetIn(item, path, env));
  if (isRecord(value))
    return Object.entries(value).flatMap(([key, item]) => unsetIn(item, path ? `${path}.${key}` : key, env));
  const references = typeof value === "string" ? [...value.matchAll(ENV_REFERENCE)] : [];
  return references.flatMap(([, name = "", fallback]) => (env[name] || fallback !== undefined ? [] : [[name, path]]));
}

/** A provider that no model uses demands no variables. */
function providersInUse({ providers, toolOptions, ...rest }: Settings, env: Env): object {
  const used = [...modelsOf(rest), toolOptions?.search_knowledge?.embedding ?? []].flat().flatMap((reference) => {
    try {
      const { provider, settings } = chooseModel(fillIn(reference, env, "model"), providers);
      return [[provider, settings]];
    } catch {
      // The check of the models reports it.
      return [];
    }
  });
  return Object.fromEntries(used);
}

export function checkVariables(agents: AgentDefinition[], env: Env): Finding[] {
  const unset = new Map(
    agents.flatMap(({ settings }) =>
      unsetIn({ ...settings, instructions: undefined, providers: providersInUse(settings, env) }, "", env),
    ),
  );
  for (const { config } of agents[0]?.features ?? [])
    for (const gateway of (config as Partial<GatewaysConfig>).gateways ?? [])
      for (const [name] of unsetIn(gateway, "", env)) unset.set(name, gateway.file);
  if (!unset.size) return [fine("variables", "Every variable that the settings need is set.")];
  return [...unset].map(([name, path]) => {
    const isEmpty = env[name] === "";
    const hint = isEmpty ? "" : didYouMean(name, Object.keys(env));
    const message = `${name} is ${isEmpty ? "empty" : "not set"}, and ${path} needs it.${hint}`;
    return {
      check: "variables",
      status: isEmpty ? "warning" : "error",
      message,
      fix: `Put ${name}=… in .env or in the environment.`,
    };
  });
}

const isUnsetVariable = (error: unknown): boolean => isAgentfoldError(error) && error.code === "missing-variable";

export function checkSettings({ settings }: AgentDefinition, env: Env): Finding[] {
  try {
    resolveLimits(resolveSettings(settings, env).limits);
    return [];
  } catch (error) {
    return isUnsetVariable(error) ? [] : [faulty("settings", error, "Correct the setting or its variable.")];
  }
}

const MOCK: Finding = {
  check: "model",
  status: "warning",
  message: "The model is the offline mock.",
  fix: `Put a line such as "model: ${SUGGESTED_MODELS.openai}" in Agent.yaml, and its key in .env.`,
};

interface CheckedModel {
  finding: Finding;
  model?: Model;
  /** The same for the same model at the same provider. */
  identity?: string;
}

/** Opens each model by itself, so that one missing key does not hide the next. */
export async function checkModels(
  { settings, ...loaders }: AgentDefinition,
  env: Env,
  secrets: Secrets,
): Promise<CheckedModel[]> {
  const { name, providers, params, contextWindow, prices, modelTable, limits } = settings;
  const open = async (reference: string): Promise<CheckedModel[]> => {
    try {
      const own = resolveSettings(
        { name, model: reference, providers, params, contextWindow, prices, modelTable, limits },
        env,
      );
      const choice = chooseModel(own.model ?? "", providers);
      const identity = JSON.stringify(choice);
      if (choice.type === "mock") return [{ finding: MOCK }];
      const [model] = await openModels(loaders, own, resolveLimits(own.limits), env, secrets);
      const finding = fine("model", `${own.model} has its settings, and its key if it needs one.`);
      return [{ finding, model, identity }];
    } catch (error) {
      return isUnsetVariable(error)
        ? []
        : [{ finding: faulty("model", error, "Correct the setting or its variable.") }];
    }
  };
  const retired = checkRetirement(settings, env).map((finding) => ({ finding }));
  return [...(await Promise.all(modelsOf(settings).map(open))).flat(), ...retired];
}

export function checkAccess({ settings, environment }: AgentDefinition, env: Env, hasTokens: boolean): Finding {
  if (hasTokens || settings.auth || env.AGENTFOLD_TOKEN?.trim())
    return fine("access", "The server asks for credentials.");
  const fix = 'Run "agentfold token create NAME --role admin", or set AGENTFOLD_TOKEN.';
  if (isProduction(environment, env))
    return doubtful("access", "Production needs a credential, and there is none.", fix);
  if (env.HOST && !isLoopback(env.HOST))
    return {
      check: "access",
      status: "error",
      message: `With no credentials the server will not listen on ${env.HOST}.`,
      fix,
    };
  return fine("access", "The server answers only this machine.");
}
