// Providers whose code the project brings: a cloud's AI SDK package, any other, or a module of its own.
import type { ProviderV4 } from "@ai-sdk/provider";
import { isClaudeOnVertex } from "../core/config/providers.ts";
import { AgentfoldError, messageOf } from "../core/errors/error.ts";
import type { Model } from "../runtime/model/model.ts";
import { bedrockFlavour } from "./bedrock.ts";
import { cloudCredentials } from "./cloud-credentials.ts";
import type { Endpoint } from "./endpoint.ts";
import { adopt } from "./foreign-model.ts";
import { sdkSettings } from "./sdk-fetch.ts";
import { SDK_FLAVOURS } from "./sdk-flavours.ts";
import { fromSdk, type SdkFlavour } from "./sdk-model.ts";

type Factory = (settings: object) => ProviderV4;

const FACTORIES = { azure: "createAzure", bedrock: "createAmazonBedrock", vertex: "createVertex" };

/** By what a model calls its provider. */
const KNOWN_FORMATS: [RegExp, SdkFlavour][] = [
  [/^anthropic\.|\.anthropic\./, SDK_FLAVOURS.anthropic],
  [/^openai\.responses/, SDK_FLAVOURS.openai],
  [/^azure\.responses/, SDK_FLAVOURS.azure],
  [/^xai\.responses/, SDK_FLAVOURS.xai],
  [/^google\.vertex/, SDK_FLAVOURS.vertex],
  [/^google\./, SDK_FLAVOURS.google],
  [/^amazon-bedrock/, SDK_FLAVOURS.bedrock],
];

function cloudModel(endpoint: Endpoint): Model {
  const { installed = {}, model, settings, facts } = endpoint;
  if (isClaudeOnVertex(endpoint)) {
    const create = installed.createVertexAnthropic as Factory;
    const provider = create({ ...settings.settings, ...sdkSettings({ ...endpoint, type: "anthropic" }) });
    const flavour = { ...SDK_FLAVOURS.anthropic, outputLimit: facts.maxOutputTokens };
    return fromSdk(endpoint, provider.languageModel(model), flavour);
  }
  const type = endpoint.type as keyof typeof FACTORIES;
  const create = installed[FACTORIES[type]] as Factory;
  const provider = create({ ...settings.settings, ...sdkSettings(endpoint), ...cloudCredentials(endpoint) });
  const flavour: SdkFlavour = { ...SDK_FLAVOURS[type], ...(type === "bedrock" && bedrockFlavour(endpoint)) };
  return fromSdk(endpoint, provider.languageModel(model), flavour);
}

/** By convention it is `create` and the provider's name, which is part of the package's. */
function factoryIn({ installed = {}, package: name = "" }: Endpoint): Factory {
  const all = Object.keys(installed).filter((key) => /^create[A-Z]/.test(key) && typeof installed[key] === "function");
  const letters = name.replace(/[^a-z\d]/gi, "").toLowerCase();
  const named = all.filter((key) => letters.includes(key.slice("create".length).toLowerCase()));
  const isOnlyOne = new Set(all.map((key) => installed[key])).size === 1;
  const [key] = isOnlyOne ? all : named.sort((a, b) => b.length - a.length);
  if (!key) throw new Error(`${name} has no one function that creates a provider. Create it in a "module" of your own`);
  return installed[key] as Factory;
}

function broughtModel(endpoint: Endpoint): Model {
  const { provider: name, module, installed, baseUrl: baseURL, apiKey, settings, model: id } = endpoint;
  const options = Object.entries({ name, baseURL, apiKey, headers: settings.headers }).filter(([, value]) => value);
  const given = Object(
    module ? installed?.default : factoryIn(endpoint)({ ...Object.fromEntries(options), ...settings.settings }),
  );
  const model = given.doStream ? given : given.languageModel ? given.languageModel(id) : given.call?.(undefined, id);
  const adopted = adopt(model, endpoint.timeoutMs);
  const maker = String(model.provider);
  const known = KNOWN_FORMATS.find(([pattern]) => pattern.test(maker))?.[1];
  return fromSdk(endpoint, adopted, known ?? { optionsKey: maker.split(".")[0] as string });
}

export function createModel(endpoint: Endpoint): Model {
  try {
    return Object.hasOwn(FACTORIES, endpoint.type) ? cloudModel(endpoint) : broughtModel(endpoint);
  } catch (error) {
    throw new AgentfoldError(
      "invalid-setting",
      `The provider "${endpoint.provider}" is not set up: ${messageOf(error)}`,
    );
  }
}
