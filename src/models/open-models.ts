import { findModelRow, type ModelFacts } from "../core/config/model-table.ts";
import type { Rate } from "../core/config/prices.ts";
import { chooseModel, type ModelChoice } from "../core/config/providers.ts";
import { fillIn } from "../core/config/resolve-settings.ts";
import { type Fallback, type Limits, type ModelParams, modelOf, type Settings } from "../core/config/settings.ts";
import { AgentfoldError } from "../core/errors/error.ts";
import type { Env } from "../core/system/env-file.ts";
import { VERSION } from "../core/system/version.ts";
import type { Secrets } from "../runtime/access/secrets.ts";
import { shortHash } from "../runtime/model/fingerprint.ts";
import type { Model } from "../runtime/model/model.ts";
import type { ModelHost, ModelSetup } from "../runtime/model/model-run.ts";
import { withBorrowedParams, withinOutputLimit } from "./borrowed-params.ts";
import type { Endpoint, Wire } from "./endpoint.ts";
import { type Loaders, loadPackages } from "./load-packages.ts";
import { withMendedHistory } from "./mended-history.ts";
import { withNativeOutput } from "./native-output.ts";
import { withOwnProviderTools } from "./provider-tools.ts";
import { withFittingReasoning } from "./reasoning.ts";
import { withStablePrefix } from "./stable-prefix.ts";
import { withTidyReplies } from "./tidy-reply.ts";

/** Some models may fill their whole window with one answer, and hardly ever do. */
const LARGEST_ANSWER_SHARE = 0.4;

function keyOf(
  { provider, settings, keyVariables = [], isKeyOptional }: ModelChoice,
  secrets: Secrets,
): Partial<Endpoint> {
  const variables = settings.apiKeyEnv ? [settings.apiKeyEnv] : keyVariables;
  if (!variables.length) return {};
  const keyVariable = variables.find((name) => secrets.find(name));
  const apiKey = keyVariable && secrets.get(keyVariable);
  if (!apiKey && isKeyOptional && !settings.apiKeyEnv) return {};
  if (!apiKey) {
    const message = `${variables[0]} is not set, and the provider "${provider}" needs it. Add it to .env or to the environment.`;
    throw new AgentfoldError("missing-key", message);
  }
  if (!/^[\x20-\x7e]+$/.test(apiKey)) {
    throw new AgentfoldError("missing-key", `${keyVariable} holds a character that no key has. Copy the key again.`);
  }
  return { keyVariable, apiKey };
}

function checkHeaders({ provider, settings }: ModelChoice): void {
  const [name] = Object.entries(settings.headers ?? {}).find(([, value]) => /[^\t\x20-\x7e]/.test(value)) ?? [];
  if (!name) return;
  throw new AgentfoldError("invalid-setting", `providers.${provider}.headers.${name} may hold only printable ASCII.`);
}

/** The table has the price of writing to Claude's cache for five minutes. An hour costs twice as much as input. */
function forCacheTime(rates: Rate[], { settings: { options = {} } }: ModelChoice): Rate[] {
  const mark = (options.cacheControl ?? options.cachePoint ?? options.cache_control) as { ttl?: string } | undefined;
  return mark?.ttl === "1h" ? rates.map((rate) => ({ ...rate, cacheWrite: rate.input * 2 })) : rates;
}

/** Less room for the answer, which compaction leaves by itself only for an output limit that the settings name. */
function windowIn({ contextWindow, maxOutputTokens = 0 }: ModelFacts, params: ModelParams): number | undefined {
  if (!contextWindow || params.maxOutputTokens) return contextWindow;
  return contextWindow - Math.min(maxOutputTokens, Math.floor(contextWindow * LARGEST_ANSWER_SHARE));
}

