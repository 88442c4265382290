import type { Usage } from "../core/api/run.ts";
import type { TextPart } from "../runtime/log/entries.ts";
import { ModelError, type ModelReply, type ModelRequest, type RawCall } from "../runtime/model/model.ts";
import { fromParsed } from "./parsed-arguments.ts";
import { fromStream, windowFilled } from "./provider-error.ts";
import { chunkParser } from "./similar-chunks.ts";
import { endedEarly } from "./transport.ts";

interface CallFragment {
  index?: number;
  id?: string | null;
  function?: { name?: string | null; arguments?: unknown };
  /** Gemini's compatible endpoint puts its thought signature here. */
  extra_content?: unknown;
}

interface ReasoningDetail {
  type?: string;
  index?: number;
  text?: string;
  summary?: string;
  format?: string;
  signature?: string;
}

interface OpenCall extends RawCall {
  index?: number;
  /** Whether its name came again after its arguments were whole, which is how the next call may begin. */
  isNamedAgain?: boolean;
}

interface Delta {
  content?: string | { type: string; text?: string; thinking?: { text?: string }[] }[] | null;
  refusal?: string | null;
  reasoning?: string | null;
  reasoning_content?: string | null;
  reasoning_details?: ReasoningDetail[] | null;
  tool_calls?: CallFragment[] | null;
}

interface WireUsage {
  prompt_tokens?: number;
  completion_tokens?: number;
}

interface Chunk {
  choices?: { delta?: Delta | null; finish_reason?: string | null }[];
  usage?: WireUsage | null;
  x_groq?: { usage?: WireUsage; error?: unknown };
  error?: unknown;
}

const STOPPED_BY: Record<string, ModelReply["stoppedBy"]> = {
  length: "length",
  content_filter: "filter",
};

/** Anthropic and Gemini refuse reasoning that comes back without its signature, as after a cut-off answer. */
const canReplay = ({ type, format, signature }: ReasoningDetail): boolean =>
  type !== "reasoning.text" || !!signature || (format !== "anthropic-claude-v1" && format !== "google-gemini-v1");

function isWholeJson(text: string): boolean {
  try {
    return typeof JSON.parse(text) === "object";
  } catch {
    return false;
  }
}

/** Gathers one streamed chat completion. */
export class ChatReply {
  readonly #onDelta: ModelRequest["onDelta"];
  readonly #parse = chunkParser<Chunk>();
  readonly #said = { text: "", reasoning: "" };
  readonly #details: ReasoningDetail[] = [];
  readonly #calls: OpenCall[] = [];
  #reasoningField: string | undefined;
  #usage: Usage = { inputTokens: 0, outputTokens: 0 };
  #finishReason: string | undefined;

  constructor(onDelta: ModelRequest["onDelta"]) {
    this.#onDelta = onDelta;
  }

  add(data: string): void {
    if (data === "[DONE]") this.#finishReason ??= "stop";
    if (data === "[DONE]" || !data) return;
    const chunk = this.#parse(data);
    if (chunk.error ?? chunk.x_groq?.error) throw fromStream(chunk.error ?? chunk.x_groq?.error);
    const usage = chunk.usage ?? chunk.x_groq?.usage;
    if (usage)
      this.#usage = {
        inputTokens: Number(usage.prompt_tokens) || 0,
        outputTokens: Number(usage.completion_tokens) || 0,
      };
    const choice = chunk.choices?.[0];
    if (choice?.delta) this.#addDelta(choice.delta);
    if (choice?.finish_reason) this.#finishReason = choice.finish_reason;
  }

  finish(): ModelReply {
    const reason = this.#finishReason;
    if (!reason) throw endedEarly();
    if (reason === "model_length" || reason === "model_context_window_exceeded") throw windowFilled();
    if (reason === "error" || reason === "insufficient_system_resource") {
      throw new ModelError("model-unavailable", `The provider stopped the answer: ${reason}.`);
    }
    const { text, reasoning } = this.#said;
    const parts: ModelReply["parts"] = [];
    if (reasoning || this.#details.length) {
      const data = this.#details.length
        ? { details: this.#details.filter(canReplay) }
        : { field: this.#reasoningField };
      parts.push({ type: "reasoning", text: reasoning, data });
    }
    if (text) parts.push({ type: "text", text });
    return { parts: [...parts, ...this.#calls], usage: this.#usage, stoppedBy: STOPPED_BY[reason] };
  }

  #say(type: TextPart["type"], text: unknown): void {
    if (typeof text !== "string") return;
    this.#said[type] += text;
    this.#onDelta(type, text);
  }

  #addDelta({ content, refusal, reasoning, reasoning_content, reasoning_details, tool_calls }: Delta): void {
    if (reasoning_content || reasoning) {
      this.#reasoningField = reasoning_content ? "reasoning_content" : "reasoning";
      this.#say("reasoning", reasoning_content || reasoning);
    }
    if (Array.isArray(content)) {
      for (const part of content) {
        for (const thought of part.thinking ?? []) this.#say("reasoning", thought.text);
        this.#say("text", part.text);
      }
    } else this.#say("text", content || refusal);
    if (reasoning_details) for (const detail of reasoning_details) this.#addDetail(detail);
    if (tool_calls) for (const fragment of tool_calls) this.#addFragment(fragment);
  }

  /** OpenRouter streams each block of reasoning in pieces, and wants it back whole. */
  #addDetail(detail: ReasoningDetail): void {
    const last = this.#details.at(-1);
    const field =
      detail.type === "reasoning.text" ? "text" : detail.type === "reasoning.summary" ? "summary" : undefined;
    if (!field || !last || last.type !== detail.type || last.index !== detail.index) this.#details.push({ ...detail });
    else {
      const given = Object.entries(detail).filter(([, value]) => value !== null && value !== "");
      Object.assign(last, Object.fromEntries(given), { [field]: (last[field] ?? "") + (detail[field] ?? "") });
    }
  }

  /** Servers leave out, repeat and blank both `index` and `id`, so neither alone tells where a fragment belongs. */
  #addFragment({ index, id, function: piece, extra_content }: CallFragment): void {
    const name = piece?.name || "";
    const given = piece?.arguments ?? "";
    const { json, problem } = typeof given === "string" ? { json: given, problem: undefined } : fromParsed(given);
    const atIndex = (call: OpenCall): boolean => index == null || call.index === index;
    let call = this.#calls.findLast((known) => atIndex(known) && (!id || !known.wireId || known.wireId === id));
    // A few servers give every fragment of one call a new id.
    if (!call && !name) call = this.#calls.findLast(atIndex);
    if (name && name === call?.name && isWholeJson(call.json)) {
      // Others send the finished call once more, and it must not run twice.
      if (id && id === call.wireId && json === call.json) return;
      call.isNamedAgain = true;
    }
    const startsAnother = call?.name && ((name && name !== call.name) || (call.isNamedAgain && json.trim()));
    if (!call || startsAnother) {
      if (!name && !json && !id) return;
      call = { type: "call", wireId: "", name: name || (call?.name ?? ""), json: "", index };
      this.#calls.push(call);
    }
    call.wireId ||= id || "";
    call.name ||= name;
    call.json += json;
    if (problem) call.problem = problem;
    if (extra_content) call.data = { extra_content };
  }
}
