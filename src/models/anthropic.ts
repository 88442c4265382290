import { createAnthropic } from "@ai-sdk/anthropic";
import type { Model } from "../runtime/model/model.ts";
import type { Endpoint } from "./endpoint.ts";
import { sdkSettings } from "./sdk-fetch.ts";
import { SDK_FLAVOURS } from "./sdk-flavours.ts";
import { fromSdk } from "./sdk-model.ts";

export const createModel = (endpoint: Endpoint): Model =>
  fromSdk(endpoint, createAnthropic(sdkSettings(endpoint)).languageModel(endpoint.model), {
    ...SDK_FLAVOURS.anthropic,
    outputLimit: endpoint.facts.maxOutputTokens,
  });
