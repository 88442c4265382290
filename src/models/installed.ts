import type { ProviderV4 } from "@ai-sdk/provider";
import { AgentfoldError, messageOf } from "../core/errors/error.ts";
import type { Model } from "../runtime/model/model.ts";
import type { Endpoint } from "./endpoint.ts";
import { sdkSettings } from "./sdk-fetch.ts";
import { SDK_FLAVOURS } from "./sdk-flavours.ts";
import { fromSdk, type SdkFlavour } from "./sdk-model.ts";

const FACTORIES = { azure: "createAzure", bedrock: "createAmazonBedrock", vertex: "createVertex" };

// Bedrock refuses a cache point on a model that has no prompt cache.
const CACHES_ON_BEDROCK = /anthropic\.claude-(3-5-haiku|3-7|[a-z]+-\d)|amazon\.nova/;

/** A provider whose AI SDK package the project installs itself. */
export function createModel(endpoint: Endpoint): Model {
  const type = endpoint.type as keyof typeof FACTORIES;
  const create = endpoint.installed?.[FACTORIES[type]] as (settings: object) => ProviderV4;
  const flavour: SdkFlavour = { ...SDK_FLAVOURS[type] };
  if (type === "bedrock" && CACHES_ON_BEDROCK.test(endpoint.model)) {
    flavour.cacheMark = { bedrock: { cachePoint: { type: "default" } } };
  }
  try {
    return fromSdk(endpoint, create(sdkSettings(endpoint)).languageModel(endpoint.model), flavour);
  } catch (error) {
    throw new AgentfoldError(
      "invalid-setting",
      `The provider "${endpoint.provider}" is not set up: ${messageOf(error)}`,
    );
  }
}
