import { Readable } from "node:stream";
import type {
  LanguageModelV4,
  LanguageModelV4CallOptions,
  LanguageModelV4StreamPart,
  SharedV4ProviderOptions,
} from "@ai-sdk/provider";
import type { ToolInfo } from "../core/definition.ts";
import { messageOf } from "../core/errors.ts";
import type { JsonSchema } from "../core/json-schema.ts";
import type { ProviderData, TextPart } from "../runtime/log-entry.ts";
import { type Model, ModelError, type ModelReply, type ModelRequest, type RawCall } from "../runtime/model.ts";
import type { Endpoint } from "./endpoint.ts";
import { isImageOrPdf, memoised } from "./history.ts";
import { fromResponse, fromStream } from "./provider-error.ts";
import { promptWriter } from "./sdk-prompt.ts";
import { endedEarly, post } from "./transport.ts";
import { portableSchema } from "./wire-schema.ts";

export interface SdkFlavour {
  /** The key under which the package reads its options. */
  optionsKey: string;
  options?: Record<string, unknown>;
  /** Put on the system message and the last one, for providers that cache a prompt only when asked. */
  cacheMark?: SharedV4ProviderOptions;
  adaptSchema?(schema: JsonSchema): JsonSchema;
  canRead?(mediaType: string): boolean;
}

/** What every provider package's factory takes. */
export function sdkSettings({ baseUrl, apiKey, settings, timeoutMs }: Endpoint): {
  baseURL?: string;
  apiKey?: string;
  headers?: Record<string, string>;
  fetch: typeof fetch;
} {
  const overTransport: typeof fetch = async (url, { headers, body, signal } = {}) => {
    const response = await post({
      url: new URL(String(url)),
      headers: Object.fromEntries(new Headers(headers)),
      body: body as string,
      signal,
      timeoutMs,
    });
    const init = { status: response.statusCode, headers: response.headers as Record<string, string> };
    return new Response(Readable.toWeb(response) as ReadableStream, init);
  };
  return { baseURL: baseUrl, apiKey, headers: settings.headers, fetch: overTransport };
}

function toModelError(error: unknown, endpoint: Endpoint): ModelError {
  if (error instanceof ModelError) return error;
  const { statusCode = 200, responseHeaders = {}, responseBody, cause, name } = Object(error);
  if (statusCode !== 200) return fromResponse(endpoint, statusCode, responseHeaders, responseBody ?? messageOf(error));
  if (cause instanceof ModelError) return cause;
  if (/LoadAPIKey|LoadSetting/.test(name)) return new ModelError("model-auth", messageOf(error));
  if (/Unsupported|InvalidArgument|InvalidPrompt/.test(name)) return new ModelError("model-rejected", messageOf(error));
  return fromStream(error);
}

/** A signature and the like may come with any piece of a block. */
function merge(part: { data?: ProviderData }, metadata: Record<string, object> | undefined): void {
  for (const [provider, fields] of Object.entries(metadata ?? {})) {
    part.data = { ...part.data, [provider]: { ...(part.data?.[provider] as object), ...fields } };
  }
}

async function gather(stream: AsyncIterable<LanguageModelV4StreamPart>, request: ModelRequest): Promise<ModelReply> {
  const parts: ModelReply["parts"] = [];
  const blocks = new Map<string, TextPart>();
  const calls = new Map<string, RawCall>();
  const begin = <Part extends ModelReply["parts"][number]>(open: Map<string, Part>, id: string, part: Part): Part => {
    open.set(id, part);
    parts.push(part);
    return part;
  };
  let reply: ModelReply | undefined;
  for await (const piece of stream) {
    switch (piece.type) {
      case "text-start":
      case "text-delta":
      case "text-end":
      case "reasoning-start":
      case "reasoning-delta":
      case "reasoning-end": {
        const type = piece.type[0] === "t" ? "text" : "reasoning";
        const known = piece.type.endsWith("start") ? undefined : blocks.get(type + piece.id);
        const block = known ?? begin(blocks, type + piece.id, { type, text: "" });
        merge(block, piece.providerMetadata);
        if (!("delta" in piece)) break;
        block.text += piece.delta;
        request.onDelta(type, piece.delta);
        break;
      }
      // A call that is cut off may never come whole, and the model still has to be told.
      case "tool-input-start":
        begin(calls, piece.id, { type: "call", wireId: piece.id, name: piece.toolName, json: "{" });
        break;
      case "tool-call": {
        const { toolCallId: wireId, toolName: name, input: json } = piece;
        const call = calls.get(wireId) ?? begin(calls, wireId, { type: "call", wireId, name, json });
        calls.delete(wireId);
        call.json = json;
        merge(call, piece.providerMetadata);
        break;
      }
      case "error":
        throw piece.error;
      case "finish": {
        const { unified, raw } = piece.finishReason;
        if (unified === "error") throw new ModelError("model-unavailable", `The provider stopped the answer: ${raw}.`);
        if (unified === "interrupted" || (unified === "other" && !raw)) throw endedEarly();
        const usage = {
          inputTokens: piece.usage.inputTokens.total ?? 0,
          outputTokens: piece.usage.outputTokens.total ?? 0,
        };
        const stoppedBy = unified === "length" ? "length" : unified === "content-filter" ? "filter" : undefined;
        reply = { parts, usage, stoppedBy };
      }
    }
  }
  if (!reply) throw endedEarly();
  return reply;
}

/** Drives an AI SDK provider package one step at a time. */
export function fromSdk(endpoint: Endpoint, model: LanguageModelV4, flavour: SdkFlavour): Model {
  const { optionsKey, cacheMark, adaptSchema = portableSchema, canRead = isImageOrPdf } = flavour;
  const writePrompt = promptWriter(endpoint, canRead);
  const providerOptions = {
    [optionsKey]: { ...flavour.options, ...endpoint.settings.options },
  } as SharedV4ProviderOptions;
  const wireTools = memoised((tools: readonly ToolInfo[]) =>
    tools.map(({ name, description, inputSchema }) => ({
      type: "function",
      name,
      description,
      inputSchema: adaptSchema(inputSchema),
    })),
  );
  return {
    provider: endpoint.provider,
    name: endpoint.model,
    async generate(request) {
      const prompt = await writePrompt(request);
      for (const index of cacheMark ? [0, prompt.length - 1] : []) {
        prompt[index] = { ...(prompt[index] as (typeof prompt)[number]), providerOptions: cacheMark };
      }
      const hasTools = request.tools.length > 0;
      try {
        const { stream } = await model.doStream({
          ...endpoint.params,
          prompt,
          tools: hasTools ? (wireTools(request.tools) as LanguageModelV4CallOptions["tools"]) : undefined,
          toolChoice: hasTools && request.forbidCalls ? { type: "none" } : undefined,
          providerOptions,
          abortSignal: request.signal,
        });
        return await gather(stream, request);
      } catch (error) {
        throw toModelError(error, endpoint);
      }
    },
  };
}
