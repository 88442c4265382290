// Reads a request for a chat completion.
import * as z from "zod/mini";
import { invalidRequest } from "../../core/errors/refusals.ts";
import type { JsonSchema } from "../../core/json/json-schema.ts";
import {
  type ClientFile,
  type ClientMessage,
  dataUrl,
  joinTexts,
  ToolDescription,
  toToolInfo,
  uploadUrl,
} from "./client-message.ts";
import { withoutReference } from "./openai-waits.ts";
import type { NewMessage } from "./turn.ts";

const maybeText = z.nullish(z.string());
const FUNCTION = z.literal("function");

const Part = z.discriminatedUnion("type", [
  z.object({ type: z.literal("text"), text: z.string() }),
  z.object({ type: z.literal("refusal"), refusal: z.string() }),
  z.object({ type: z.literal("image_url"), image_url: z.object({ url: z.string() }) }),
  z.object({
    type: z.literal("file"),
    file: z.object({ file_data: maybeText, file_id: maybeText, filename: maybeText }),
  }),
  z.object({ type: z.literal("input_audio"), input_audio: z.object({ data: z.string(), format: z.string() }) }),
]);

const Message = z.object({
  role: z.enum(["system", "developer", "user", "assistant", "tool"]),
  content: z.nullish(
    z.union([z.string(), z.array(Part)], "must be text, or a list of text, image_url, file and input_audio parts"),
  ),
  refusal: maybeText,
  tool_call_id: maybeText,
  tool_calls: z.nullish(
    z.array(z.object({ id: z.string(), function: z.object({ name: z.string(), arguments: z.string() }) })),
  ),
});
export type Message = z.infer<typeof Message>;

/** Other fields, such as `temperature`, are ignored: the agent's settings decide. */
export const Completion = z.object({
  model: z.string(),
  messages: z.array(Message).check(z.minLength(1)),
  stream: z.nullish(z.boolean()),
  stream_options: z.nullish(z.object({ include_usage: z.nullish(z.boolean()) })),
  n: z.nullish(z.literal(1)),
  tools: z.nullish(z.array(z.object({ type: FUNCTION, function: z.extend(ToolDescription, { name: z.string() }) }))),
  tool_choice: z.nullish(
    z.union(
      [z.enum(["none", "auto", "required"]), z.object({ type: FUNCTION, function: z.object({ name: z.string() }) })],
      'must be "none", "auto", "required" or a function',
    ),
  ),
  functions: z.nullish(z.array(z.unknown()).check(z.refine((list) => !list.length, 'is outdated: send "tools"'))),
  response_format: z.nullish(
    z.object({
      type: z.enum(["text", "json_object", "json_schema"]),
      json_schema: z.nullish(z.object({ schema: z.optional(z.record(z.string(), z.unknown())) })),
    }),
  ),
});
export type Completion = z.infer<typeof Completion>;

export function textIn({ content, refusal }: Message): string {
  if (!Array.isArray(content)) return content || refusal || "";
  return joinTexts(
    content.map((part) => (part.type === "text" ? part.text : part.type === "refusal" ? part.refusal : "")),
  );
}

function filesIn(part: z.infer<typeof Part>): ClientFile[] {
  if (part.type === "image_url") return [part.image_url];
  if (part.type === "input_audio") return [{ url: dataUrl(`audio/${part.input_audio.format}`, part.input_audio.data) }];
  if (part.type !== "file") return [];
  const { file_data, file_id, filename } = part.file;
  return [{ url: file_data ?? uploadUrl(file_id), name: filename ?? undefined }];
}

function toClientMessages(messages: Message[]): ClientMessage[] {
  const calls = new Map<string | null | undefined, ClientMessage["reportOn"]>();
  return messages.flatMap((message): ClientMessage[] => {
    const { role, content, tool_calls, tool_call_id } = message;
    const text = textIn(message);
    for (const call of tool_calls ?? []) calls.set(call.id, call.function);
    if (role === "assistant") return [{ role, text: withoutReference(text) }];
    if (role === "user") return [{ role, text, files: Array.isArray(content) ? content.flatMap(filesIn) : undefined }];
    if (role !== "tool") return [{ role: "system", text }];
    const reportOn = calls.get(tool_call_id);
    return reportOn ? [{ role: "user", text, reportOn }] : [];
  });
}

export function outputSchemaOf({ response_format: format }: Completion): JsonSchema | undefined {
  if (!format || format.type === "text") return undefined;
  if (format.type === "json_object") return { type: "object" };
  if (!format.json_schema?.schema) throw invalidRequest('"response_format.json_schema.schema" must be given.');
  return format.json_schema.schema;
}

export function toNewMessage(completion: Completion, sessionId: string | undefined): NewMessage {
  const { model, tools, tool_choice: choice } = completion;
  const named = typeof choice === "object" ? choice?.function.name : undefined;
  const clientTools = (choice === "none" ? [] : (tools ?? []))
    .map((tool) => toToolInfo(tool.function.name, tool.function))
    .filter(({ name }) => name === (named ?? name));
  const messages = toClientMessages(completion.messages);
  if (named !== undefined || choice === "required") {
    if (!clientTools.length) throw invalidRequest('"tool_choice" asks for a tool that is not among "tools".');
    messages.push({ role: "system", text: `Answer by calling ${clientTools.map(({ name }) => name).join(" or ")}.` });
  }
  return { sessionId, agent: model, messages, clientTools, outputSchema: outputSchemaOf(completion) };
}
