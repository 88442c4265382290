import type { ToolInfo } from "../core/config/definition.ts";
import { type TextPart, textOf } from "../runtime/log/entries.ts";
import type { AssistantMessage, Message, ModelRequest, UserMessage } from "../runtime/model/model.ts";
import type { Dialect } from "./chat-dialects.ts";
import { EncodedHistory } from "./encoded-history.ts";
import { type Endpoint, isOpenAi } from "./endpoint.ts";
import { contentOf, hasFiles, isImage, isOwn, joinText, memoised, wireIdOf, wireNameOf } from "./history.ts";
import { claudeSchema } from "./provider-schemas.ts";
import { taggedThought } from "./think-tags.ts";
import { portableSchema } from "./wire-schema.ts";

const FILLER_TURN = JSON.stringify({ role: "assistant", content: "…" });

export const toFunctionTool = (
  { name, description, inputSchema }: ToolInfo,
  adaptSchema: typeof portableSchema,
  extra: object = {},
): object => ({ type: "function", function: { name, description, parameters: adaptSchema(inputSchema), ...extra } });

function formatField({ schema, isStrict }: NonNullable<ModelRequest["answerFormat"]>): string {
  const format = { type: "json_schema", json_schema: { name: "answer", schema, strict: isStrict } };
  return `,"response_format":${JSON.stringify(format)}`;
}

function fixedFields(endpoint: Endpoint, dialect: Dialect): object {
  const { model, params, settings, facts } = endpoint;
  const outputLimit = params.maxOutputTokens ?? (dialect.needsOutputLimit ? facts.maxOutputTokens : undefined);
  return {
    model,
    stream: true,
    stream_options: dialect.asksForUsage ? { include_usage: true } : undefined,
    temperature: params.temperature,
    top_p: params.topP,
    top_k: dialect.takesTopK && !isOpenAi(endpoint) ? params.topK : undefined,
    [isOpenAi(endpoint) ? "max_completion_tokens" : "max_tokens"]: outputLimit,
    presence_penalty: params.presencePenalty,
    frequency_penalty: params.frequencyPenalty,
    stop: params.stopSequences,
    [dialect.seedField]: params.seed,
    ...(params.reasoning && dialect.reasoningOption(params.reasoning, !!facts.efforts)),
    ...dialect.extraFields?.(model),
    ...settings.options,
  };
}

function assistantMessage(stored: AssistantMessage, endpoint: Endpoint, dialect: Dialect): object {
  const { provider, parts } = stored;
  const isSameModel = isOwn(stored, endpoint);
  const calls = parts.filter((part) => part.type === "call");
  const thought = isSameModel ? parts.find((part): part is TextPart => part.type === "reasoning") : undefined;
  // Chat templates look for the reasoning behind a call where the model put it.
  const text = ((thought && calls.length && taggedThought(thought)) || "") + textOf(parts);
  const message: Record<string, unknown> = { role: "assistant", content: text || (dialect.reasoningField ? "" : null) };
  if (dialect.reasoningField === "reasoning_content") message.reasoning_content = thought?.text ?? "";
  else if (thought && !thought.data?.tag && dialect.reasoningField === "thinking") {
    const thinking = { type: "thinking", thinking: [{ type: "text", text: thought.text }] };
    message.content = text ? [thinking, { type: "text", text }] : [thinking];
  } else if ((thought?.data?.details as unknown[] | undefined)?.length)
    message.reasoning_details = thought?.data?.details;
  else if (thought?.data?.field && calls.length) message[String(thought.data.field)] = thought.text;
  if (!calls.length) return message;
  message.tool_calls = calls.map((call) => ({
    id: wireIdOf(call, isSameModel),
    type: "function",
    function: { name: wireNameOf(call), arguments: JSON.stringify(call.arguments) },
    extra_content: provider === endpoint.provider ? call.data?.extra_content : undefined,
  }));
  return message;
}

async function messageWithFiles(
  message: UserMessage,
  request: ModelRequest,
  { model }: Endpoint,
  dialect: Dialect,
): Promise<string> {
  const canRead = (type: string): boolean =>
    type === "application/pdf" ? !!dialect.pdfPart : isImage(type) && dialect.takesImages(model);
  const parts = await contentOf(message, request, canRead);
  if (parts.every(({ type }) => type === "text")) return JSON.stringify({ role: "user", content: joinText(parts) });
  const content = parts.map((part) => {
    if (part.type === "text") return part;
    const url = `data:${part.file.mediaType};base64,${part.base64}`;
    return isImage(part.file.mediaType)
      ? { type: "image_url", image_url: { url } }
      : dialect.pdfPart?.(url, part.file.name);
  });
  return JSON.stringify({ role: "user", content });
}

function plainMessage(message: Message, endpoint: Endpoint, dialect: Dialect): string {
  if (message.role === "user") return JSON.stringify({ role: "user", content: message.text });
  if (message.role === "assistant") return JSON.stringify(assistantMessage(message, endpoint, dialect));
  const results = message.results.map(({ call, text, isError }) => ({
    role: "tool",
    tool_call_id: wireIdOf(call, isOwn(message, endpoint)),
    content: isError ? `Error: ${text}` : text,
  }));
  return JSON.stringify(results).slice(1, -1);
}

/** Builds request bodies from pieces, each of which is encoded once however often it is sent. */
export function chatRequestWriter(
  endpoint: Endpoint,
  dialect: Dialect,
): (request: ModelRequest) => Promise<Uint8Array[]> {
  const fields = JSON.stringify(fixedFields(endpoint, dialect)).slice(0, -1);
  // OpenAI would otherwise be free to make every argument required.
  const strictness = isOpenAi(endpoint) ? { strict: false } : {};
  const adaptSchema = endpoint.model.includes("claude") ? claudeSchema : portableSchema;
  const closingWith = (choice: string): ((tools: readonly ToolInfo[]) => Uint8Array) =>
    memoised((tools) => {
      const declared = JSON.stringify(tools.map((tool) => toFunctionTool(tool, adaptSchema, strictness)));
      return Buffer.from(tools.length ? `],"tools":${declared}${choice}}` : "]}");
    });
  const [closing, closingWithoutCalls] = [closingWith(""), closingWith(',"tool_choice":"none"')];
  const historyOf = memoised((_messages: readonly Message[]) => new EncodedHistory());
  let opening: { instructions: string; bytes: Uint8Array } | undefined;

  return async (request) => {
    const { instructions, messages, tools, forbidCalls } = request;
    const history = historyOf(messages);
    while (history.count < messages.length) {
      const [previous, message] = [messages[history.count - 1], messages[history.count] as Message];
      const needsFiller = dialect.needsTurnAfterTools && previous?.role === "tool" && message.role === "user";
      const json = hasFiles(message)
        ? await messageWithFiles(message, request, endpoint, dialect)
        : plainMessage(message, endpoint, dialect);
      history.append(needsFiller ? `,${FILLER_TURN},${json}` : `,${json}`);
    }
    if (opening?.instructions !== instructions) {
      const system = JSON.stringify({ role: "system", content: instructions });
      opening = { instructions, bytes: Buffer.from(`${fields},"messages":[${system}`) };
    }
    const end = (forbidCalls ? closingWithoutCalls : closing)(tools);
    if (!request.answerFormat || endpoint.settings.options?.response_format) return [opening.bytes, history.bytes, end];
    return [opening.bytes, history.bytes, end.subarray(0, -1), Buffer.from(`${formatField(request.answerFormat)}}`)];
  };
}
