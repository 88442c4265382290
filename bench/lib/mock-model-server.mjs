// A streaming server that plays the model's part in the turn. mock-model.mjs forks it.
import { createServer } from "node:http";
import { text as readText } from "node:stream/consumers";
import { WIRE_FORMATS } from "./wire-formats.mjs";
import { BURST, orderIdIn, receiptFor, stampedDelta, TOOL_COUNT, toolCallFor } from "./workload.mjs";

const DEFAULT_SCRIPT = { ...BURST, tools: TOOL_COUNT };

let script = DEFAULT_SCRIPT;
let counts = { requests: 0, refusals: 0, lastRequestBytes: 0, markedOrders: [] };

// Each piece is an HTTP chunk of its own, in a burst too, as from a real provider.
function writeEach(response, pieces) {
  for (const piece of pieces) response.write(piece);
}

function streamAnswer(response, format, orderId, { deltas, gapMs }) {
  // Text events are spliced, not serialised, to leave as much of the machine as possible to the subject.
  const [before, after] = format.delta.split("TEXT");
  let index = 0;
  const sendNext = () => {
    if (response.destroyed) return;
    do response.write(before + stampedDelta(orderId, index++) + after);
    while (gapMs === 0 && index < deltas);
    if (index < deltas) return void setTimeout(sendNext, gapMs);
    writeEach(response, format.closing);
    response.end();
  };
  writeEach(response, format.opening);
  sendNext();
}

function answer(url, body, response) {
  const format = WIRE_FORMATS.find(({ route }) => route.test(url));
  if (!format) throw new Error(`No wire format is served at ${url}`);
  if (!body.stream && !url.includes("stream")) throw new Error("The request does not ask for a stream");
  const tools = format.tools(body);
  if (tools < script.tools) throw new Error(`The request offers ${tools} of ${script.tools} tools`);

  const { question, result } = format.turn(body);
  const orderId = orderIdIn(JSON.stringify(question));
  if (!orderId) throw new Error("The last user message names no order");
  const resultText = JSON.stringify(result);
  if (result && !resultText.includes(receiptFor(orderId)))
    throw new Error(`Wrong tool result: ${resultText.slice(0, 300)}`);

  response.writeHead(200, { "content-type": "text/event-stream" });
  if (result) return streamAnswer(response, format, orderId, script);
  const { name, arguments: values } = toolCallFor(orderId);
  writeEach(response, format.call(`call_${orderId}`, name, JSON.stringify(values)));
  response.end();
}

// A long keep-alive, so that no subject reuses a connection just as it closes.
const server = createServer({ keepAliveTimeout: 600_000 }, async (request, response) => {
  if (request.url.endsWith("/discard")) return void request.resume().on("end", () => response.end());
  counts.requests++;
  try {
    const text = await readText(request);
    counts.lastRequestBytes = text.length;
    if (script.marker && text.includes(script.marker)) counts.markedOrders.push(orderIdIn(text));
    answer(request.url, JSON.parse(text), response);
  } catch ({ message }) {
    if (counts.refusals++ === 0) console.error(`The mock model refused a request. ${message}`);
    response.writeHead(400, { "content-type": "application/json" }).end(JSON.stringify({ error: { message } }));
  }
});

process.on("message", (message) => {
  process.send(counts);
  if (!message.script) return;
  script = { ...DEFAULT_SCRIPT, ...message.script };
  counts = { requests: 0, refusals: 0, lastRequestBytes: 0, markedOrders: [] };
});
process.on("disconnect", () => process.exit());
server.listen({ port: 0, host: "127.0.0.1", backlog: 8192 }, () => process.send(server.address().port));
