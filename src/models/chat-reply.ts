import type { Usage } from "../core/api/run.ts";
import type { TextPart } from "../runtime/log/entries.ts";
import { ModelError, type ModelReply, type ModelRequest } from "../runtime/model/model.ts";
import { type CallFragment, ChatCalls } from "./chat-calls.ts";
import { type ChatUsage, fromChatUsage } from "./chat-usage.ts";
import { fromStream, windowFilled } from "./provider-error.ts";
import { endedEarly, parseChunk } from "./transport.ts";
import { paidWith } from "./usage.ts";

interface ReasoningDetail {
  type?: string;
  index?: number;
  text?: string;
  summary?: string;
  format?: string;
  signature?: string;
}

interface Delta {
  content?: string | { type: string; text?: string; thinking?: { text?: string }[] }[] | null;
  refusal?: string | null;
  reasoning?: string | null;
  reasoning_content?: string | null;
  reasoning_details?: ReasoningDetail[] | null;
  tool_calls?: CallFragment[] | null;
}

interface Choice {
  delta?: Delta | null;
  finish_reason?: string | null;
  /** OpenRouter passes on the reason that it was given, and an error in the middle of an answer. */
  native_finish_reason?: string | null;
  error?: unknown;
  /** Azure's verdict on each kind of content. */
  content_filter_results?: Record<string, { filtered?: boolean } | null> | null;
}

interface Chunk {
  object?: string;
  choices?: Choice[];
  usage?: ChatUsage | null;
  x_groq?: { usage?: ChatUsage; error?: unknown };
  error?: unknown;
}

const FILTERED = new Set(["content_filter", "refusal", "sensitive"]);

function filterReasonOf({ content_filter_results: verdicts, native_finish_reason: native }: Choice): string {
  const kinds = Object.entries(verdicts ?? {}).flatMap(([kind, verdict]) => (verdict?.filtered ? kind : []));
  return kinds.join(", ") || (typeof native === "string" ? native : "");
}

/** Anthropic and Gemini refuse reasoning that comes back without its signature, as after a cut-off answer. */
const canReplay = ({ type, format, signature }: ReasoningDetail): boolean =>
  type !== "reasoning.text" || !!signature || (format !== "anthropic-claude-v1" && format !== "google-gemini-v1");

/** Gathers one streamed chat completion. */
export class ChatReply {
  readonly #onDelta: ModelRequest["onDelta"];
  readonly #said = { text: "", reasoning: "" };
  readonly #details: ReasoningDetail[] = [];
  readonly #calls = new ChatCalls();
  #reasoningField: string | undefined;
  #usage: Usage = { inputTokens: 0, outputTokens: 0 };
  #finishReason: string | undefined;
  /** Set, if only to "", once the answer is known to be refused or filtered. */
  #refusal: string | undefined;

  constructor(onDelta: ModelRequest["onDelta"]) {
    this.#onDelta = onDelta;
  }

  add(data: string): void {
    if (data === "[DONE]") this.#finishReason ??= "stop";
    if (data === "[DONE]" || !data) return;
    const chunk = parseChunk<Chunk>(data);
    const choice = chunk.choices?.[0];
    const error = chunk.object === "error" ? chunk : (chunk.error ?? chunk.x_groq?.error ?? choice?.error);
    if (error) throw fromStream(error);
    const usage = chunk.usage ?? chunk.x_groq?.usage;
    if (usage) this.#usage = fromChatUsage(usage);
    if (choice?.delta) this.#addDelta(choice.delta);
    if (!choice?.finish_reason) return;
    this.#finishReason = choice.finish_reason;
    if (FILTERED.has(choice.finish_reason) || choice.native_finish_reason === "refusal")
      this.#refusal ||= filterReasonOf(choice);
  }

  finish(): ModelReply {
    return paidWith(this.#usage, () => this.#whole());
  }

  #whole(): ModelReply {
    const reason = this.#finishReason;
    if (!reason) throw endedEarly();
    if (reason === "model_length" || reason === "model_context_window_exceeded") throw windowFilled();
    if (reason === "error" || reason === "insufficient_system_resource" || reason === "network_error") {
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
    const stoppedBy = this.#refusal !== undefined ? "filter" : reason === "length" ? "length" : undefined;
    const refusal = this.#refusal || undefined;
    return { parts: [...parts, ...this.#calls.finish()], usage: this.#usage, stoppedBy, refusal };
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
    if (refusal) this.#refusal = `${this.#refusal ?? ""}${refusal}`;
    if (reasoning_details) for (const detail of reasoning_details) this.#addDetail(detail);
    if (tool_calls) for (const fragment of tool_calls) this.#calls.add(fragment);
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
}
