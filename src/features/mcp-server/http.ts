import { randomUUID } from "node:crypto";
import type { McpServerConfig } from "../../core/config/feature-config.ts";
import { notFound } from "../../core/errors/refusals.ts";
import type { Engine } from "../../engine/engine.ts";
import type { Caller } from "../../runtime/access/rules.ts";
import type { HttpRequest, Reply } from "../../server/exchange.ts";
import { rateLimiter } from "../../server/rate-limit.ts";
import type { Behaviour } from "../../server/route.ts";
import { batchRefusal, receiveBatch } from "./batch.ts";
import { checkHeaders } from "./http-headers.ts";
import { CODES, type Decoded, decodeInPieces, encode, failure, type Message, RpcError } from "./json-rpc.ts";
import { type Client, OpenCalls } from "./open-calls.ts";
import { Outbox } from "./outbox.ts";
import { claimedRevision } from "./revisions.ts";
import { McpServer } from "./server.ts";

/** After this long a reply becomes a stream, whose heartbeats keep proxies from hanging up. */
const QUIET_MS = 5000;
/** A session id says by its ending whether the client shows forms, so the server keeps nothing for a session. */
const SHOWS_FORMS = ".forms";

const asJson = (said: Message | Message[], status = 200): Reply => ({ status, bytes: encode(said) });

const isRequest = ({ method, id }: Message): boolean => method !== undefined && id !== undefined;

interface Exchange<Said> {
  receive(client: Client): Promise<Said | undefined>;
  /** A request that is cancelled gets a stream that ends with no response. */
  hasRequest: boolean;
  toReply(said: Said, client: Client): Reply;
}

const ofMessage = (server: McpServer, message: Message): Exchange<Message> => ({
  receive: (client) => server.receive(message, client),
  hasRequest: isRequest(message),
  toReply(response, { showsForms }) {
    const isUnknown = response.error?.code === CODES.unknownMethod && claimedRevision(message) !== undefined;
    const reply = asJson(response, isUnknown ? 404 : 200);
    if (message.method !== "initialize" || response.error) return reply;
    return { ...reply, headers: { "mcp-session-id": randomUUID() + (showsForms ? SHOWS_FORMS : "") } };
  },
});

const ofBatch = (server: McpServer, batch: Decoded[]): Exchange<Message[]> => ({
  receive: (client) => receiveBatch(server, batch, client),
  hasRequest: batch.some((part) => "message" in part && isRequest(part.message)),
  toReply: (responses) => asJson(responses),
});

/** Plain JSON, unless something has to be said before the response. */
function carryOut<Said extends Message | Message[]>(
  exchange: Exchange<Said>,
  request: HttpRequest,
  caller: Caller,
): Promise<Reply> {
  const session = request.header("mcp-session-id");
  const takesStream = /text\/event-stream|\*\/\*/.test(request.header("accept") ?? "*/*");
  const outbox = new Outbox();
  return new Promise((resolve) => {
    let isStream = false;
    const stream = (): void => {
      isStream = takesStream;
      if (isStream) resolve({ events: outbox });
    };
    const timer = setTimeout(stream, QUIET_MS);
    // The calls of a batch share one listener.
    let left: Promise<void> | undefined;
    const client: Client = {
      caller,
      // Without a session, two clients of one user may use the same request id, so neither can cancel by it.
      session: session ?? randomUUID(),
      showsForms: takesStream && !!session?.endsWith(SHOWS_FORMS),
      isBehind: outbox.isBehind,
      onLeave: (listener) => void (left ??= new Promise((leave) => request.onLeave(leave))).then(listener),
      send(said) {
        stream();
        if (isStream) outbox.add(said);
      },
    };
    exchange.receive(client).then((said) => {
      clearTimeout(timer);
      if (said && isStream) for (const response of [said].flat()) outbox.add(response as Message);
      outbox.close();
      if (isStream) return;
      if (said) resolve(exchange.toReply(said, client));
      else resolve(exchange.hasRequest ? { events: outbox } : { status: 202 });
    });
  });
}

/** Streamable HTTP for each of the project's servers. */
export class McpEndpoints implements Behaviour {
  readonly replies = { 200: ["application/json", "text/event-stream"], 202: [] };
  readonly errorSchema = "JsonRpcError";
  readonly #configs: McpServerConfig[];
  readonly #appFolder: string;
  readonly #servers = new Map<McpServerConfig, Promise<McpServer>>();
  #calls: OpenCalls | undefined;
  #throttle: ((caller: Caller) => void) | undefined;
  #graceMs = 0;

  constructor(configs: McpServerConfig[], appFolder: string) {
    this.#configs = configs;
    this.#appFolder = appFolder;
  }

  readonly errorBody: Behaviour["errorBody"] = ({ code, message }) => ({
    jsonrpc: "2.0",
    ...failure(null, new RpcError(CODES.refused, message, { code })),
  });

  readonly handle: Behaviour["handle"] = async ({ engine, caller, request, id, room }) => {
    const server = await this.#server(id, engine);
    const { requestBytes, nesting } = engine.host.limits;
    if (!/^application\/json\s*(;|$)/i.test(request.header("content-type") ?? ""))
      return asJson(failure(null, new RpcError(CODES.refused, 'Send "Content-Type: application/json".')), 415);
    const decoded = await decodeInPieces(await request.body(requestBytes), nesting);
    room.keepBody();
    if ("refusal" in decoded) return asJson(decoded.refusal, 400);
    if ("batch" in decoded) {
      const refusal = batchRefusal(request.header("mcp-protocol-version"));
      if (refusal) return asJson(refusal, 400);
      // The request has counted as one. A batch must not multiply the allowance.
      this.#throttle ??= rateLimiter(engine.host.limits);
      for (let more = decoded.batch.length - 1; more > 0; more--) this.#throttle(caller);
      return carryOut(ofBatch(server, decoded.batch), request, caller);
    }
    try {
      checkHeaders(request, decoded.message);
    } catch (error) {
      return asJson(failure(decoded.message.id, error as RpcError), 400);
    }
    return carryOut(ofMessage(server, decoded.message), request, caller);
  };

  async close(): Promise<void> {
    await this.#calls?.close(this.#graceMs);
  }

  #server(name: string, engine: Engine): Promise<McpServer> {
    const { host } = engine;
    const config = this.#configs.find((each) => each.name === name.toLowerCase());
    if (!config) throw notFound("MCP server");
    this.#calls ??= new OpenCalls(host.limits, host.store);
    this.#graceMs = host.limits.shutdownGrace;
    const server =
      this.#servers.get(config) ??
      McpServer.open(config, {
        host: { ...host, dataFolder: engine.dataFolder },
        engine,
        calls: this.#calls,
        appFolder: this.#appFolder,
      });
    this.#servers.set(config, server);
    return server;
  }
}
