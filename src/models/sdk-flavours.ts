import { ADDITIONAL_TOOLS, TOOL_REFERENCES } from "./deferred-tools.ts";
import type { Endpoint } from "./endpoint.ts";
import { GEMINI_TEXT, MESSAGES_TEXT, mergeDeltas, RESPONSES_TEXT } from "./merge-deltas.ts";
import { claudeSchema, geminiSchema } from "./provider-schemas.ts";
import type { RewriteEvents, SdkFlavour } from "./sdk-model.ts";

// biome-ignore lint/suspicious/noExplicitAny: any JSON from a provider, which its package validates afterwards
function edited(data: string, edit: (event: any) => void): string {
  try {
    const event = JSON.parse(data);
    edit(event);
    return JSON.stringify(event);
  } catch {
    return data;
  }
}

const gemini = (): RewriteEvents => (batch) => mergeDeltas(batch, GEMINI_TEXT);

/** The packages report a refusal that comes with a call as a plain call, so its last event is marked as filtered. */
function responses(): RewriteEvents {
  let isRefused = false;
  const marked = (data: string): string => {
    isRefused ||= data.includes('"response.refusal.');
    if (!isRefused || !data.includes('"response.completed"')) return data;
    return edited(data, (event) => {
      event.response.incomplete_details = { reason: "content_filter" };
    });
  };
  return (batch) => mergeDeltas(batch, RESPONSES_TEXT).map(marked);
}

/** OpenAI's package would check each of these against every kind of event, though others say all that they do. */
const REDUNDANT =
  /^\{ ?"type": ?"response\.(created|in_progress|content_part\.\w+|function_call_arguments\.\w+|(output|reasoning_summary)_text\.done)"/;

function openAiResponses(): RewriteEvents {
  const rewrite = responses();
  return (batch) => rewrite(batch.filter((data) => !REDUNDANT.test(data)));
}

/** xAI's package fails on an item without `status`, which the Responses format makes optional and gateways leave out. */
function withStatus(data: string): string {
  if (!/"(item|output)"/.test(data)) return data;
  return edited(data, (event) => {
    for (const item of event.item ? [event.item] : event.response.output) item.status ??= "completed";
  });
}

function xaiResponses(): RewriteEvents {
  const rewrite = responses();
  return (batch) => rewrite(batch).map(withStatus);
}

/** The package knows by a model's name whether it reasons, which fails for a new model and for an Azure deployment. */
const openAiOptions = ({ params, omitsSummary }: Endpoint): Record<string, unknown> => ({
  store: false,
  ...(params.reasoning && { forceReasoning: true }),
  ...(omitsSummary && { reasoningSummary: null }),
});

const openAiFormat = (strictJsonSchema: boolean): Record<string, unknown> => ({ strictJsonSchema });
const claudeFormat = (): Record<string, unknown> => ({ structuredOutputMode: "outputFormat" });

// With `store: false` the provider keeps nothing, and reasoning comes back encrypted for the log to keep.
export const SDK_FLAVOURS = {
  openai: {
    optionsKey: "openai",
    deferring: ADDITIONAL_TOOLS,
    options: openAiOptions,
    formatOptions: openAiFormat,
    toolFields: { strict: false },
    startRewriting: openAiResponses,
  },
  azure: {
    optionsKey: "azure",
    toolMaker: "openai",
    options: openAiOptions,
    formatOptions: openAiFormat,
    toolFields: { strict: false },
    startRewriting: openAiResponses,
  },
  xai: {
    optionsKey: "xai",
    options: () => ({ store: false }),
    canRead: (type) => /^image\/(png|jpeg)$/.test(type),
    startRewriting: xaiResponses,
  },
  anthropic: {
    optionsKey: "anthropic",
    deferring: TOOL_REFERENCES,
    formatOptions: claudeFormat,
    adaptSchema: claudeSchema,
    cache: { option: "cacheControl", mark: { type: "ephemeral" } },
    startRewriting: () => (batch) => mergeDeltas(batch, MESSAGES_TEXT),
  },
  // Told to forbid calls, the package drops the tools and with them every call and result in the history.
  bedrock: { optionsKey: "bedrock", formatOptions: claudeFormat, adaptSchema: claudeSchema, cannotForbidCalls: true },
  google: { optionsKey: "google", adaptSchema: geminiSchema, parsesArguments: true, startRewriting: gemini },
  vertex: {
    optionsKey: "vertex",
    toolMaker: "google",
    adaptSchema: geminiSchema,
    parsesArguments: true,
    startRewriting: gemini,
  },
} satisfies Record<string, SdkFlavour>;
