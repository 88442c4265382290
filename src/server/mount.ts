// The API inside another app, which says who the user is.
import type { IncomingMessage, ServerResponse } from "node:http";
import type { MountOptions } from "../core/api/agent.ts";
import { AgentfoldError, messageOf } from "../core/errors/error.ts";
import { invalidRequest, notFound } from "../core/errors/refusals.ts";
import type { Engine } from "../engine/engine.ts";
import { appCaller, type Caller } from "../runtime/access/rules.ts";
import { mayBeForged } from "./cross-site.ts";
import { errorReply } from "./error-reply.ts";
import type { HttpRequest, Reply } from "./exchange.ts";
import { fromFetchRequest, toFetchResponse } from "./fetch-exchange.ts";
import { unauthorized } from "./gate.ts";
import { createHandler } from "./handler.ts";
import { chunksOf, sendReply, toRequest } from "./node-server.ts";
import { checkBodySize } from "./request-body.ts";

interface MountedRequest extends HttpRequest {
  authenticate(): ReturnType<MountOptions<[]>["authenticate"]>;
}

type Answer = (request: MountedRequest) => Promise<Reply>;

/** What Express adds to Node's request. */
interface ExpressRequest extends IncomingMessage {
  originalUrl?: string;
  baseUrl?: string;
  body?: unknown;
}

/** One for each agent, so that rate limits hold even in an app that asks for a handler with every request. */
const mounted = new WeakMap<Engine, Answer>();

function mount(engine: Engine): Answer {
  if (!mounted.has(engine)) mounted.set(engine, answerer(engine));
  return mounted.get(engine) as Answer;
}

function answerer(engine: Engine): Answer {
  const { settings, log } = engine.host;
  async function identify(request: MountedRequest): Promise<Caller> {
    if (mayBeForged(request, settings.cors)) {
      throw new AgentfoldError("forbidden", "The request comes from another site. List it under cors in Agent.yaml.");
    }
    const user = await request.authenticate();
    if (!user) throw unauthorized("Sign in first.");
    try {
      return appCaller(user);
    } catch (error) {
      // The app's mistake, not the client's.
      throw new TypeError(`authenticate() returned no usable user: ${messageOf(error)}`);
    }
  }
  const handler = createHandler(engine, { localCaller: async () => undefined, identify });

  return async (request) => {
    const { url, basePath } = request;
    const rest = url.slice(basePath.length);
    if (!url.startsWith(basePath) || /^[^/?]/.test(rest)) {
      return errorReply(notFound(`route. The agent's lie under its basePath, ${basePath}`), log);
    }
    const reply = await handler({ ...request, isMounted: true, url: rest.startsWith("/") ? rest : `/${rest}` });
    // A listed site's pages need their cookies let through.
    if (reply.headers?.["access-control-allow-origin"]) reply.headers["access-control-allow-credentials"] = "true";
    return reply;
  };
}

export function fetchHandler<Context>(
  engine: Engine,
  { basePath = "", authenticate }: MountOptions<[Request, Context]>,
): (request: Request, context: Context) => Promise<Response> {
  const answer = mount(engine);
  return async (original, context) => {
    const request = { ...fromFetchRequest(original), basePath, authenticate: () => authenticate(original, context) };
    return toFetchResponse(await answer(request), request);
  };
}

function exact(_key: string, value: unknown): unknown {
  if (!Number.isInteger(value) || Number.isSafeInteger(value)) return value;
  throw invalidRequest("The body holds a number that is too long to be exact: send it as a string.");
}

/** Gives back a body that a parser, such as `express.json()`, has already taken from the request. */
function restoreBody({ body, headers }: ExpressRequest, limit: number, mayRound = false): Uint8Array {
  const isRaw = typeof body === "string" || body instanceof Uint8Array;
  if (!isRaw && (body === undefined || !headers["content-type"]?.includes("json"))) {
    throw invalidRequest("The app has already read the body. Send JSON, or mount the agent before its body parsers.");
  }
  const bytes = Buffer.from(isRaw ? body : JSON.stringify(body, mayRound ? undefined : exact));
  checkBodySize(bytes.length, limit);
  return bytes;
}

export function nodeHandler(
  engine: Engine,
  { basePath, authenticate }: MountOptions<[IncomingMessage]>,
): (incoming: ExpressRequest, outgoing: ServerResponse) => Promise<void> {
  const answer = mount(engine);
  return (incoming, outgoing) => {
    const request = toRequest(incoming, outgoing);
    const reply = answer({
      ...request,
      url: incoming.originalUrl ?? request.url,
      basePath: basePath ?? incoming.baseUrl ?? "",
      body: async (limit, mayRound, makeRoom) =>
        incoming.readableEnded ? restoreBody(incoming, limit, mayRound) : request.body(limit, mayRound, makeRoom),
      // The app may be listening to the chunks too, so they are not freed.
      chunks: () => (incoming.readableEnded ? [restoreBody(incoming, Infinity)] : chunksOf(incoming)),
      authenticate: () => authenticate(incoming),
    });
    return sendReply(reply, outgoing, engine.host.log);
  };
}
