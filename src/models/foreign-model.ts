// An AI SDK model that the project brings, of any version of the interface since the second.
import type {
  LanguageModelV2StreamPart,
  LanguageModelV4,
  LanguageModelV4CallOptions,
  LanguageModelV4StreamPart,
} from "@ai-sdk/provider";
import { formatDuration, timerDelay } from "../core/time/duration.ts";
import { ModelError } from "../runtime/model/model.ts";
import type { SdkModel } from "./sdk-model.ts";
import { startStream } from "./start-stream.ts";

const VERSIONS = ["v2", "v3", "v4"];

/** Before version 4 a file's data is bare, and version 2 has another word for a provider's tool. */
function forEarlier(options: LanguageModelV4CallOptions, version: string): LanguageModelV4CallOptions {
  const prompt = options.prompt.map((message) => {
    if (message.role !== "user") return message;
    const content = message.content.map((part) =>
      part.type === "file" && part.data.type === "data" ? { ...part, data: part.data.data } : part,
    );
    return { ...message, content };
  });
  const tools = options.tools?.map((tool) =>
    tool.type === "provider" && version === "v2" ? { ...tool, type: "provider-defined" } : tool,
  );
  return { ...options, prompt, tools } as LanguageModelV4CallOptions;
}

function fromVersion2(part: LanguageModelV2StreamPart): LanguageModelV4StreamPart {
  if (part.type !== "finish") return part as LanguageModelV4StreamPart;
  const { finishReason: raw, usage } = part;
  return {
    ...part,
    finishReason: raw === "unknown" ? { unified: "other", raw: undefined } : { unified: raw, raw },
    usage: {
      inputTokens: { total: usage.inputTokens, cacheRead: usage.cachedInputTokens, noCache: undefined, cacheWrite: 0 },
      outputTokens: { total: usage.outputTokens, reasoning: usage.reasoningTokens, text: undefined },
    },
  };
}

/** Its requests do not pass our transport, so the time limit and a cancellation are enforced here, whether or not it heeds them. */
export function adopt(given: unknown, timeoutMs: number): SdkModel {
  const model = given as LanguageModelV4;
  const version: string = model?.specificationVersion;
  if (typeof model?.doStream !== "function" || !VERSIONS.includes(version))
    throw new Error("it gives no language model of the AI SDK, version 5 or later");

  async function* partsOf(options: LanguageModelV4CallOptions): AsyncGenerator<LanguageModelV4StreamPart> {
    options.abortSignal?.throwIfAborted();
    const over = new AbortController();
    const abortSignal = AbortSignal.any([over.signal, options.abortSignal ?? over.signal]);
    const silence = `Nothing came for ${formatDuration(timeoutMs)} (limits.modelTimeout).`;
    const timer = setTimeout(() => over.abort(new ModelError("model-unavailable", silence)), timerDelay(timeoutMs));
    let giveUp: (reason: unknown) => void = () => {};
    const onAbort = (): void => giveUp(abortSignal.reason);
    abortSignal.addEventListener("abort", onAbort);
    const unlessAborted = <Value>(pending: PromiseLike<Value>): Promise<Value> =>
      new Promise((resolve, reject) => {
        giveUp = reject;
        pending.then(resolve, reject);
        abortSignal.throwIfAborted();
      });
    let reader: ReadableStreamDefaultReader | undefined;
    try {
      // The packages report a refusal that comes with a call as a plain call, so only the raw chunks show it.
      const sent = {
        ...(version === "v4" ? options : forEarlier(options, version)),
        abortSignal,
        includeRawChunks: true,
      };
      reader = (await unlessAborted(startStream(model, sent))).stream.getReader();
      for (let next = await unlessAborted(reader.read()); !next.done; next = await unlessAborted(reader.read())) {
        timer.refresh();
        yield version === "v2" ? fromVersion2(next.value) : next.value;
      }
    } finally {
      clearTimeout(timer);
      abortSignal.removeEventListener("abort", onAbort);
      reader?.cancel().catch(() => {});
    }
  }
  return { doStream: async (options) => ({ stream: partsOf(options) }) };
}
