import type { LanguageModelV4FinishReason, LanguageModelV4StreamPart } from "@ai-sdk/provider";
import type { Source } from "../core/api/run.ts";
import type { ProviderData, TextPart } from "../runtime/log/entries.ts";
import { ModelError, type ModelReply, type ModelRequest, type RawCall } from "../runtime/model/model.ts";
import { fromParsed } from "./parsed-arguments.ts";
import { fromAct, isSummary } from "./provider-acts.ts";
import { badGeneration, windowFilled } from "./provider-error.ts";
import { checkToolsWereSent, toSource } from "./provider-tools.ts";
import { endedEarly } from "./transport.ts";
import { paidWith, toUsage } from "./usage.ts";

type Finish = Extract<LanguageModelV4StreamPart, { type: "finish" }>;

/** Where Anthropic's and Google's packages say why an answer was stopped. */
interface StopDetails {
  stopDetails?: { explanation?: string; category?: string };
  finishMessage?: string;
  promptFeedback?: { blockReasonMessage?: string };
}

/** Gemini's and Bedrock's reasons for a call that they could not read. */
const BAD_GENERATION = /^malformed_|^unexpected_tool_call$/i;

const PAUSES = new Set<string | undefined>(["pause_turn", "compaction"]);

/** A signature and the like may come with any piece of a block. */
function merge(part: { data?: ProviderData }, metadata: Record<string, object> | undefined): void {
  for (const [provider, fields] of Object.entries(metadata ?? {})) {
    part.data = { ...part.data, [provider]: { ...(part.data?.[provider] as object), ...fields } };
  }
}

function stoppedBy({ unified, raw }: LanguageModelV4FinishReason, parts: ModelReply["parts"]): ModelReply["stoppedBy"] {
  if (raw === "model_context_window_exceeded") throw windowFilled();
  if (unified === "length") return "length";
  if (unified === "content-filter" || raw === "content_filter" || raw === "refusal") return "filter";
  if (unified === "interrupted" || (unified === "other" && !raw)) throw endedEarly();
  if (BAD_GENERATION.test(raw ?? "")) throw badGeneration(`The provider stopped the answer: ${raw}.`);
  const saysNothing = !parts.some((part) => part.type === "call" || (part.type === "text" && part.text.trim()));
  if (unified === "error" || (unified === "other" && saysNothing)) {
    throw new ModelError("model-unavailable", `The provider stopped the answer: ${raw ?? "error"}.`);
  }
  return undefined;
}

function refusalIn({ finishReason: { raw }, providerMetadata = {} }: Finish): string | undefined {
  const { stopDetails, finishMessage, promptFeedback }: StopDetails = Object.values(providerMetadata)[0] ?? {};
  const words = stopDetails?.explanation ?? finishMessage ?? promptFeedback?.blockReasonMessage;
  return [stopDetails?.category ?? raw, words].filter(Boolean).join(": ") || undefined;
}

/** Anthropic's package counts the cached tokens of the answer, and leaves out those of a compaction before it. */
function cachedInCompaction({ usage: { raw } }: Finish, field: string): number {
  const iterations = (Array.isArray(raw?.iterations) ? raw.iterations : []) as Record<string, unknown>[];
  return iterations.reduce((sum, each) => sum + ((each.type === "compaction" && Number(each[field])) || 0), 0);
}

export interface SdkReply extends ModelReply {
  /** Set if the provider broke off its own work, and goes on when it is sent this reply. */
  isPaused?: boolean;
}

/** A piece of a refusal, in a chat completion or in the Responses format. */
function refusalInChunk(chunk: unknown): string {
  const { choices, type, delta } = Object(chunk);
  const words: unknown = type === "response.refusal.delta" ? delta : choices?.[0]?.delta?.refusal;
  return typeof words === "string" ? words : "";
}