/** The model and then its fallbacks. Throws if any of them could not be called. */
export function openModels(
  loaders: Loaders,
  { model = "mock", fallback = [], providers, params: shared = {}, contextWindow, prices, modelTable }: Settings,
  limits: Limits,
  env: Env,
  secrets: Secrets,
): Promise<Model[]> {
  const hasCostLimit = Number.isFinite(Math.min(limits.costPerRun, limits.costPerDay));
  const open = async (written: Fallback, index: number): Promise<Model> => {
    const reference = modelOf(written);
    const named = chooseModel(reference, providers);
    const choice = { ...named, settings: fillIn(named.settings, env, `providers.${named.provider}`) };
    secrets.rememberProvider(named.settings);
    const baseUrl = choice.settings.baseUrl ?? choice.baseUrl;
    if (baseUrl !== undefined && !(URL.canParse(baseUrl) && /^https?:/i.test(baseUrl))) {
      throw new AgentfoldError(
        "invalid-setting",
        `providers.${choice.provider}.baseUrl must start with http:// or https://.`,
      );
    }
    checkHeaders(choice);
    const own = prices?.[reference];
    const facts = findModelRow(modelTable?.[choice.type], choice.model)?.[1] ?? {};
    const ownParams = !index ? shared : typeof written === "string" ? undefined : written.params;
    const params = ownParams ?? withinOutputLimit(shared, facts);
    const rates = own ? [own] : forCacheTime(facts.rates ?? [], choice);
    if (hasCostLimit && !rates.length && choice.type !== "mock") {
      throw new AgentfoldError(
        "invalid-setting",
        `A cost limit needs the price of "${reference}" under "prices" in Agent.yaml.`,
      );
    }
    const wire = (await loaders.wires[choice.wire]?.()) as unknown as Wire;
    const packages = await loadPackages(choice, loaders);
    const endpoint = {
      ...choice,
      ...keyOf(choice, secrets),
      baseUrl,
      params,
      contextWindow,
      facts,
      ...packages,
      timeoutMs: limits.modelTimeout,
    };
    const shaping = [VERSION, choice.type, params, contextWindow, choice.settings.options, limits.resultCharacters];
    const setup = shortHash(JSON.stringify(shaping));
    const { headers, settings, awsProfile } = choice.settings;
    const connection = [choice.package, choice.module, headers, settings, awsProfile];
    const account = shortHash(JSON.stringify([choice.type, baseUrl, endpoint.apiKey, connection]));
    const create = (given: Endpoint): Model =>
      withFittingReasoning(given, (fitted) => withNativeOutput(fitted, withMendedHistory(wire.createModel(fitted))));
    const opened = ownParams ? create(endpoint) : withBorrowedParams(endpoint, create);
    return {
      ...withOwnProviderTools(
        choice.type === "mock"
          ? opened
          : withStablePrefix(withTidyReplies(opened), choice.wire, rates, limits.retries > 0),
      ),
      contextWindow: contextWindow ?? opened.contextWindow ?? windowIn(facts, params),
      maxOutputTokens: params.maxOutputTokens ?? facts.maxOutputTokens,
      rates,
      setup,
      account,
    };
  };
  return Promise.all([model, ...fallback].map(open));
}

/** Opens each profile when it is first asked for, so that a key is needed only by those who use it. */
export function profileOpener(
  ...[loaders, settings, limits, env, secrets]: Parameters<typeof openModels>
): ModelHost["openProfile"] {
  const opened = new Map<string, Promise<ModelSetup>>();
  const open = async (name: string): Promise<ModelSetup> => {
    const { name: agent, providers, prices, modelTable, profiles } = settings;
    const { description: _, ...written } = profiles?.[name] ?? {};
    const own = { name: agent, providers, prices, modelTable, ...fillIn(written, env, `profiles.${name}`) };
    return { settings: own, models: await openModels(loaders, own, limits, env, secrets) };
  };
  return (name) => {
    if (!opened.has(name)) opened.set(name, open(name));
    return opened.get(name) as Promise<ModelSetup>;
  };
}
