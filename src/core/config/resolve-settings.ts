import { AgentfoldError } from "../errors/error.ts";
import { isRecord } from "../json/json-schema.ts";
import type { Env } from "../system/env-file.ts";
import { DURATION_RULE, parseDuration } from "../time/duration.ts";
import { DEFAULT_COUNTS, DEFAULT_DURATIONS, ENV_REFERENCE, type Limits, type Settings } from "./settings.ts";

const NUMBER_SETTING =
  /^(profiles\.[\w-]+\.)?(contextWindow|(fallback\.)?params\.(?!stopSequences|reasoning)|prices\.|widget\.guests\.\w+Per(Hour|Day)$)/;

const invalid = (path: string, rule: string): AgentfoldError =>
  new AgentfoldError("invalid-setting", `${path} in Agent.yaml must be ${rule}. Check the variable that it names.`);

function toNumber(value: string | number, path: string): number {
  const number = String(value).trim() === "" ? Number.NaN : Number(value);
  if (Number.isNaN(number)) throw invalid(path, "a number");
  return number;
}

/** Replaces each `${env.NAME}` below `path`. An empty variable counts as unset when there is a default. */
export function fillIn<Value>(value: Value, env: Env, path: string, file = "Agent.yaml"): Value {
  if (Array.isArray(value)) return value.map((item) => fillIn(item, env, path, file)) as Value;
  if (isRecord(value)) {
    const filled = Object.entries(value).map(([key, item]) => [key, fillIn(item, env, `${path}.${key}`, file)]);
    return Object.fromEntries(filled);
  }
  if (typeof value !== "string") return value;
  const text = value.replace(ENV_REFERENCE, (_, name: string, fallback: string | undefined) => {
    const found = env[name] || (fallback ?? env[name]);
    if (found !== undefined) return found;
    const message = `${name} is not set, and ${path} in ${file} needs it. Add it to .env or to the environment.`;
    throw new AgentfoldError("missing-variable", message);
  });
  return (NUMBER_SETTING.test(path) ? toNumber(text, path) : text) as Value;
}

/** The variables that a setting names, at any depth. */
export const variablesIn = (given: unknown): string[] =>
  [...JSON.stringify(given ?? "").matchAll(ENV_REFERENCE)].map((match) => match[1] as string);

/** Providers and profiles are left as they are: one that is not used must not demand its variables. */
export function resolveSettings(
  { providers, profiles, instructions, modelTable, ...rest }: Settings,
  env: Env,
): Settings {
  const filled = Object.entries(rest).map(([key, value]) => [key, fillIn(value, env, key)]);
  return { ...Object.fromEntries(filled), providers, profiles, instructions, modelTable };
}

/** For code that needs none of the other settings, and must not demand their variables. */
export const limitsOf = (settings: Pick<Settings, "limits">, env: Env): Limits =>
  resolveLimits(fillIn(settings.limits, env, "limits"));

export function resolveLimits(given: Settings["limits"] = {}): Limits {
  const limits: Limits = { ...DEFAULT_COUNTS, ...DEFAULT_DURATIONS };
  for (const [name, value] of Object.entries(given)) {
    const path = `limits.${name}`;
    const isDuration = name in DEFAULT_DURATIONS;
    const number = isDuration ? parseDuration(String(value)) : toNumber(value, path);
    if (number === undefined || number < 0) throw invalid(path, isDuration ? DURATION_RULE : "at least 0");
    limits[name as keyof Limits] = number;
  }
  return limits;
}
