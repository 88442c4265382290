// Takes a `fetch` request in, and gives a reply out as a `fetch` response.
import {
  encodeReply,
  HEARTBEAT,
  type HttpRequest,
  type MakeRoom,
  onHeartbeat,
  type Pieces,
  type Reply,
} from "./exchange.ts";
import { bodyBrokeOff, RequestBody } from "./request-body.ts";

async function* chunksOf({ body }: Request): AsyncGenerator<Uint8Array> {
  try {
    // Cancelling would make some servers drop the connection before they have sent the refusal.
    yield* body?.values({ preventCancel: true }) ?? [];
  } catch {
    throw bodyBrokeOff();
  }
}

async function readBody(request: Request, limit: number, makeRoom?: MakeRoom): Promise<Uint8Array> {
  const whole = new RequestBody(limit, request.headers.get("content-length"), makeRoom);
  for await (const chunk of chunksOf(request)) await whole.add(chunk);
  return whole.take();
}

export function fromFetchRequest(request: Request): HttpRequest {
  const { pathname, search, host } = new URL(request.url);
  return {
    method: request.method,
    url: pathname + search,
    basePath: "",
    header: (name) => request.headers.get(name) ?? (name === "host" ? host : undefined),
    headerNames: () => [...request.headers.keys()],
    body: (limit, _mayRound, makeRoom) => readBody(request, limit, makeRoom),
    chunks: () => chunksOf(request),
    // The closure keeps the request alive. Its signal stops following the server's once it is collected.
    onLeave: (listener) => (request.signal.aborted ? listener() : request.signal.addEventListener("abort", listener)),
  };
}

function toReadable(pieces: Pieces, isOfEvents: boolean): ReadableStream<Uint8Array> {
  let stopBeating: (() => void) | undefined;
  let isCancelled = false;
  const close = (): void => {
    stopBeating?.();
    pieces.close();
  };
  const fail = (error: unknown): undefined => {
    // Events then have no last one, so the client rejoins and is told the cause.
    if (isOfEvents) return;
    close();
    throw error;
  };
  return new ReadableStream({
    start(controller) {
      if (!isOfEvents) return;
      const beat = (): unknown => controller.desiredSize === 1 && controller.enqueue(Buffer.from(HEARTBEAT));
      // Some servers send no headers before the first bytes.
      if (!pieces.isPrompt) beat();
      stopBeating = onHeartbeat(beat);
    },
    async pull(controller) {
      let piece: string | Uint8Array | undefined;
      do piece = await pieces.next().catch(fail);
      while (piece?.length === 0);
      if (isCancelled) return;
      if (piece) controller.enqueue(typeof piece === "string" ? Buffer.from(piece) : piece);
      if (piece && !pieces.isFinished()) return;
      close();
      controller.close();
    },
    cancel() {
      isCancelled = true;
      close();
    },
  });
}

export function toFetchResponse(reply: Reply, request: HttpRequest): Response {
  const { headers, body } = encodeReply(reply);
  const init = { status: reply.status, headers };
  const pieces = reply.events ?? reply.stream;
  if (request.method === "HEAD") {
    pieces?.close();
    return new Response(null, init);
  }
  if (!pieces) return new Response(body, init);
  request.onLeave(pieces.close);
  return new Response(toReadable(pieces, !!reply.events), init);
}
