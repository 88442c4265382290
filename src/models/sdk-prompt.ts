import type { LanguageModelV4Message, SharedV4ProviderOptions } from "@ai-sdk/provider";
import type { AssistantMessage, Message, ModelRequest, ToolMessage } from "../runtime/model/model.ts";
import type { Endpoint } from "./endpoint.ts";
import { contentOf, hasFiles, isOwn, memoised, wireIdOf, wireNameOf } from "./history.ts";
import { type AssistantPart, actIn } from "./provider-acts.ts";

function assistantMessage(message: AssistantMessage, endpoint: Endpoint): LanguageModelV4Message {
  const isSameModel = isOwn(message, endpoint);
  const content = message.parts.flatMap((part): AssistantPart[] => {
    const providerOptions = isSameModel ? (part.data as SharedV4ProviderOptions | undefined) : undefined;
    if (part.type === "call") {
      const toolCallId = wireIdOf(part, isSameModel);
      return [{ type: "tool-call", toolCallId, toolName: wireNameOf(part), input: part.arguments, providerOptions }];
    }
    const act = isSameModel && part.type === "reasoning" && actIn(part);
    if (act) return [act];
    // Providers refuse blank text, unless it carries a signature of theirs.
    const isKept = part.type === "reasoning" ? isSameModel && !part.data?.tag : part.text.trim() || providerOptions;
    return isKept ? [{ type: part.type, text: part.text, providerOptions }] : [];
  });
  return { role: "assistant", content };
}

const toolMessage = (message: ToolMessage, endpoint: Endpoint): LanguageModelV4Message => ({
  role: "tool",
  content: message.results.map(({ call, text, isError }) => ({
    type: "tool-result",
    toolCallId: wireIdOf(call, isOwn(message, endpoint)),
    toolName: wireNameOf(call),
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
        // The text before it has the name. Bedrock would refuse a name that it gets twice.
        return { type: "file", mediaType: part.file.mediaType, data: { type: "data", data: part.base64 } } as const;
      });
      prompt.push({ role: "user", content });
    }
    return prompt;
  };
}
