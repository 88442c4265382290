// A streaming chat-completions server that plays the model's part in the turn. mock-model.mjs forks it.
import { createServer } from "node:http";
import { text as readText } from "node:stream/consumers";
import { BURST, orderIdIn, receiptFor, stampedDelta, TOOL_COUNT, toolCallFor } from "./workload.mjs";

const DEFAULT_SCRIPT = { ...BURST, tools: TOOL_COUNT };
const HEAD = { id: "chatcmpl-bench", object: "chat.completion.chunk", created: 1, model: "bench" };
const USAGE = { prompt_tokens: 500, completion_tokens: 50, total_tokens: 550 };

let script = DEFAULT_SCRIPT;
let counts = { requests: 0, refusals: 0 };

const event = (fields) => `data: ${JSON.stringify({ ...HEAD, ...fields })}\n\n`;
const deltaEvent = (delta, finishReason = null) =>
  event({ choices: [{ index: 0, delta, finish_reason: finishReason }] });

// Text events are spliced, not serialised, to leave as much of the machine as possible to the subject.
const [BEFORE_TEXT, AFTER_TEXT] = deltaEvent({ content: "TEXT" }).split("TEXT");

function begin(response) {
  response.writeHead(200, { "content-type": "text/event-stream" });
  response.write(deltaEvent({ role: "assistant", content: "" }));
}

function finish(response, reason) {
  response.write(deltaEvent({}, reason));
  response.write(event({ choices: [], usage: USAGE }));
  response.end("data: [DONE]\n\n");
}

function streamToolCall(response, orderId) {
  const { name, arguments: values } = toolCallFor(orderId);
  const opening = { index: 0, id: `call_${orderId}`, type: "function", function: { name, arguments: "" } };
  begin(response);
  response.write(deltaEvent({ tool_calls: [opening] }));
  response.write(deltaEvent({ tool_calls: [{ index: 0, function: { arguments: JSON.stringify(values) } }] }));
  finish(response, "tool_calls");
}

// Each delta is an HTTP chunk of its own, in a burst too, as from a real provider.
function streamAnswer(response, orderId, { deltas, gapMs }) {
  let index = 0;
  const sendNext = () => {
    if (response.destroyed) return;
    do response.write(BEFORE_TEXT + stampedDelta(orderId, index++) + AFTER_TEXT);
    while (gapMs === 0 && index < deltas);
    if (index < deltas) setTimeout(sendNext, gapMs);
    else finish(response, "stop");
  };
  begin(response);
  sendNext();
}

function answer({ stream, messages, tools = [] }, response) {
  if (!stream) throw new Error("The request does not ask for a stream");
  if (tools.length < script.tools) throw new Error(`The request offers ${tools.length} of ${script.tools} tools`);

  const turnStart = messages.findLastIndex(({ role }) => role === "user");
  const orderId = orderIdIn(JSON.stringify(messages[turnStart]?.content));
  if (!orderId) throw new Error("The last user message names no order");

  const toolMessage = messages.slice(turnStart).find(({ role }) => role === "tool");
  if (!toolMessage) return streamToolCall(response, orderId);

  const result = JSON.stringify(toolMessage.content);
  if (!result.includes(receiptFor(orderId))) throw new Error(`Wrong tool result: ${result.slice(0, 300)}`);
  streamAnswer(response, orderId, script);
}

// A long keep-alive, so that no subject reuses a connection just as it closes.
const server = createServer({ keepAliveTimeout: 600_000 }, async (request, response) => {
  counts.requests++;
  try {
    answer(JSON.parse(await readText(request)), response);
  } catch ({ message }) {
    if (counts.refusals++ === 0) console.error(`The mock model refused a request. ${message}`);
    response.writeHead(400, { "content-type": "application/json" }).end(JSON.stringify({ error: { message } }));
  }
});

process.on("message", (message) => {
  process.send(counts);
  if (!message.script) return;
  script = { ...DEFAULT_SCRIPT, ...message.script };
  counts = { requests: 0, refusals: 0 };
});
process.on("disconnect", () => process.exit());
server.listen({ port: 0, host: "127.0.0.1", backlog: 8192 }, () => process.send(server.address().port));
