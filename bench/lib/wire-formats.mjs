// How the mock model reads a request and writes its stream, for each wire format.
// `turn` gives the last user message and the result that follows it, if any. The rest are pieces of the stream.
const data = (fields) => `data: ${JSON.stringify(fields)}\n\n`;
const event = (type, fields) => `event: ${type}\n${data({ type, ...fields })}`;

function lastTurn(items, isQuestion, isResult) {
  const start = items.findLastIndex(isQuestion);
  return { question: items[start], result: items.slice(start).find(isResult) };
}

const byRole = ({ messages }) =>
  lastTurn(
    messages,
    ({ role }) => role === "user",
    ({ role }) => role === "tool",
  );
const holds =
  (type) =>
  ({ content }) =>
    Array.isArray(content) && content.some((part) => part.type === type);

const CHAT_HEAD = { id: "chatcmpl-bench", object: "chat.completion.chunk", created: 1, model: "bench" };
const chatDelta = (delta, reason = null) =>
  data({ ...CHAT_HEAD, choices: [{ index: 0, delta, finish_reason: reason }] });
const chatEnd = (reason) => [
  chatDelta({}, reason),
  data({ ...CHAT_HEAD, choices: [], usage: { prompt_tokens: 500, completion_tokens: 50, total_tokens: 550 } }),
  "data: [DONE]\n\n",
];

const chatCalls = (calls) => [
  chatDelta({ role: "assistant", content: "" }),
  ...calls.flatMap(([id, name, json], index) => [
    chatDelta({ tool_calls: [{ index, id, type: "function", function: { name, arguments: "" } }] }),
    chatDelta({ tool_calls: [{ index, function: { arguments: json } }] }),
  ]),
  ...chatEnd("tool_calls"),
];

const chat = {
  route: /\/chat\/completions$/,
  turn: byRole,
  tools: ({ tools = [] }) => tools.length,
  call: (...call) => chatCalls([call]),
  calls: chatCalls,
  opening: [chatDelta({ role: "assistant", content: "" })],
  delta: chatDelta({ content: "TEXT" }),
  closing: chatEnd("stop"),
};

const RESPONSE = { id: "resp_bench", object: "response", created_at: 1, model: "bench", output: [] };
const MESSAGE = { id: "msg_bench", type: "message", role: "assistant", status: "completed", content: [] };
const created = event("response.created", { response: { ...RESPONSE, status: "in_progress" } });
const completed = event("response.completed", {
  response: { ...RESPONSE, status: "completed", usage: { input_tokens: 500, output_tokens: 50 } },
});

const responses = {
  route: /\/responses$/,
  turn: ({ input }) =>
    lastTurn(
      input,
      ({ role }) => role === "user",
      ({ type }) => type === "function_call_output",
    ),
  tools: chat.tools,
  call(id, name, json) {
    const item = { id: `fc_${id}`, type: "function_call", call_id: id, name };
    return [
      created,
      event("response.output_item.added", { output_index: 0, item: { ...item, arguments: "", status: "in_progress" } }),
      event("response.function_call_arguments.delta", { item_id: item.id, output_index: 0, delta: json }),
      event("response.output_item.done", { output_index: 0, item: { ...item, arguments: json, status: "completed" } }),
      completed,
    ];
  },
  opening: [created, event("response.output_item.added", { output_index: 0, item: MESSAGE })],
  delta: event("response.output_text.delta", { item_id: MESSAGE.id, output_index: 0, content_index: 0, delta: "TEXT" }),
  closing: [event("response.output_item.done", { output_index: 0, item: MESSAGE }), completed],
};

const messageStart = event("message_start", {
  message: { id: "msg_bench", model: "bench", role: "assistant", content: [], usage: { input_tokens: 500 } },
});
const messageEnd = (stop_reason) => [
  event("content_block_stop", { index: 0 }),
  event("message_delta", { delta: { stop_reason }, usage: { output_tokens: 50 } }),
  event("message_stop"),
];

const anthropic = {
  route: /\/messages$/,
  turn: ({ messages }) =>
    lastTurn(messages, (message) => message.role === "user" && holds("text")(message), holds("tool_result")),
  tools: chat.tools,
  call: (id, name, json) => [
    messageStart,
    event("content_block_start", { index: 0, content_block: { type: "tool_use", id, name, input: {} } }),
    event("content_block_delta", { index: 0, delta: { type: "input_json_delta", partial_json: json } }),
    ...messageEnd("tool_use"),
  ],
  opening: [messageStart, event("content_block_start", { index: 0, content_block: { type: "text", text: "" } })],
  delta: event("content_block_delta", { index: 0, delta: { type: "text_delta", text: "TEXT" } }),
  closing: messageEnd("end_turn"),
};

const candidate = (part, finishReason) =>
  data({
    candidates: [{ content: { role: "model", parts: [part] }, finishReason }],
    usageMetadata: { promptTokenCount: 500, candidatesTokenCount: 50 },
  });

const google = {
  route: /:streamGenerateContent/,
  turn: ({ contents }) =>
    lastTurn(
      contents,
      ({ role, parts }) => role === "user" && parts[0].text,
      ({ parts }) => parts[0].functionResponse,
    ),
  tools: ({ tools }) => tools?.[0].functionDeclarations.length ?? 0,
  call: (_id, name, json) => [candidate({ functionCall: { name, args: JSON.parse(json) } }, "STOP")],
  opening: [],
  delta: candidate({ text: "TEXT" }),
  closing: [candidate({ text: "" }, "STOP")],
};

const line = (message, more) =>
  `${JSON.stringify({ model: "bench", message: { role: "assistant", ...message }, done: false, ...more })}\n`;
const lastLine = line({ content: "" }, { done: true, done_reason: "stop", prompt_eval_count: 500, eval_count: 50 });

const ollama = {
  route: /\/api\/chat$/,
  turn: byRole,
  tools: chat.tools,
  call: (_id, name, json) => [
    line({ content: "", tool_calls: [{ function: { name, arguments: JSON.parse(json) } }] }),
    lastLine,
  ],
  opening: [],
  delta: line({ content: "TEXT" }),
  closing: [lastLine],
};

export const WIRE_FORMATS = [chat, responses, anthropic, google, ollama];
