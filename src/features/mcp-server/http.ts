import { randomUUID } from "node:crypto";
import type { McpServerConfig } from "../../core/feature-config.ts";
import type { Caller } from "../../runtime/access.ts";
import type { Engine } from "../../runtime/engine.ts";
import { notFound } from "../../runtime/events/run-watch.ts";
import type { HttpRequest, Reply } from "../../server/exchange.ts";
import type { Behaviour } from "../../server/route.ts";
import { checkHeaders } from "./http-headers.ts";
import { CODES, decode, encode, failure, type Message, RpcError } from "./json-rpc.ts";
import { type Client, OpenCalls } from "./open-calls.ts";
import { Outbox } from "./outbox.ts";
import { claimedRevision } from "./revisions.ts";
import { McpServer } from "./server.ts";

/** After this long a reply becomes a stream, whose heartbeats keep proxies from hanging up. */
const QUIET_MS = 5000;
/** A session id says by its ending whether the client shows forms, so the server keeps nothing for a session. */
const SHOWS_FORMS = ".forms";

const asJson = (message: Message, status = 200): Reply => ({ status, bytes: encode(message) });

/** Plain JSON, unless something has to be said before the response. */
function exchange(server: McpServer, message: Message, request: HttpRequest, caller: Caller): Promise<Reply> {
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
    const client: Client = {
      caller,
      // Without a session, two clients of one user may use the same request id, so neither can cancel by it.
      session: session ?? randomUUID(),
      showsForms: takesStream && !!session?.endsWith(SHOWS_FORMS),
      isBehind: outbox.isBehind,
      onLeave: (listener) => request.onLeave(listener),
      send(said) {
        stream();
        if (isStream) outbox.add(said);
      },
    };
    server.receive(message, client).then((response) => {
      clearTimeout(timer);
      if (response && isStream) outbox.add(response);
      outbox.close();
      if (isStream) return;
      if (!response) return resolve(message.method && message.id !== undefined ? { events: outbox } : { status: 202 });
      const isUnknown = response.error?.code === CODES.unknownMethod && claimedRevision(message) !== undefined;
      const isGreeted = message.method === "initialize" && !response.error;
      const headers = isGreeted ? { "mcp-session-id": randomUUID() + (client.showsForms ? SHOWS_FORMS : "") } : {};
      resolve({ ...asJson(response, isUnknown ? 404 : 200), headers } as Reply);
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
  #graceMs = 0;

  constructor(configs: McpServerConfig[], appFolder: string) {
    this.#configs = configs;
    this.#appFolder = appFolder;
  }

  readonly errorBody: Behaviour["errorBody"] = ({ code, message }) => ({
    jsonrpc: "2.0",
    ...failure(null, new RpcError(CODES.refused, message, { code })),
  });

  readonly handle: Behaviour["handle"] = async ({ engine, caller, request, id }) => {
    const server = await this.#server(id, engine);
    const { requestBytes, nesting } = engine.host.limits;
    if (!/^application\/json\s*(;|$)/i.test(request.header("content-type") ?? ""))
      return asJson(failure(null, new RpcError(CODES.refused, 'Send "Content-Type: application/json".')), 415);
    const decoded = decode(await request.body(requestBytes), nesting);
    if ("refusal" in decoded) return asJson(decoded.refusal, 400);
    try {
      checkHeaders(request, decoded.message);
    } catch (error) {
      return asJson(failure(decoded.message.id, error as RpcError), 400);
    }
    return exchange(server, decoded.message, request, caller);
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
      McpServer.open(config, { host, engine, calls: this.#calls, appFolder: this.#appFolder });
    this.#servers.set(config, server);
    return server;
  }
}
