import type {
  JSONSchema7,
  LanguageModelV4CallOptions,
  LanguageModelV4Message,
  LanguageModelV4StreamPart,
  SharedV4ProviderOptions,
} from "@ai-sdk/provider";
import { sumUsage } from "../core/api/usage.ts";
import type { ToolInfo } from "../core/config/definition.ts";
import { messageOf } from "../core/errors/error.ts";
import type { JsonSchema } from "../core/json/json-schema.ts";
import { type Model, ModelError, type ModelRequest } from "../runtime/model/model.ts";
import { type Deferring, defer, deferringIfAble, type WireTool } from "./deferred-tools.ts";
import type { Endpoint } from "./endpoint.ts";
import { isImageOrPdf, memoised } from "./history.ts";
import { fromResponse, fromStream } from "./provider-error.ts";
import { promptWriter } from "./sdk-prompt.ts";
import { gather, type SdkReply } from "./sdk-reply.ts";
import { endsToMark } from "./stable-prefix.ts";
import { startStream } from "./start-stream.ts";
import { portableSchema } from "./wire-schema.ts";

/** Sees the data of the server-sent events that arrive together, before the package does. */
export type RewriteEvents = (batch: string[]) => string[];

/** As much of a language model as is used. */
export interface SdkModel {
  doStream(options: LanguageModelV4CallOptions): PromiseLike<{ stream: AsyncIterable<LanguageModelV4StreamPart> }>;
}

export interface SdkFlavour {
  /** The key under which the package reads its options. */
  optionsKey: string;
  /** What the ids of the tools that the provider runs start with, if not with that key. */
  toolMaker?: string;
  options?(endpoint: Endpoint): Record<string, unknown>;
  /** The options that make the package send a schema for the answer as such, and not as a tool that has to be called. */
  formatOptions?(isStrict: boolean): Record<string, unknown>;
  /** For providers that cache a prompt only when asked: the system message and the end of the prompt get a mark. */
  cache?: {
    /** The option of a message that holds the mark. Under `options` in the settings, it changes every mark. */
    option: string;
    mark: object;
    /** The index of the last message to cache, if not the last of all. */
    endOf?(prompt: LanguageModelV4Message[]): number;
  };
  deferring?: Deferring;
  /** Sent if the settings name none. */
  outputLimit?: number;
  adaptSchema?(schema: JsonSchema): JsonSchema;
  canRead?(mediaType: string): boolean;
  /** Called once for each answer. */
  startRewriting?(): RewriteEvents;
  /** Added to each tool. */
  toolFields?: { strict: boolean };
  /** Whether the format carries a call's arguments as an object, not as text. */
  parsesArguments?: boolean;
  /** Whether the format has no way to forbid calls while it still declares tools. */
  cannotForbidCalls?: boolean;
}

const MOST_PAUSES = 10;

// The AWS and Google packages report missing credentials as plain errors.
const NO_CREDENTIALS =
  /^(AWS credential provider failed|Could not load the default credentials|invalid_grant)|GOOGLE_APPLICATION_CREDENTIALS/;

function toModelError(error: unknown, endpoint: Endpoint): ModelError {
  if (error instanceof ModelError) return error;
  const {
    statusCode = 200,
    responseHeaders = {},
    responseBody,
    data,
    cause,
    name,
    message = String(error),
  } = Object(error);
  if (cause instanceof ModelError) return cause;
  if (/^AWS SigV4 authentication/.test(message))
    return new ModelError("model-auth", `${message}\nFor a profile or a role, install @aws-sdk/credential-providers.`);
  if (/LoadAPIKey|LoadSetting/.test(name) || NO_CREDENTIALS.test(message)) return new ModelError("model-auth", message);
  if (statusCode !== 200) {
    // An error inside a stream has a status too, and its code in `data`.
    return fromResponse(endpoint, statusCode, responseHeaders, responseBody ?? JSON.stringify({ message, data }));
  }
  if (/Unsupported|InvalidArgument|InvalidPrompt/.test(name)) return new ModelError("model-rejected", messageOf(error));
  if (/JSONParse|TypeValidation/.test(name)) {
    return new ModelError("model-unavailable", "The provider sent a chunk that is not in its format.");
  }
  return fromStream(error);
}

