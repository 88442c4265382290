// bx-ai layers a default, each provider and each profile. Here each choice of model gets its settings whole.

import { PROVIDER_TYPES } from "../core/config/providers.ts";
import { isRecord } from "../core/json/json-schema.ts";
import { type Fields, type Values, withoutUndefined } from "./fields.ts";

const PROVIDERS = new Map([
  ["claude", "anthropic"],
  ["gemini", "google"],
  ["grok", "xai"],
]);

/** By the name in lower case and without "_". */
const PARAMS = new Map([
  ...[
    "temperature",
    "topP",
    "topK",
    "maxOutputTokens",
    "presencePenalty",
    "frequencyPenalty",
    "seed",
    "stopSequences",
  ].map((name): [string, string] => [name.toLowerCase(), name]),
  ["maxtokens", "maxOutputTokens"],
  ["maxcompletiontokens", "maxOutputTokens"],
  ["stop", "stopSequences"],
  ["reasoningeffort", "reasoning"],
]);

interface Layer {
  provider?: string;
  model?: string;
  params: Values;
  connection: Values;
}

const providerOf = (name: string): string => PROVIDERS.get(name.toLowerCase()) ?? name.toLowerCase();

function readConnection(fields: Fields): Values {
  const options = fields.group("options");
  const key = options.text("apiKey") ?? fields.text("apiKey");
  const variable = key && /^\$\{env\.(\w+)(:.*)?\}$/.exec(key)?.[1];
  if (key && !variable) fields.note("An API key is written in this file, and is not copied. Put it in .env.");
  const connection = {
    baseUrl: options.text("baseURL"),
    headers: options.take("headers"),
    apiKeyEnv: fields.text("apiKeyEnv") ?? variable,
  };
  options.reportRest({ timeout: 'See "limits.modelTimeout".' });
  return withoutUndefined(connection);
}

function readLayer(fields: Fields): Layer {
  const given = fields.group("params");
  const model = fields.text("model") ?? given.text("model");
  const params: Values = {};
  for (const key of given.keys) {
    const name = PARAMS.get(key.toLowerCase().replaceAll("_", ""));
    if (name) params[name] = name === "stopSequences" ? [given.take(key) ?? []].flat() : given.take(key);
  }
  given.reportRest();
  return {
    provider: fields.text("provider"),
    model,
    params: withoutUndefined(params),
    connection: readConnection(fields),
  };
}

/** "provider/model", or a model beside its provider, whose own name may hold a slash. */
function splitModel(
  { provider, model = "" }: Layer,
  fallback: string | undefined,
): [provider: string | undefined, model: string] {
  const [first = "", ...rest] = model.split("/");
  const isProvider = Object.hasOwn(PROVIDER_TYPES, providerOf(first));
  const isSlug = provider
    ? isProvider && (provider.toLowerCase() !== "openrouter" || /^(mock|openrouter)$/.test(first))
    : isProvider || rest.length > 0;
  return isSlug ? [first, rest.join("/")] : [provider ?? fallback, model];
}

export function translateModels(fields: Fields): Values {
  const base = readLayer(fields);
  const [baseProvider] = splitModel(base, undefined);
  const configured = fields.group("providers");
  const byProvider = new Map(
    configured.keys.map((name) => {
      const each = configured.group(name);
      const layer = readLayer(each);
      each.reportRest();
      return [providerOf(name), layer];
    }),
  );
  const providers = new Map(
    [...byProvider]
      .filter(([type]) => Object.hasOwn(PROVIDER_TYPES, type))
      .map(([type, { connection }]) => [type, connection]),
  );

  function choose(layer: Layer, profile?: string): Values | undefined {
    const [named, given] = splitModel(layer, baseProvider);
    if (!named && !given) return undefined;
    const type = providerOf(named ?? "");
    const shared = byProvider.get(type);
    const model = given || shared?.model;
    const isDefault = type === providerOf(baseProvider ?? "");
    const connection = { ...(isDefault && base.connection), ...shared?.connection, ...layer.connection };
    const what = profile ? `The profile "${profile}"` : "The model";
    const refuse = (why: string): undefined => void fields.note(`${what} is left out, because ${why}. See models.md.`);
    if (!named) return refuse("it names no provider");
    if (!Object.hasOwn(PROVIDER_TYPES, type))
      return refuse(`there is no provider "${named}". It may work as openai-compatible`);
    if (!model && type !== "mock") return refuse("a provider has no default model here. Write provider/model");
    if (type === "openai-compatible" && !connection.baseUrl) return refuse("its provider needs a baseUrl");
    // A key or an address belongs to a provider here, so a profile with its own gets a provider of its own.
    const name = profile && Object.keys(layer.connection).length ? `${profile}-${type}` : type;
    providers.set(name, name === type ? connection : { type, ...connection });
    const params = { ...base.params, ...shared?.params, ...(profile && layer.params) };
    return {
      model: type === "mock" ? type : `${name}/${model}`,
      params: Object.keys(params).length ? params : undefined,
    };
  }

  const listed = fields.group("profiles");
  const profiles = new Map<string, Values>();
  for (const name of listed.keys) {
    const each = listed.group(name);
    const own = { description: each.text("description"), contextWindow: each.take("contextWindow") };
    const choice = choose(readLayer(each), name);
    each.reportRest();
    if (choice) profiles.set(name, withoutUndefined({ ...own, ...choice }));
  }
  const [profile, defaultProfile] = ["profile", "defaultProfile"].map((key) => {
    const name = fields.text(key);
    return [...profiles.keys()].find((each) => each.toLowerCase() === name?.toLowerCase()) ?? name;
  });
  // There, an agent's profile comes first, then a "provider/model" of its own, then the default profile.
  const startsWithProfile = profile || (defaultProfile && !base.model?.includes("/") && base.model !== "mock");
  const own = startsWithProfile ? undefined : choose(base);
  const connections = [...providers].filter(([, connection]) => Object.keys(connection).length);
  return {
    ...own,
    contextWindow: fields.take("contextWindow"),
    providers: connections.length ? Object.fromEntries(connections) : undefined,
    profiles: profiles.size ? Object.fromEntries(profiles) : undefined,
    profile,
    defaultProfile,
  };
}

/** `model: aiModel(…)` holds what other projects write beside `model`. */
export function withModelSpread(values: Values): Values {
  const entries = Object.entries(values);
  return Object.fromEntries(
    entries.flatMap((entry) => (/^model$/i.test(entry[0]) && isRecord(entry[1]) ? Object.entries(entry[1]) : [entry])),
  );
}
