// Each provider's stream, written from its documentation, and a reader for its requests.
// `write({ thought, text, calls, isCutOff })` gives the pieces of one answer, which used 10 tokens and made 5.
// A call is `{ id, name, json }`. `json` goes out as it is, so that it can be broken or hold a long number.
import { crc32 } from "node:zlib";
import { chunk, ending, sse } from "../support/model.mjs";

export const SIGNATURE = "c2lnbmVk+/=";

const halves = (text) => [text.slice(0, 3), text.slice(3)].filter(Boolean);
const event = (type, fields) => `event: ${type}\n${sse({ type, ...fields })}`;
const withJson = (text, json) => text.replace('"@json"', () => json || "{}");
const pick = (blocks, key) => blocks.flatMap((block) => block[key] ?? []);

const chat = {
  write: ({ thought, text = "", calls = [], isCutOff }) => [
    ...(thought ? [chunk({ reasoning_content: thought })] : []),
    ...halves(text).map((content) => chunk({ content })),
    ...calls.flatMap(({ id, name, json }, index) => [
      chunk({ tool_calls: [{ index, id, type: "function", function: { name } }] }),
      ...halves(json).map((piece) => chunk({ tool_calls: [{ index, function: { arguments: piece } }] })),
    ]),
    ending(isCutOff ? "length" : "stop"),
  ],
  error: sse({ error: { message: "Overloaded", type: "server_error" } }),
  read: ({ messages, tools = [] }) => ({
    calls: pick(messages, "tool_calls").map(({ id, function: f }) => ({
      id,
      name: f.name,
      input: JSON.parse(f.arguments),
    })),
    results: messages.filter(({ role }) => role === "tool").map((m) => ({ id: m.tool_call_id, text: m.content })),
    schemas: Object.fromEntries(tools.map(({ function: f }) => [f.name, f.parameters])),
  }),
};

const line = (fields) => `${JSON.stringify(fields)}\n`;
const ollama = {
  parsesArguments: true,
  write: ({ thought, text = "", calls = [], isCutOff }) => [
    ...(thought ? [line({ message: { content: "", thinking: thought } })] : []),
    ...halves(text).map((content) => line({ message: { content } })),
    ...calls.map(({ id, name, json }) =>
      withJson(line({ message: { tool_calls: [{ id, function: { name, arguments: "@json" } }] } }), json),
    ),
    line({ done: true, done_reason: isCutOff ? "length" : "stop", prompt_eval_count: 10, eval_count: 5 }),
  ],
  error: line({ error: "Overloaded" }),
  read: ({ messages, tools }) => ({
    ...chat.read({ messages: messages.filter(({ role }) => role === "tool"), tools }),
    calls: pick(messages, "tool_calls").map(({ id, function: f }) => ({ id, name: f.name, input: f.arguments })),
  }),
};

const responses = {
  write({ thought, text, calls = [], isCutOff }) {
    const pieces = [];
    const output = [];
    const add = (item, whole, deltaType, deltas) => {
      const at = { output_index: output.push({ ...item, ...whole }) - 1, item_id: item.id };
      pieces.push(event("response.output_item.added", { ...at, item: { ...item, status: "in_progress" } }));
      for (const delta of deltas) pieces.push(event(deltaType, { ...at, content_index: 0, summary_index: 0, delta }));
      pieces.push(event("response.output_item.done", { ...at, item: { ...output.at(-1), status: "completed" } }));
    };
    if (thought) {
      const whole = { encrypted_content: SIGNATURE, summary: [{ type: "summary_text", text: thought }] };
      add({ type: "reasoning", id: "rs_1", summary: [] }, whole, "response.reasoning_summary_text.delta", [thought]);
    }
    if (text) {
      const whole = { content: [{ type: "output_text", text, annotations: [] }] };
      add(
        { type: "message", id: "msg_1", role: "assistant", content: [] },
        whole,
        "response.output_text.delta",
        halves(text),
      );
    }
    for (const [index, { id, name, json }] of calls.entries()) {
      const item = { type: "function_call", id: `fc_${index}`, call_id: id, name, arguments: "" };
      add(item, { arguments: json }, "response.function_call_arguments.delta", halves(json));
    }
    const response = { id: "resp_1", object: "response", created_at: 1, model: "m", output: [], status: "in_progress" };
    const status = isCutOff ? "incomplete" : "completed";
    const incomplete_details = isCutOff ? { reason: "max_output_tokens" } : null;
    const usage = { input_tokens: 10, output_tokens: 5 };
    return [
      event("response.created", { response }),
      ...pieces,
      event(`response.${status}`, { response: { ...response, output, status, incomplete_details, usage } }),
    ];
  },
  error: event("error", { sequence_number: 9, code: "server_error", message: "Overloaded", param: null }),
  read: ({ input, tools = [] }) => ({
    calls: input
      .filter(({ type }) => type === "function_call")
      .map((c) => ({ id: c.call_id, name: c.name, input: JSON.parse(c.arguments) })),
    results: input
      .filter(({ type }) => type === "function_call_output")
      .map((r) => ({ id: r.call_id, text: r.output })),
    schemas: Object.fromEntries(tools.map(({ name, parameters }) => [name, parameters])),
  }),
};

