import type { LanguageModelV4Message, SharedV4ProviderOptions } from "@ai-sdk/provider";
import type { AssistantMessage, Message, ModelRequest, ToolMessage } from "../runtime/model.ts";
import type { Endpoint } from "./endpoint.ts";
import { contentOf, hasFiles, memoised, wireIdOf } from "./history.ts";

type AssistantPart = Extract<LanguageModelV4Message, { role: "assistant" }>["content"][number];

function assistantMessage({ provider, model, parts }: AssistantMessage, endpoint: Endpoint): LanguageModelV4Message {
  const isOwn = provider === endpoint.provider;
  // Signed and encrypted reasoning is valid only for the model that made it.
  const isSameModel = isOwn && model === endpoint.model;
  const content = parts.flatMap((part): AssistantPart[] => {
    const providerOptions = isSameModel ? (part.data as SharedV4ProviderOptions | undefined) : undefined;
    if (part.type === "call") {
      const toolCallId = wireIdOf(part, isOwn);
      return [{ type: "tool-call", toolCallId, toolName: part.name, input: part.arguments, providerOptions }];
    }
    const isKept = part.type === "reasoning" ? isSameModel : part.text.trim() || (providerOptions && !part.text);
    return isKept ? [{ type: part.type, text: part.text, providerOptions }] : [];
  });
  return { role: "assistant", content };
}

const toolMessage = ({ provider, results }: ToolMessage, endpoint: Endpoint): LanguageModelV4Message => ({
  role: "tool",
  content: results.map(({ call, text, isError }) => ({
    type: "tool-result",
    toolCallId: wireIdOf(call, provider === endpoint.provider),
    toolName: call.name,
    // Only some of the formats have a field that marks an error.
    output: isError ? { type: "error-text", value: `Error: ${text}` } : { type: "text", value: text },
  })),
});

/** Converts a conversation for an AI SDK provider package. */
export function promptWriter(
  endpoint: Endpoint,
  canRead: (mediaType: string) => boolean,
): (request: ModelRequest) => Promise<LanguageModelV4Message[]> {
  const convert = memoised((message: Message): LanguageModelV4Message => {
    if (message.role === "user") return { role: "user", content: [{ type: "text", text: message.text }] };
    return message.role === "tool" ? toolMessage(message, endpoint) : assistantMessage(message, endpoint);
  });
  return async (request) => {
    const prompt: LanguageModelV4Message[] = [{ role: "system", content: request.instructions }];
    for (const message of request.messages) {
      if (!hasFiles(message)) {
        prompt.push(convert(message));
        continue;
      }
      const content = (await contentOf(message, request, canRead)).map((part) => {
        if (part.type === "text") return part;
        const { mediaType, name: filename } = part.file;
        return { type: "file", mediaType, filename, data: { type: "data", data: part.base64 } } as const;
      });
      prompt.push({ role: "user", content });
    }
    return prompt;
  };
}
