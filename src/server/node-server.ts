import type { IncomingMessage, Server, ServerResponse } from "node:http";
import { AgentfoldError } from "../core/errors.ts";
import type { Log } from "../core/run.ts";
import type { EventBody, Handler, HttpRequest, Reply } from "./exchange.ts";

const HEARTBEAT_MS = 15_000;
// Longer than a load balancer's usual minute, so that it is never the server that hangs up first.
const KEEP_ALIVE_MS = 75_000;
const BACKLOG = 8192;
const ALWAYS = { "cache-control": "no-store", "x-content-type-options": "nosniff" };
const EVENT_HEADERS = { ...ALWAYS, "content-type": "text/event-stream", "x-accel-buffering": "no" };

function readBody(incoming: IncomingMessage, limit: number): Promise<Uint8Array> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let size = 0;
    const refuse = (): void => {
      chunks.length = 0;
      reject(new AgentfoldError("too-large", `The body is larger than ${limit} bytes (limits.requestBytes).`));
    };
    if (Number(incoming.headers["content-length"]) > limit) return refuse();
    incoming.on("data", (chunk: Buffer) => {
      const wasWithinLimit = size <= limit;
      size += chunk.length;
      if (size <= limit) chunks.push(chunk);
      else if (wasWithinLimit) refuse();
    });
    incoming.on("end", () => resolve(chunks.length === 1 ? (chunks[0] as Buffer) : Buffer.concat(chunks)));
    incoming.on("error", () => reject(new AgentfoldError("invalid-request", "The body broke off.")));
  });
}

const toRequest = (incoming: IncomingMessage, outgoing: ServerResponse): HttpRequest => ({
  method: incoming.method ?? "GET",
  url: incoming.url ?? "/",
  header: (name) => incoming.headers[name]?.toString(),
  body: (limit) => readBody(incoming, limit),
  onLeave: (listener) => (outgoing.destroyed ? listener() : outgoing.on("close", listener)),
});

function drained(outgoing: ServerResponse): Promise<void> {
  return new Promise((resolve) => {
    const done = (): void => {
      outgoing.off("drain", done).off("close", done);
      resolve();
    };
    outgoing.on("drain", done).on("close", done);
  });
}

/** Asks for more only when the socket has room, so a slow reader costs no memory. */
async function sendEvents({ stream, show, isPrompt }: EventBody, outgoing: ServerResponse): Promise<void> {
  outgoing.on("close", stream.close);
  if (!isPrompt) outgoing.flushHeaders();
  try {
    while (!outgoing.destroyed && outgoing.req.method !== "HEAD") {
      const events = await stream.next();
      if (!events) break;
      let text = "";
      for (const event of show(events)) text += `id: ${event.id}\ndata: ${JSON.stringify(event)}\n\n`;
      if (stream.isFinished()) return void outgoing.end(text);
      if (text && !outgoing.write(text) && !outgoing.destroyed) await drained(outgoing);
    }
    outgoing.end();
  } catch {
    // The stream has no last event, so the client rejoins and is then told the cause.
    outgoing.end();
  } finally {
    stream.close();
  }
}

export function createServer(handler: Handler, log: Log): Server {
  const streams = new Set<ServerResponse>();
  const heartbeat = setInterval(() => {
    for (const outgoing of streams) if (!outgoing.writableNeedDrain && !outgoing.writableEnded) outgoing.write(":\n\n");
  }, HEARTBEAT_MS).unref();

  async function send({ status = 200, headers, json, bytes, events }: Reply, outgoing: ServerResponse): Promise<void> {
    if (events) {
      streams.add(outgoing.writeHead(status, { ...EVENT_HEADERS, ...headers }));
      await sendEvents(events, outgoing);
      streams.delete(outgoing);
      return;
    }
    const body = json === undefined ? bytes : JSON.stringify(json);
    const described = body !== undefined && {
      "content-type": "application/json",
      "content-length": Buffer.byteLength(body),
    };
    outgoing.writeHead(status, { ...ALWAYS, ...described, ...headers }).end(body);
  }

  const server = process
    .getBuiltinModule("node:http")
    .createServer({ keepAliveTimeout: KEEP_ALIVE_MS }, (incoming, outgoing) => {
      handler(toRequest(incoming, outgoing))
        .then((reply) => send(reply, outgoing))
        .catch((error: unknown) => {
          log.error("A reply could not be sent.", { error });
          outgoing.destroy();
        });
    });
  return server.on("close", () => clearInterval(heartbeat));
}

export function listen(server: Server, port: number, host: string): Promise<void> {
  return new Promise((resolve, reject) => {
    server.once("error", ({ code, message }: NodeJS.ErrnoException) => {
      const cause = code === "EADDRINUSE" ? `Port ${port} is in use` : `Cannot listen on ${host}:${port} (${message})`;
      reject(new AgentfoldError("cannot-listen", `${cause}. Choose another with --port or PORT, or --host or HOST.`));
    });
    server.listen({ port, host, backlog: BACKLOG }, resolve);
  });
}