/** Drives an AI SDK provider package one step at a time. */
export function fromSdk(endpoint: Endpoint, model: SdkModel, flavour: SdkFlavour): Model {
  const { optionsKey, cache, deferring, adaptSchema = portableSchema, canRead = isImageOrPdf } = flavour;
  const writePrompt = promptWriter(endpoint, canRead);
  // Claude refuses a mark that lasts longer than one before it, so all are alike.
  const { [cache?.option ?? ""]: ownMark, ...options } = endpoint.settings.options ?? {};
  const forPackage = (fields: object) => ({ [optionsKey]: fields }) as SharedV4ProviderOptions;
  const cacheMark = cache && forPackage({ [cache.option]: { ...cache.mark, ...(ownMark as object) } });
  const allOptions = { ...flavour.options?.(endpoint), ...options };
  // The package would check even empty options against its schema, for each request.
  const providerOptions = Object.keys(allOptions).length ? forPackage(allOptions) : undefined;
  const params = { ...endpoint.params, maxOutputTokens: endpoint.params.maxOutputTokens ?? flavour.outputLimit };
  const wireTool = memoised(
    ({ name, description, inputSchema, provider }: ToolInfo): WireTool =>
      provider
        ? { type: "provider", name, id: provider.id as `${string}.${string}`, args: provider.args }
        : {
            type: "function",
            name,
            description,
            inputSchema: adaptSchema(inputSchema) as JSONSchema7,
            ...flavour.toolFields,
          },
  );
  async function ask(request: ModelRequest): Promise<SdkReply> {
    const prompt = await writePrompt(request);
    const tools =
      deferring && request.deferred ? defer(deferring, request, prompt, wireTool) : request.tools.map(wireTool);
    for (const index of cache ? [0, ...(cache.endOf ? [cache.endOf(prompt)] : endsToMark(prompt))] : []) {
      prompt[index] = { ...(prompt[index] as (typeof prompt)[number]), providerOptions: cacheMark };
    }
    const format = request.answerFormat;
    const hasTools = request.tools.length > 0;
    try {
      const { stream } = await startStream(model, {
        ...params,
        prompt,
        tools: hasTools ? tools : undefined,
        toolChoice: hasTools && request.forbidCalls && !flavour.cannotForbidCalls ? { type: "none" } : undefined,
        responseFormat: format && { type: "json", name: "answer", schema: format.schema as JSONSchema7 },
        providerOptions: format
          ? forPackage({ ...flavour.formatOptions?.(format.isStrict), ...allOptions })
          : providerOptions,
        abortSignal: request.signal,
      });
      return await gather(stream, request.onDelta, flavour.parsesArguments);
    } catch (error) {
      throw toModelError(error, endpoint);
    }
  }
  return deferringIfAble(deferring, {
    provider: endpoint.provider,
    name: endpoint.model,
    toolMaker: flavour.toolMaker ?? optionsKey,
    async generate(request) {
      let reply = await ask(request);
      for (let pauses = 0; reply.isPaused; pauses++) {
        if (pauses === MOST_PAUSES) return { ...reply, stoppedBy: "length" };
        const parts = reply.parts.filter((part) => part.type !== "call");
        const soFar = { role: "assistant", provider: endpoint.provider, model: endpoint.model, parts } as const;
        const rest = await ask({ ...request, messages: [...request.messages, soFar] });
        const sources = [...(reply.sources ?? []), ...(rest.sources ?? [])];
        reply = { ...rest, sources, parts: [...parts, ...rest.parts], usage: sumUsage([reply.usage, rest.usage]) };
      }
      return reply;
    },
  });
}