const anthropic = {
  write({ thought, text, calls = [], isCutOff }) {
    const blocks = calls.map(({ id, name, json }) => [
      { type: "tool_use", id, name, input: {} },
      ...["", ...halves(json)].map((partial_json) => ({ type: "input_json_delta", partial_json })),
    ]);
    if (text)
      blocks.unshift([{ type: "text", text: "" }, ...halves(text).map((text) => ({ type: "text_delta", text }))]);
    if (thought) {
      blocks.unshift([
        { type: "thinking", thinking: "" },
        { type: "thinking_delta", thinking: thought },
        { type: "signature_delta", signature: SIGNATURE },
      ]);
    }
    const usage = { input_tokens: 3, cache_read_input_tokens: 5, cache_creation_input_tokens: 2, output_tokens: 1 };
    const stop_reason = isCutOff ? "max_tokens" : calls.length ? "tool_use" : "end_turn";
    return [
      event("message_start", { message: { id: "msg_1", role: "assistant", content: [], model: "m", usage } }),
      ...blocks.flatMap(([content_block, ...deltas], index) => [
        event("content_block_start", { index, content_block }),
        ...deltas.map((delta) => event("content_block_delta", { index, delta })),
        event("content_block_stop", { index }),
      ]),
      event("message_delta", { delta: { stop_reason }, usage: { output_tokens: 5 } }) + event("message_stop"),
    ];
  },
  error: event("error", { error: { type: "overloaded_error", message: "Overloaded" } }),
  read({ messages, tools = [] }) {
    const blocks = pick(messages, "content");
    return {
      calls: blocks.filter(({ type }) => type === "tool_use").map(({ id, name, input }) => ({ id, name, input })),
      results: blocks.filter(({ type }) => type === "tool_result").map((r) => ({ id: r.tool_use_id, text: r.content })),
      schemas: Object.fromEntries(tools.map(({ name, input_schema }) => [name, input_schema])),
    };
  },
};

const candidate = (...parts) => sse({ candidates: [{ content: { role: "model", parts } }] });
const gemini = {
  parsesArguments: true,
  write: ({ thought, text = "", calls = [], isCutOff }) => [
    ...(thought ? [candidate({ text: thought, thought: true })] : []),
    ...halves(text).map((text) => candidate({ text })),
    ...calls.map(({ id, name, json }) =>
      withJson(candidate({ functionCall: { id, name, args: "@json" }, thoughtSignature: thought && SIGNATURE }), json),
    ),
    sse({
      candidates: [{ finishReason: isCutOff ? "MAX_TOKENS" : "STOP" }],
      usageMetadata: { promptTokenCount: 10, candidatesTokenCount: 3, thoughtsTokenCount: 2 },
    }),
  ],
  error: sse({ error: { code: 503, status: "UNAVAILABLE", message: "Overloaded" } }),
  read({ contents, tools = [] }) {
    const parts = pick(contents, "parts");
    return {
      calls: pick(parts, "functionCall").map(({ id, name, args }) => ({ id, name, input: args })),
      results: pick(parts, "functionResponse").map(({ id, response }) => ({
        id,
        text: response.content ?? response.error,
      })),
      schemas: Object.fromEntries(pick(tools, "functionDeclarations").map((f) => [f.name, f.parametersJsonSchema])),
    };
  },
};

