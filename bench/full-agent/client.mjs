// Requests to the agent: any route with a token, a message through each chat protocol, a webhook and an MCP call.
import { createHmac } from "node:crypto";
import { once } from "node:events";
import { Agent, request } from "node:http";
import { buffer } from "node:stream/consumers";

export const ADMIN_TOKEN = "the-token-of-the-benchmarks-own-admin";
export const WEBHOOK_SECRET = "a secret for the benchmark";

// Idle connections are closed before the server would close them.
const agent = new Agent({ keepAlive: true, timeout: 2000 });

export function connect({ port }, token = ADMIN_TOKEN) {
  /** `route` is such as "GET /health". Gives the response unread, and throws if it is a refusal. */
  async function open(route, body, extraHeaders) {
    const [method, path] = route.split(" ");
    const isBytes = Buffer.isBuffer(body);
    const type = body && { "content-type": isBytes ? "application/octet-stream" : "application/json" };
    const headers = { authorization: `Bearer ${token}`, ...type, ...extraHeaders };
    const outgoing = request({ host: "127.0.0.1", port, method, path, headers, agent });
    // A later break is reported by the response as well.
    outgoing.on("error", () => {}).end(isBytes ? body : JSON.stringify(body));
    const [response] = await once(outgoing, "response");
    const { statusCode: status } = response;
    if (status < 300) return response;
    throw Object.assign(new Error(`${route} answered ${status}: ${await buffer(response)}`), { status });
  }

  /** Gives JSON as its value, and anything else as bytes. */
  async function call(...request) {
    const response = await open(...request);
    const bytes = await buffer(response);
    return response.headers["content-type"]?.startsWith("application/json") ? JSON.parse(bytes) : bytes;
  }

  return { open, call };
}

/** The JSON data of a response's server-sent events. */
export async function* eventsOf(response) {
  let partialLine = "";
  for await (const chunk of response.setEncoding("utf8")) {
    const lines = chunk.split("\n");
    lines[0] = partialLine + lines[0];
    partialLine = lines.pop();
    for (const line of lines) if (line.startsWith("data: {")) yield JSON.parse(line.slice("data: ".length));
  }
}

/** For each protocol, the arguments of `open` that stream an answer, and the text that an event adds. */
export const PROTOCOLS = {
  openai: {
    request: (sessionId, content) => [
      "POST /v1/chat/completions",
      { model: "desk", stream: true, messages: [{ role: "user", content }] },
      { "x-session-id": sessionId },
    ],
    textOf: ({ choices }) => choices?.[0]?.delta.content,
  },
  useChat: {
    request: (id, text) => [
      "POST /api/chat",
      { id, messages: [{ id: crypto.randomUUID(), role: "user", parts: [{ type: "text", text }] }] },
    ],
    textOf: ({ type, delta }) => type === "text-delta" && delta,
  },
  agUi: {
    request: (threadId, content) => [
      "POST /ag-ui",
      { threadId, runId: crypto.randomUUID(), messages: [{ id: crypto.randomUUID(), role: "user", content }] },
    ],
    textOf: ({ type, delta }) => type === "TEXT_MESSAGE_CONTENT" && delta,
  },
};

export function webhookRequest(id, message) {
  const time = Math.floor(Date.now() / 1000);
  const hmac = createHmac("sha256", WEBHOOK_SECRET).update(`${id}.${time}.${JSON.stringify(message)}`);
  const headers = { "webhook-id": id, "webhook-timestamp": time, "webhook-signature": `v1,${hmac.digest("base64")}` };
  return ["POST /gateways/orders", message, headers];
}

export const mcpRequest = (method, params) => [
  "POST /mcp/desk",
  { jsonrpc: "2.0", id: 1, method, params },
  { accept: "application/json, text/event-stream" },
];
