import { TrieRouter } from "hono/router/trie-router";
import { AgentfoldError } from "../core/errors/error.ts";
import { invalidRequest, notFound } from "../core/errors/refusals.ts";
import { readJsonBytes } from "../core/json/json-bytes.ts";
import type { Engine } from "../engine/engine.ts";
import { viewFor } from "../engine/guest-view.ts";
import type { Caller } from "../runtime/access/rules.ts";
import { errorReply } from "./error-reply.ts";
import type { Handler, HttpRequest, Reply } from "./exchange.ts";
import { bearerOf, type Gate } from "./gate.ts";
import { inPiecesIfLong } from "./long-reply.ts";
import { rateLimiter } from "./rate-limit.ts";
import { RequestRoom } from "./request-room.ts";
import {
  type Behaviour,
  behaviourOf,
  NO_FIELDS,
  type Route,
  type RouteInput,
  servingFeaturesOf,
  validate,
} from "./route.ts";
import { routesOf } from "./routes.ts";

type Match = [Route, params: Record<string, string>];

const preflight = (request: HttpRequest): Reply => ({
  status: 204,
  headers: {
    "access-control-allow-methods": "GET, POST, PUT, PATCH, DELETE",
    // Each protocol's client sends headers of its own, and the origin is trusted.
    "access-control-allow-headers":
      request.header("access-control-request-headers") ?? "authorization, content-type, idempotency-key, last-event-id",
    "access-control-max-age": "600",
  },
});

function decodePath(path: string): string {
  try {
    return decodeURIComponent(path);
  } catch {
    throw invalidRequest("The path is not valid UTF-8.");
  }
}

/** A cookie or a site's token can change under a page that still shows the last user. */
function checkOwner(request: HttpRequest, { owner }: Caller): void {
  const expected = request.header("agentfold-owner");
  if (expected !== undefined && expected !== owner && expected !== encodeURIComponent(owner))
    throw new AgentfoldError("user-changed", "Someone else is signed in now, so nothing was done.");
}

/** A function of its own, because one that waits keeps all that it has ever held. */
async function readBodyInto(
  input: RouteInput<unknown, unknown>,
  request: HttpRequest,
  { body: schema, mayRound, screen }: Behaviour,
): Promise<void> {
  if (!schema) return;
  const { requestBytes, nesting } = input.engine.host.limits;
  const { value, problem } = await readJsonBytes(await request.body(requestBytes, mayRound), nesting, mayRound);
  if (problem) throw invalidRequest(`The body ${problem}.`);
  screen?.(value);
  input.body = validate(schema, value === undefined ? {} : value);
}

/** The whole API, from request to reply. It never rejects. */
export function createHandler(engine: Engine, gate: Pick<Gate, "localCaller" | "identify">, isWorker = false): Handler {
  const { host } = engine;
  const features = servingFeaturesOf(engine);
  const entrances = features.flatMap((feature) => feature.entrances ?? []);
  const signInOf = features.find((feature) => feature.signInOf)?.signInOf;
  const throttle = rateLimiter(host.limits);
  const router = new TrieRouter<Route>();
  for (const route of routesOf(engine)) if (!isWorker || route.isForOperators) router.add("ALL", route.path, route);

  function answer(request: HttpRequest): Promise<Reply> {
    const [path = "", ...search] = request.url.split("?");
    const method = request.method === "HEAD" ? "GET" : request.method;
    const matches = router.match("GET", path)[0] as Match[];
    const match = matches.find(([candidate]) => candidate.method === method);
    const work = (): Promise<Reply> => respond(request, search, matches, match);
    if (!match || match[0].isForOperators) return work();
    return host.telemetry.request({ method, path: match[0].path, header: (name) => request.header(name) }, work);
  }

  async function respond(request: HttpRequest, search: string[], matches: Match[], match?: Match): Promise<Reply> {
    let behaviour: Behaviour | undefined;
    let room: RequestRoom | undefined;
    try {
      const [route, params] = match ?? [];
      behaviour = route && (await behaviourOf(route));
      const local = route?.isSigned
        ? undefined
        : await gate.localCaller(request, route?.isPublic && route.isForOperators);
      const key = route?.isPublic || !entrances.length ? undefined : bearerOf(request);
      const entrance = key ? await entrances.find(({ prefix }) => key.startsWith(prefix))?.load() : undefined;
      const known = entrance?.identify(host, key as string, route) ?? local;
      const caller: Caller | undefined = route?.isPublic
        ? undefined
        : (known ?? (await gate.identify(request, signInOf)));
      if (caller) {
        throttle(caller);
        checkOwner(request, caller);
      }
      if (!behaviour) return refuseRoute(matches.map(([other]) => other.method));
      const fields = search.length ? Object.fromEntries(new URLSearchParams(search.join("?"))) : undefined;
      const querySchema = behaviour.query ?? (caller && fields && NO_FIELDS);
      room = new RequestRoom(request, caller?.owner);
      const input = {
        engine,
        caller,
        request: room.request,
        room,
        identify: async () => local ?? gate.identify(request, signInOf),
        view: caller && viewFor(host, caller),
        id: decodePath(params?.id ?? ""),
        query: querySchema ? validate(querySchema, fields ?? {}) : {},
      } as RouteInput<unknown, unknown>;
      await readBodyInto(input, entrance?.withLimits(input.request) ?? input.request, behaviour);
      if (entrance && route) await entrance.admit(host, route, input);
      const reply = await behaviour.handle(input);
      input.body = undefined;
      room.release("body");
      return room.releaseAfter(await inPiecesIfLong(typeof reply === "function" ? await reply() : reply));
    } catch (error) {
      room?.release("body", "reply");
      return errorReply(error, host.log, behaviour?.errorBody);
    }
  }

  function refuseRoute(methods: string[]): Reply {
    if (!methods.length) throw notFound("route. /openapi.json lists them");
    const allow = [...new Set(methods)].join(", ");
    return {
      ...errorReply(new AgentfoldError("method-not-allowed", `This route takes ${allow}.`), host.log),
      headers: { allow },
    };
  }

  return async (request) => {
    const origin = request.header("origin");
    const isListedOrigin = origin !== undefined && !!host.settings.cors?.includes(origin);
    const reply = request.method === "OPTIONS" && isListedOrigin ? preflight(request) : await answer(request);
    if (!isListedOrigin) return reply;
    const cors = {
      "access-control-allow-origin": origin,
      "access-control-expose-headers": "x-run-id, x-should-retry, retry-after, content-disposition, mcp-session-id",
      vary: "origin",
    };
    return { ...reply, headers: { ...reply.headers, ...cors } };
  };
}
