import { GEMINI_TEXT, MESSAGES_TEXT, mergeDeltas, RESPONSES_TEXT } from "./merge-deltas.ts";
import { claudeSchema, geminiSchema } from "./provider-schemas.ts";
import type { SdkFlavour } from "./sdk-model.ts";

const responses = (batch: string[]): string[] => mergeDeltas(batch, RESPONSES_TEXT);
const gemini = (batch: string[]): string[] => mergeDeltas(batch, GEMINI_TEXT);

/** xAI's package fails on an item without `status`, which the Responses format makes optional and gateways leave out. */
function withStatus(data: string): string {
  if (!/"(item|output)"/.test(data)) return data;
  try {
    const event = JSON.parse(data);
    for (const item of event.item ? [event.item] : event.response.output) item.status ??= "completed";
    return JSON.stringify(event);
  } catch {
    return data;
  }
}

// With `store: false` the provider keeps nothing, and reasoning comes back encrypted for the log to keep.
export const SDK_FLAVOURS = {
  openai: { optionsKey: "openai", options: { store: false }, toolFields: { strict: false }, rewriteEvents: responses },
  azure: { optionsKey: "azure", options: { store: false }, toolFields: { strict: false }, rewriteEvents: responses },
  xai: {
    optionsKey: "xai",
    options: { store: false },
    canRead: (type) => /^image\/(png|jpeg)$/.test(type),
    rewriteEvents: (batch) => responses(batch).map(withStatus),
  },
  anthropic: {
    optionsKey: "anthropic",
    adaptSchema: claudeSchema,
    cacheMark: { anthropic: { cacheControl: { type: "ephemeral" } } },
    rewriteEvents: (batch) => mergeDeltas(batch, MESSAGES_TEXT),
  },
  // Told to forbid calls, the package drops the tools and with them every call and result in the history.
  bedrock: { optionsKey: "bedrock", adaptSchema: claudeSchema, cannotForbidCalls: true },
  google: { optionsKey: "google", adaptSchema: geminiSchema, parsesArguments: true, rewriteEvents: gemini },
  vertex: { optionsKey: "vertex", adaptSchema: geminiSchema, parsesArguments: true, rewriteEvents: gemini },
} satisfies Record<string, SdkFlavour>;