function toReply(parts: ModelReply["parts"], finish: Finish, refusal: string): SdkReply {
  const { inputTokens: input, outputTokens: output } = finish.usage;
  const read = cachedInCompaction(finish, "cache_read_input_tokens");
  const written = cachedInCompaction(finish, "cache_creation_input_tokens");
  const usage = toUsage({
    inputTokens: (input.total ?? 0) + read + written,
    outputTokens: output.total,
    cacheReadTokens: (input.cacheRead ?? 0) + read,
    cacheWriteTokens: (input.cacheWrite ?? 0) + written,
    reasoningTokens: output.reasoning,
  });
  if (refusal) return { parts, usage, stoppedBy: "filter", refusal };
  if (PAUSES.has(finish.finishReason.raw) && !parts.some(({ type }) => type === "call"))
    return { parts, usage, isPaused: true };
  const stop = paidWith(usage, () => stoppedBy(finish.finishReason, parts));
  return { parts, usage, stoppedBy: stop, refusal: stop === "filter" ? refusalIn(finish) : undefined };
}

/** Gathers the stream of an AI SDK provider package. */
export async function gather(
  stream: AsyncIterable<LanguageModelV4StreamPart>,
  onDelta: ModelRequest["onDelta"],
  parsesArguments = false,
): Promise<SdkReply> {
  const parts: ModelReply["parts"] = [];
  const sources: Source[] = [];
  const blocks = new Map<string, TextPart>();
  const calls = new Map<string, RawCall>();
  const withArguments = new Set<RawCall | undefined>();
  const begin = <Part extends ModelReply["parts"][number]>(open: Map<string, Part>, id: string, part: Part): Part => {
    open.set(id, part);
    parts.push(part);
    return part;
  };
  const keepAct = (piece: Parameters<typeof fromAct>[0]): void => {
    const part = fromAct(piece);
    parts.push(part);
    onDelta("reasoning", part.text);
  };
  let reply: SdkReply | undefined;
  let refusal = "";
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
        const block =
          known ??
          begin(blocks, type + piece.id, { type: isSummary(piece.providerMetadata) ? "reasoning" : type, text: "" });
        merge(block, piece.providerMetadata);
        if (!("delta" in piece)) break;
        block.text += piece.delta;
        onDelta(block.type, piece.delta);
        break;
      }
      // A call that is cut off may never come whole, and the model still has to be told.
      case "tool-input-start":
        if (!piece.providerExecuted)
          begin(calls, piece.id, { type: "call", wireId: piece.id, name: piece.toolName, json: "{" });
        break;
      case "tool-input-delta":
        if (piece.delta) withArguments.add(calls.get(piece.id));
        break;
      case "tool-result":
        if (!piece.preliminary) keepAct(piece);
        break;
      case "custom":
        // That one only repeats the reply's id and usage.
        if (piece.kind !== "anthropic.message_start") keepAct(piece);
        break;
      case "tool-call": {
        if (piece.providerExecuted) {
          // Its start may not have said who runs it.
          const begun = calls.get(piece.toolCallId);
          if (begun) parts.splice(parts.indexOf(begun), 1);
          calls.delete(piece.toolCallId);
          keepAct(piece);
          break;
        }
        const { toolCallId: wireId, toolName: name, input: json } = piece;
        const call = calls.get(wireId) ?? begin(calls, wireId, { type: "call", wireId, name, json });
        calls.delete(wireId);
        // Packages put "{}" for arguments that never came, which would hide that the output limit cut them off.
        if (json === "{}" && !withArguments.has(call)) call.json = "";
        else Object.assign(call, parsesArguments ? fromParsed(JSON.parse(json)) : { json });
        merge(call, piece.providerMetadata);
        break;
      }
      case "stream-start":
        checkToolsWereSent(piece.warnings);
        break;
      case "source":
        sources.push(toSource(piece));
        break;
      case "raw":
        refusal += refusalInChunk(piece.rawValue);
        break;
      case "error":
        throw piece.error;
      case "finish":
        reply = { ...toReply(parts, piece, refusal), sources };
    }
  }
  if (!reply) throw endedEarly();
  return reply;
}
