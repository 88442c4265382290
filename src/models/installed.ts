import type { ProviderV4 } from "@ai-sdk/provider";
import { AgentfoldError, messageOf } from "../core/errors/error.ts";
import type { Model } from "../runtime/model/model.ts";
import { bedrockFlavour } from "./bedrock.ts";
import type { Endpoint } from "./endpoint.ts";
import { sdkSettings } from "./sdk-fetch.ts";
import { SDK_FLAVOURS } from "./sdk-flavours.ts";
import { fromSdk, type SdkFlavour } from "./sdk-model.ts";

const FACTORIES = { azure: "createAzure", bedrock: "createAmazonBedrock", vertex: "createVertex" };

/** A provider whose AI SDK package the project installs itself. */
export function createModel(endpoint: Endpoint): Model {
  const type = endpoint.type as keyof typeof FACTORIES;
  const create = endpoint.installed?.[FACTORIES[type]] as (settings: object) => ProviderV4;
  const flavour: SdkFlavour = { ...SDK_FLAVOURS[type], ...(type === "bedrock" && bedrockFlavour(endpoint)) };
  try {
    return fromSdk(endpoint, create(sdkSettings(endpoint)).languageModel(endpoint.model), flavour);
  } catch (error) {
    throw new AgentfoldError(
      "invalid-setting",
      `The provider "${endpoint.provider}" is not set up: ${messageOf(error)}`,
    );
  }
}
