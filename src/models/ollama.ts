import type { ToolInfo } from "../core/config/definition.ts";
import { textOf } from "../runtime/log/entries.ts";
import type { Message, Model, ModelReply, ModelRequest, RawCall } from "../runtime/model/model.ts";
import { toFunctionTool } from "./chat-request.ts";
import { type Endpoint, jsonHeaders, urlOf } from "./endpoint.ts";
import { contentOf, isImage, isOwn, joinText, memoised, wireIdOf, wireNameOf } from "./history.ts";
import { fromParsed } from "./parsed-arguments.ts";
import { fromResponse, fromStream, windowFilled } from "./provider-error.ts";
import { ollamaSchema } from "./provider-schemas.ts";
import { endedEarly, parseChunk, post, readErrorBody, readText } from "./transport.ts";
import { toUsage } from "./usage.ts";

interface Line {
  message?: {
    content?: string;
    thinking?: string;
    tool_calls?: ({ id?: string; function?: { name?: string; arguments?: unknown } } | null)[];
  };
  done?: boolean;
  done_reason?: string;
  prompt_eval_count?: number;
  prompt_eval_cached_count?: number;
  eval_count?: number;
  error?: unknown;
}

/** Ollama's own default can be as little as 4,096 tokens. */
const DEFAULT_CONTEXT = 32_768;

const asText = (value: unknown): string => (typeof value === "string" ? value : "");

async function toWire(message: Message, request: ModelRequest, endpoint: Endpoint): Promise<object[]> {
  if (message.role === "user") {
    const parts = await contentOf(message, request, isImage);
    const images = parts.flatMap((part) => (part.type === "file" ? [part.base64] : []));
    return [{ role: "user", content: joinText(parts), images: images.length ? images : undefined }];
  }
  const isSameModel = isOwn(message, endpoint);
  if (message.role === "tool") {
    return message.results.map(({ call, text, isError }) => ({
      role: "tool",
      tool_name: wireNameOf(call),
      tool_call_id: wireIdOf(call, isSameModel),
      content: isError ? `Error: ${text}` : text,
    }));
  }
  const calls = message.parts
    .filter((part) => part.type === "call")
    .map((call) => ({
      id: wireIdOf(call, isSameModel),
      function: { name: wireNameOf(call), arguments: call.arguments },
    }));
  const thinking = (isSameModel && textOf(message.parts, "reasoning")) || undefined;
  return [
    { role: "assistant", content: textOf(message.parts), thinking, tool_calls: calls.length ? calls : undefined },
  ];
}

/** Only gpt-oss has levels. Some versions of Ollama refuse a level for any other model. */
function thinkOption(model: string, effort: string | undefined): boolean | string | undefined {
  if (!effort) return undefined;
  if (!model.includes("gpt-oss")) return effort !== "none";
  return { none: "low", minimal: "low", xhigh: "high", max: "high" }[effort] ?? effort;
}

interface FixedFields extends Record<string, unknown> {
  options: { num_ctx: number; [option: string]: unknown };
}

function fixedFields({ model, params, contextWindow = DEFAULT_CONTEXT, settings }: Endpoint): FixedFields {
  const { options, ...fields } = settings.options ?? {};
  return {
    model,
    stream: true,
    // Without these two, a prompt that does not fit loses its oldest messages and nobody is told.
    truncate: false,
    shift: false,
    think: thinkOption(model, params.reasoning),
    ...fields,
    options: {
      num_ctx: contextWindow,
      num_predict: params.maxOutputTokens,
      temperature: params.temperature,
      top_p: params.topP,
      top_k: params.topK,
      presence_penalty: params.presencePenalty,
      frequency_penalty: params.frequencyPenalty,
      seed: params.seed,
      stop: params.stopSequences,
      ...(options as object),
    },
  };
}

/** Ollama's native API, which unlike its compatible one lets a request set the context size. */
export function createModel(endpoint: Endpoint): Model {
  const url = urlOf({ ...endpoint, baseUrl: endpoint.baseUrl?.replace(/\/(api|v1)\/?$/, "") }, "/api/chat");
  const headers = jsonHeaders(endpoint);
  const fields = fixedFields(endpoint);
  const wireTools = memoised((tools: readonly ToolInfo[]) => tools.map((tool) => toFunctionTool(tool, ollamaSchema)));
  return {
    provider: endpoint.provider,
    name: endpoint.model,
    contextWindow: fields.options.num_ctx,
    async generate(request) {
      const messages: object[] = [{ role: "system", content: request.instructions }];
      for (const message of request.messages) messages.push(...(await toWire(message, request, endpoint)));
      const tools = request.tools.length && !request.forbidCalls ? wireTools(request.tools) : undefined;
      const body = JSON.stringify({ format: request.answerFormat?.schema, ...fields, messages, tools });
      const response = await post({ url, headers, body, signal: request.signal, timeoutMs: endpoint.timeoutMs });
      const { statusCode = 0 } = response;
      if (statusCode !== 200)
        throw fromResponse(endpoint, statusCode, response.headers, await readErrorBody(response, url));

      const said = { reasoning: "", text: "" };
      const calls: RawCall[] = [];
      let last: Line | undefined;
      const addLine = (text: string): void => {
        if (!text.trim()) return;
        last = parseChunk<Line>(text);
        if (last.error) throw fromStream(last.error);
        const [thinking, content] = [asText(last.message?.thinking), asText(last.message?.content)];
        said.reasoning += thinking;
        said.text += content;
        request.onDelta("reasoning", thinking);
        request.onDelta("text", content);
        for (const call of [last.message?.tool_calls ?? []].flat()) {
          const { name, arguments: args } = call?.function ?? {};
          calls.push({ type: "call", wireId: asText(call?.id), name: asText(name), ...fromParsed(args) });
        }
      };
      let unfinished = "";
      await readText(response, url, (text) => {
        const lines = text.split("\n");
        lines[0] = unfinished + lines[0];
        unfinished = lines.pop() ?? "";
        lines.forEach(addLine);
      });
      addLine(unfinished);
      if (!last?.done) throw endedEarly();
      const usage = toUsage({
        inputTokens: last.prompt_eval_count,
        outputTokens: last.eval_count,
        cacheReadTokens: last.prompt_eval_cached_count,
      });
      const stoppedBy = last.done_reason === "length" ? "length" : undefined;
      // Ollama gives the same reason for a full context as for the output limit.
      if (stoppedBy && usage.inputTokens + usage.outputTokens >= fields.options.num_ctx)
        throw Object.assign(windowFilled(endpoint), { usage });
      const parts: ModelReply["parts"] = (["reasoning", "text"] as const).map((type) => ({ type, text: said[type] }));
      return {
        parts: [...parts.filter((part) => part.type === "call" || part.text), ...calls],
        usage,
        stoppedBy,
      };
    },
  };
}
