import type { LanguageModelV4FinishReason, LanguageModelV4StreamPart } from "@ai-sdk/provider";
import type { ProviderData, TextPart } from "../runtime/log/entries.ts";
import { ModelError, type ModelReply, type ModelRequest, type RawCall } from "../runtime/model/model.ts";
import { fromParsed } from "./parsed-arguments.ts";
import { windowFilled } from "./provider-error.ts";
import { endedEarly } from "./transport.ts";

/** A signature and the like may come with any piece of a block. */
function merge(part: { data?: ProviderData }, metadata: Record<string, object> | undefined): void {
  for (const [provider, fields] of Object.entries(metadata ?? {})) {
    part.data = { ...part.data, [provider]: { ...(part.data?.[provider] as object), ...fields } };
  }
}

function stoppedBy({ unified, raw }: LanguageModelV4FinishReason, parts: ModelReply["parts"]): ModelReply["stoppedBy"] {
  if (raw === "model_context_window_exceeded") throw windowFilled();
  if (unified === "length") return "length";
  if (unified === "content-filter") return "filter";
  if (unified === "interrupted" || (unified === "other" && !raw)) throw endedEarly();
  const saysNothing = !parts.some((part) => part.type === "call" || (part.type === "text" && part.text.trim()));
  if (unified === "error" || (unified === "other" && saysNothing)) {
    throw new ModelError("model-unavailable", `The provider stopped the answer: ${raw ?? "error"}.`);
  }
  return undefined;
}

/** Gathers the stream of an AI SDK provider package. */
export async function gather(
  stream: AsyncIterable<LanguageModelV4StreamPart>,
  onDelta: ModelRequest["onDelta"],
  parsesArguments = false,
): Promise<ModelReply> {
  const parts: ModelReply["parts"] = [];
  const blocks = new Map<string, TextPart>();
  const calls = new Map<string, RawCall>();
  const withArguments = new Set<RawCall | undefined>();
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
        onDelta(type, piece.delta);
        break;
      }
      // A call that is cut off may never come whole, and the model still has to be told.
      case "tool-input-start":
        begin(calls, piece.id, { type: "call", wireId: piece.id, name: piece.toolName, json: "{" });
        break;
      case "tool-input-delta":
        if (piece.delta) withArguments.add(calls.get(piece.id));
        break;
      case "tool-call": {
        const { toolCallId: wireId, toolName: name, input: json } = piece;
        const call = calls.get(wireId) ?? begin(calls, wireId, { type: "call", wireId, name, json });
        calls.delete(wireId);
        // Packages put "{}" for arguments that never came, which would hide that the output limit cut them off.
        if (json === "{}" && !withArguments.has(call)) call.json = "";
        else Object.assign(call, parsesArguments ? fromParsed(JSON.parse(json)) : { json });
        merge(call, piece.providerMetadata);
        break;
      }
      case "error":
        throw piece.error;
      case "finish": {
        const usage = {
          inputTokens: piece.usage.inputTokens.total ?? 0,
          outputTokens: piece.usage.outputTokens.total ?? 0,
        };
        reply = { parts, usage, stoppedBy: stoppedBy(piece.finishReason, parts) };
      }
    }
  }
  if (!reply) throw endedEarly();
  return reply;
}
