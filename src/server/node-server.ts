import type { IncomingMessage, Server, ServerResponse } from "node:http";
import type { Log } from "../core/api/run.ts";
import { AgentfoldError } from "../core/errors/error.ts";
import {
  encodeReply,
  type Handler,
  HEARTBEAT,
  type HttpRequest,
  type MakeRoom,
  onHeartbeat,
  type Pieces,
  type Reply,
} from "./exchange.ts";
import { bodyBrokeOff, RequestBody } from "./request-body.ts";

// Longer than a load balancer's usual minute, so that it is never the server that hangs up first.
const KEEP_ALIVE_MS = 75_000;
const BACKLOG = 8192;
// Node's own five minutes for a request are too few for a large upload. They still hold for a body that takes up memory.
export const SERVER_OPTIONS = { keepAliveTimeout: KEEP_ALIVE_MS, requestTimeout: 2 * 60 * 60_000 };
const LARGE_BODY_MS = 5 * 60_000;

function readBody(incoming: IncomingMessage, limit: number, makeRoom?: MakeRoom): Promise<Uint8Array> {
  const body = new RequestBody(limit, incoming.headers["content-length"], makeRoom);
  let timer: NodeJS.Timeout | undefined;
  // The listeners last as long as the reply, so they must not lead to the bytes.
  const arrival = new Promise<void>((resolve, reject) => {
    let room: Promise<void> | undefined;
    function refuse(error: unknown): void {
      // The rest flows on unheard, so that the client gets to read the refusal.
      incoming.off("data", add).resume();
      reject(error);
    }
    function add(chunk: Buffer): void {
      try {
        const waiting = body.add(chunk);
        if (!waiting) return;
        incoming.pause();
        timer = setTimeout(() => incoming.destroy(bodyBrokeOff()), LARGE_BODY_MS);
        room = waiting.then(() => void incoming.resume(), refuse);
      } catch (error) {
        refuse(error);
      }
    }
    incoming.on("data", add);
    incoming.on("end", () => resolve(room));
    incoming.on("error", () => reject(bodyBrokeOff()));
  });
  return arrival.finally(() => clearTimeout(timer)).then(() => body.take());
}

export async function* chunksOf(incoming: IncomingMessage): AsyncGenerator<Uint8Array> {
  try {
    yield* incoming.iterator({ destroyOnReturn: false });
  } catch {
    throw bodyBrokeOff();
  } finally {
    incoming.resume();
  }
}

/** Frees each chunk once it has been used. The collector would let over 30 MiB of them pile up first. */
async function* freeing(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
  // What is transferred to a closed port is discarded.
  const { port1: nowhere } = new MessageChannel();
  nowhere.close();
  for await (const chunk of chunks) {
    yield chunk;
    if (chunk.length === chunk.buffer.byteLength) nowhere.postMessage(null, [chunk.buffer as ArrayBuffer]);
  }
}

export const toRequest = (incoming: IncomingMessage, outgoing: ServerResponse): HttpRequest => ({
  method: incoming.method ?? "GET",
  url: incoming.url ?? "/",
  basePath: "",
  peer: () => incoming.socket.remoteAddress,
  header: (name) => incoming.headers[name]?.toString(),
  headerNames: () => Object.keys(incoming.headers),
  body: async (limit, _mayRound, makeRoom) => readBody(incoming, limit, makeRoom),
  chunks: () => freeing(chunksOf(incoming)),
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
async function sendPieces(stream: Pieces, outgoing: ServerResponse, isOfEvents: boolean): Promise<void> {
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
  } catch (error) {
    if (!isOfEvents) throw error;
    // The stream has no last event, so the client rejoins and is then told the cause.
    outgoing.end();
  } finally {
    stream.close();
  }
}

/** Never rejects. */
export async function sendReply(coming: Promise<Reply>, outgoing: ServerResponse, log: Log): Promise<void> {
  let stopBeating: (() => void) | undefined;
  try {
    const reply = await coming;
    const { headers, body } = encodeReply(reply);
    const pieces = reply.events ?? reply.stream;
    outgoing.writeHead(reply.status ?? 200, headers);
    if (!pieces) return void outgoing.end(body);
    if (reply.events)
      stopBeating = onHeartbeat(
        () => outgoing.writableNeedDrain || outgoing.writableEnded || outgoing.write(HEARTBEAT),
      );
    await sendPieces(pieces, outgoing, !!reply.events);
  } catch (error) {
    log.error("A reply could not be sent.", { error });
    outgoing.destroy();
  } finally {
    stopBeating?.();
  }
}

export function createServer(handler: Handler, log: Log): Server {
  return process.getBuiltinModule("node:http").createServer(SERVER_OPTIONS, (incoming, outgoing) => {
    void sendReply(handler(toRequest(incoming, outgoing)), outgoing, log);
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
