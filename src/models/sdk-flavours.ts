import type { SdkFlavour } from "./sdk-model.ts";
import { geminiSchema } from "./wire-schema.ts";

// With `store: false` the provider keeps nothing, and reasoning comes back encrypted for the log to keep.
export const SDK_FLAVOURS = {
  openai: { optionsKey: "openai", options: { store: false }, toolFields: { strict: false } },
  azure: { optionsKey: "azure", options: { store: false }, toolFields: { strict: false } },
  xai: { optionsKey: "xai", options: { store: false }, canRead: (type) => /^image\/(png|jpeg)$/.test(type) },
  anthropic: { optionsKey: "anthropic", cacheMark: { anthropic: { cacheControl: { type: "ephemeral" } } } },
  // Told to forbid calls, the package drops the tools and with them every call and result in the history.
  bedrock: { optionsKey: "bedrock", cannotForbidCalls: true },
  google: { optionsKey: "google", adaptSchema: geminiSchema, parsesArguments: true },
  vertex: { optionsKey: "vertex", adaptSchema: geminiSchema, parsesArguments: true },
} satisfies Record<string, SdkFlavour>;
