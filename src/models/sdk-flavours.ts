import { isImage } from "./history.ts";
import type { SdkFlavour } from "./sdk-model.ts";
import { geminiSchema } from "./wire-schema.ts";

// With `store: false` the provider keeps nothing, and reasoning comes back encrypted for the log to keep.
export const SDK_FLAVOURS = {
  openai: { optionsKey: "openai", options: { store: false } },
  azure: { optionsKey: "azure", options: { store: false } },
  xai: { optionsKey: "xai", options: { store: false }, canRead: isImage },
  anthropic: { optionsKey: "anthropic", cacheMark: { anthropic: { cacheControl: { type: "ephemeral" } } } },
  bedrock: { optionsKey: "bedrock" },
  google: { optionsKey: "google", adaptSchema: geminiSchema },
  vertex: { optionsKey: "vertex", adaptSchema: geminiSchema },
} satisfies Record<string, SdkFlavour>;