/** One message of AWS's binary event stream. */
function frame(name, payload, kind = "event") {
  const uint32 = (number) => Buffer.from(number.toString(16).padStart(8, "0"), "hex");
  const checked = (...parts) => Buffer.concat([...parts, uint32(crc32(Buffer.concat(parts)))]);
  const header = (key, value) =>
    String.fromCharCode(key.length) + key + String.fromCharCode(7, 0, value.length) + value;
  const headers = Buffer.from(header(":message-type", kind) + header(`:${kind}-type`, name));
  const body = Buffer.from(JSON.stringify(payload));
  return checked(checked(uint32(16 + headers.length + body.length), uint32(headers.length)), headers, body);
}

const bedrock = {
  write({ thought, text, calls = [], isCutOff }) {
    const blocks = calls.map(({ id, name, json }) => [
      { toolUse: { toolUseId: id, name } },
      ...halves(json).map((input) => ({ toolUse: { input } })),
    ]);
    if (text) blocks.unshift([undefined, ...halves(text).map((text) => ({ text }))]);
    if (thought)
      blocks.unshift([
        undefined,
        { reasoningContent: { text: thought } },
        { reasoningContent: { signature: SIGNATURE } },
      ]);
    return [
      frame("messageStart", { role: "assistant" }),
      ...blocks.flatMap(([start, ...deltas], contentBlockIndex) => [
        ...(start ? [frame("contentBlockStart", { contentBlockIndex, start })] : []),
        ...deltas.map((delta) => frame("contentBlockDelta", { contentBlockIndex, delta })),
        frame("contentBlockStop", { contentBlockIndex }),
      ]),
      Buffer.concat([
        frame("messageStop", { stopReason: isCutOff ? "max_tokens" : calls.length ? "tool_use" : "end_turn" }),
        frame("metadata", { usage: { inputTokens: 10, outputTokens: 5, totalTokens: 15 } }),
      ]),
    ];
  },
  error: frame("serviceUnavailableException", { message: "Overloaded" }, "exception"),
  read({ messages, toolConfig }) {
    const blocks = pick(messages, "content");
    return {
      calls: pick(blocks, "toolUse").map(({ toolUseId: id, name, input }) => ({ id, name, input })),
      results: pick(blocks, "toolResult").map(({ toolUseId: id, content }) => ({ id, text: content[0].text })),
      schemas: Object.fromEntries(pick(toolConfig?.tools ?? [], "toolSpec").map((t) => [t.name, t.inputSchema.json])),
    };
  },
};

export const PROVIDERS = {
  openai: { format: responses, model: "gpt-5.1", key: "OPENAI_API_KEY" },
  azure: { format: responses, model: "gpt-5.1", key: "AZURE_API_KEY" },
  xai: { format: responses, model: "grok-4", key: "XAI_API_KEY" },
  anthropic: { format: anthropic, model: "claude-sonnet-4-5", key: "ANTHROPIC_API_KEY" },
  claude: { format: anthropic, model: "claude-sonnet-4-5", key: "ANTHROPIC_API_KEY" },
  google: { format: gemini, model: "gemini-3-pro-preview", key: "GEMINI_API_KEY" },
  gemini: { format: gemini, model: "gemini-2.5-flash", key: "GEMINI_API_KEY" },
  vertex: { format: gemini, model: "gemini-3-pro-preview", key: "GOOGLE_VERTEX_API_KEY" },
  bedrock: { format: bedrock, model: "us.anthropic.claude-sonnet-4-5-20250929-v1:0", key: "AWS_BEARER_TOKEN_BEDROCK" },
  ollama: { format: ollama, model: "qwen3" },
  deepseek: { format: chat, model: "deepseek-v4-pro", key: "DEEPSEEK_API_KEY" },
  groq: { format: chat, model: "openai/gpt-oss-120b", key: "GROQ_API_KEY" },
  mistral: { format: chat, model: "mistral-medium-latest", key: "MISTRAL_API_KEY" },
  openrouter: { format: chat, model: "anthropic/claude-sonnet-4.5", key: "OPENROUTER_API_KEY" },
  "openai-compatible": { format: chat, model: "local" },
};

/** One provider for each piece of code that reads a stream. */
export const ONE_OF_EACH = ["deepseek", "ollama", "openai", "xai", "anthropic", "google", "bedrock"];
