import type { IncomingMessage, Server, ServerResponse } from "node:http";
import { AgentfoldError } from "../core/errors.ts";
import type { Log } from "../core/run.ts";
import {
  bodyBrokeOff,
  bodyTooLarge,
  encodeReply,
  type Handler,
  HEARTBEAT,
  HEARTBEAT_MS,
  type HttpRequest,
  type Pieces,
  type Reply,
} from "./exchange.ts";

// Longer than a load balancer's usual minute, so that it is never the server that hangs up first.
export const KEEP_ALIVE_MS = 75_000;
const BACKLOG = 8192;

function readBody(incoming: IncomingMessage, limit: number): Promise<Uint8Array> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let size = 0;
    const refuse = (): void => {
      chunks.length = 0;
      reject(bodyTooLarge(limit));
    };
    if (Number(incoming.headers["content-length"]) > limit) return refuse();
    incoming.on("data", (chunk: Buffer) => {
      const wasWithinLimit = size <= limit;
      size += chunk.length;
      if (size <= limit) chunks.push(chunk);
      else if (wasWithinLimit) refuse();
    });
    incoming.on("end", () => resolve(chunks.length === 1 ? (chunks[0] as Buffer) : Buffer.concat(chunks)));
    incoming.on("error", () => reject(bodyBrokeOff()));
  });
}

export const toRequest = (incoming: IncomingMessage, outgoing: ServerResponse): HttpRequest => ({
  method: incoming.method ?? "GET",
  url: incoming.url ?? "/",
  basePath: "",
  peer: () => incoming.socket.remoteAddress,
  header: (name) => incoming.headers[name]?.toString(),
  headerNames: () => Object.keys(incoming.headers),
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
async function sendPieces(stream: Pieces, outgoing: ServerResponse): Promise<void> {
  outgoing.on("close", stream.close);
  if (!stream.isPrompt) outgoing.flushHeaders();
  try {
    while (!outgoing.destroyed && outgoing.req.method !== "HEAD") {
      const piece = await stream.next();
      if (piece === undefined) break;
      if (stream.isFinished()) return void outgoing.end(piece);
      if (piece.length && !outgoing.write(piece) && !outgoing.destroyed) await drained(outgoing);
    }
    outgoing.end();
  } catch {
    // The stream has no last event, so the client rejoins and is then told the cause.
    outgoing.end();
  } finally {
    stream.close();
  }
}

/** Makes a function that sends a reply, and never rejects. */
export function replySender(log: Log): (reply: Promise<Reply>, outgoing: ServerResponse) => Promise<void> {
  const streams = new Set<ServerResponse>();
  // One timer serves all streams, and ends at the first beat that finds none.
  let heartbeat: NodeJS.Timeout | undefined;
  const beat = (): void => {
    for (const outgoing of streams)
      if (!outgoing.writableNeedDrain && !outgoing.writableEnded) outgoing.write(HEARTBEAT);
    heartbeat = streams.size ? heartbeat?.refresh() : undefined;
  };

  async function send(reply: Reply, outgoing: ServerResponse): Promise<void> {
    const { headers, body } = encodeReply(reply);
    const pieces = reply.events ?? reply.stream;
    outgoing.writeHead(reply.status ?? 200, headers);
    if (!pieces) return void outgoing.end(body);
    if (reply.events) {
      streams.add(outgoing);
      heartbeat ??= setTimeout(beat, HEARTBEAT_MS).unref();
    }
    await sendPieces(pieces, outgoing);
    streams.delete(outgoing);
  }

  return (coming, outgoing) =>
    coming
      .then((reply) => send(reply, outgoing))
      .catch((error: unknown) => {
        log.error("A reply could not be sent.", { error });
        outgoing.destroy();
      });
}

export function createServer(handler: Handler, log: Log): Server {
  const send = replySender(log);
  return process
    .getBuiltinModule("node:http")
    .createServer({ keepAliveTimeout: KEEP_ALIVE_MS }, (incoming, outgoing) => {
      void send(handler(toRequest(incoming, outgoing)), outgoing);
    });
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
