// Message text in the form of the GenAI conventions. It is recorded only on request.
import type { Attributes } from "@opentelemetry/api";
import { toJson } from "../core/json/to-json.ts";
import { resultText, type StepPart } from "../runtime/log/entries.ts";
import type { Message, ModelReply, ModelRequest } from "../runtime/model/model.ts";

type Mask = (text: string) => string;

// Each model call repeats the history, and a collector refuses a batch that is too large.
const LATEST_MESSAGES = 20;
const LONGEST_TEXT = 8000;

function cut(text: string, mask: Mask): string {
  // Masked first, or a secret across the cut would show in part.
  const masked = mask(text);
  return masked.length > LONGEST_TEXT ? `${masked.slice(0, LONGEST_TEXT).toWellFormed()}…` : masked;
}

const encode = (value: unknown, mask: Mask): string => JSON.stringify(toJson(value, (text) => cut(text, mask)));

const textPart = (content: string): object => ({ type: "text", content });

function partOf(part: StepPart | ModelReply["parts"][number]): object {
  if (part.type !== "call") return { type: part.type, content: part.text };
  const called =
    "json" in part
      ? { id: part.wireId, arguments: part.json }
      : { id: part.wireId ?? part.id, arguments: part.arguments };
  return { type: "tool_call", name: part.name, ...called };
}

function partsOf(message: Message): object[] {
  if (message.role === "user") return [textPart(message.text)];
  if (message.role === "assistant") return message.parts.map(partOf);
  return message.results.map(({ call, text }) => ({
    type: "tool_call_response",
    id: call.wireId ?? call.id,
    response: text,
  }));
}

export const inputOf = (messages: readonly Message[], mask: Mask): Attributes => ({
  "gen_ai.input.messages": encode(
    messages.slice(-LATEST_MESSAGES).map((message) => ({ role: message.role, parts: partsOf(message) })),
    mask,
  ),
});

export const promptOf = ({ instructions, messages }: ModelRequest, mask: Mask): Attributes => ({
  "gen_ai.system_instructions": encode([textPart(instructions)], mask),
  ...inputOf(messages, mask),
});

type Said = Pick<ModelReply, "stoppedBy"> & { parts: Parameters<typeof partOf>[0][] };

export function finishReasonOf({ parts, stoppedBy }: Said): string {
  if (stoppedBy) return stoppedBy === "filter" ? "content_filter" : "length";
  return parts.some(({ type }) => type === "call") ? "tool_call" : "stop";
}

export const outputOf = (said: Said, mask: Mask): Attributes => ({
  "gen_ai.output.messages": encode(
    [{ role: "assistant", parts: said.parts.map(partOf), finish_reason: finishReasonOf(said) }],
    mask,
  ),
});

export const valueText = (value: unknown, mask: Mask): string => cut(resultText(toJson(value, mask)), mask);
