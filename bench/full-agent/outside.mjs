// What the agent reaches out to: a provider that plays the tasks, the receiver of its gateway's replies, and a registry
// that knows of no advisory.
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { WIRE_FORMATS } from "../lib/wire-formats.mjs";
import { answerTo, TASKS } from "./tasks.mjs";

const CHAT = WIRE_FORMATS.find(({ route }) => route.test("/chat/completions"));
const SLOW_GAP_MS = 100;

const refuse = (response, status, headers) =>
  response.writeHead(status, { "content-type": "application/json", ...headers }).end('{"error":{"message":"No."}}');
const begin = (response) => response.writeHead(200, { "content-type": "text/event-stream" });
const delta = (text) => CHAT.delta.replace("TEXT", text);

export const FAULTS = {
  429: (response) => refuse(response, 429, { "retry-after": "1" }),
  500: (response) => refuse(response, 500),
  "cut stream": (response) => begin(response).write(delta("to be discarded"), () => response.destroy()),
  silence() {},
  "silence after a delta": (response) => begin(response).write(delta("to be discarded")),
};

function play({ messages, tools }) {
  // Only the request for a summary offers no tools.
  if (!tools) return { deltas: ["Earlier tasks are done."] };
  const asked = messages.findLastIndex(({ role, content }) => role === "user" && /Task /.test(JSON.stringify(content)));
  const [, kind, id] = [...JSON.stringify(messages[asked].content).matchAll(/Task (\w+) (\w+)/g)].at(-1);
  const { tool, args, proof } = TASKS[kind](id);
  const result = messages.slice(asked).find(({ role }) => role === "tool");
  if (!result) return { kind, call: CHAT.call(`call_${id}`, tool, JSON.stringify(args)) };
  return { kind, deltas: answerTo(kind, id, JSON.stringify(result.content).includes(proof)) };
}

async function complete(body, response, gapMs) {
  const { kind, call, deltas } = play(body);
  if (kind === "doomed") return FAULTS[500](response);
  // Compaction goes by the usage that is reported.
  const tokens = Math.round(JSON.stringify(body).length / 4);
  const end = (pieces) => response.end(pieces.join("").replace(/(?<="prompt_tokens":)\d+/, tokens));
  begin(response);
  if (call) return end(call);
  const gap = kind === "slow" ? SLOW_GAP_MS : gapMs;
  for (const piece of [...CHAT.opening, ...deltas.map(delta)]) {
    if (response.destroyed) return;
    response.write(piece);
    if (gap) await sleep(gap);
  }
  end(CHAT.closing);
}

/** `faultOf()` names one of FAULTS for a request to meet, or nothing. */
export async function startOutside({ faultOf = () => {}, gapMs = 0 } = {}) {
  /** The latest text sent to each thread. */
  const replies = new Map();
  const server = createServer({ keepAliveTimeout: 600_000 }, async (request, response) => {
    if (request.url.startsWith("/-/npm/")) return request.resume().on("end", () => response.end("{}"));
    // An agent that is killed may leave half a request.
    const body = await json(request).catch(() => {});
    if (!body) return;
    const fault = faultOf();
    if (request.url !== "/replies") return fault ? FAULTS[fault](response) : complete(body, response, gapMs);
    if (fault) return FAULTS[500](response);
    replies.set(body.thread, body.text);
    response.end();
  });
  await once(server.listen({ port: 0, host: "127.0.0.1", backlog: 8192 }), "listening");
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    replies,
    stop: () => server.close().closeAllConnections(),
  };
}
