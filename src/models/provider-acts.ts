// What a provider does by itself within a reply: it runs a tool, or summarises the conversation. Each act is kept as a
// part of the reasoning, which is shown, goes back only to the same model, and is never an answer or a call to run here.
import type { LanguageModelV4Message, LanguageModelV4StreamPart, SharedV4ProviderOptions } from "@ai-sdk/provider";
import type { TextPart } from "../runtime/log/entries.ts";

export type AssistantPart = Extract<LanguageModelV4Message, { role: "assistant" }>["content"][number];
type Act = Extract<LanguageModelV4StreamPart, { type: "tool-call" | "tool-result" | "custom" }>;

const LONGEST_SHOWN = 500;

const shown = (json: string): string =>
  json.length > LONGEST_SHOWN ? `${json.slice(0, LONGEST_SHOWN).toWellFormed()}…` : json;

function parsed(json: string): unknown {
  try {
    return JSON.parse(json);
  } catch {
    return {};
  }
}

/** `act` is the part in the form in which the package takes it back. */
const partFor = (text: string, act: AssistantPart): TextPart => ({ type: "reasoning", text, data: { act } });

export function fromAct(piece: Act): TextPart {
  const providerOptions = piece.providerMetadata;
  if (piece.type === "custom") return partFor("", { type: "custom", kind: piece.kind, providerOptions });
  const { toolCallId, toolName } = piece;
  if (piece.type === "tool-call") {
    const call = { toolCallId, toolName, input: parsed(piece.input), providerExecuted: true, providerOptions };
    return partFor(`\n[The provider runs ${toolName} ${shown(piece.input)}]\n`, { type: "tool-call", ...call });
  }
  const output = { type: piece.isError ? "error-json" : "json", value: piece.result } as const;
  const text = `\n[${toolName} ${piece.isError ? "failed" : "gave"} ${shown(JSON.stringify(piece.result))}]\n`;
  return partFor(text, { type: "tool-result", toolCallId, toolName, output, providerOptions });
}

/** Anthropic's package gives its summary of the conversation as text, and takes it back so. */
export const isSummary = (metadata: unknown): boolean =>
  (metadata as SharedV4ProviderOptions | undefined)?.anthropic?.type === "compaction";

/** The act that a part of the reasoning holds, if any. */
export function actIn({ text, data }: TextPart): AssistantPart | undefined {
  if (isSummary(data)) return { type: "text", text, providerOptions: data as SharedV4ProviderOptions };
  return data?.act as AssistantPart | undefined;
}
