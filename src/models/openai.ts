import { createOpenAI } from "@ai-sdk/openai";
import type { Model } from "../runtime/model/model.ts";
import type { Endpoint } from "./endpoint.ts";
import { sdkSettings } from "./sdk-fetch.ts";
import { SDK_FLAVOURS } from "./sdk-flavours.ts";
import { fromSdk } from "./sdk-model.ts";

export const createModel = (endpoint: Endpoint): Model =>
  fromSdk(endpoint, createOpenAI(sdkSettings(endpoint)).responses(endpoint.model), SDK_FLAVOURS.openai);
