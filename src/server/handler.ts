import { TrieRouter } from "hono/router/trie-router";
import { AgentfoldError } from "../core/errors.ts";
import type { Limits } from "../core/settings.ts";
import type { Caller } from "../runtime/access.ts";
import type { Engine } from "../runtime/engine.ts";
import { notFound } from "../runtime/events/run-watch.ts";
import { readJson } from "../runtime/exact-json.ts";
import { viewFor } from "../runtime/guest-view.ts";
import { invalidRequest } from "../runtime/runs.ts";
import { errorReply } from "./error-reply.ts";
import type { Handler, HttpRequest, Reply } from "./exchange.ts";
import type { Gate } from "./gate.ts";
import { rateLimiter } from "./rate-limit.ts";
import { NO_FIELDS, type Route, validate } from "./route.ts";
import { ROUTES } from "./routes.ts";

const PREFLIGHT = {
  "access-control-allow-methods": "GET, POST, PATCH, DELETE",
  "access-control-allow-headers": "authorization, content-type, idempotency-key, last-event-id",
  "access-control-max-age": "600",
};

const UTF8 = new TextDecoder("utf-8", { fatal: true });

function decoded(what: string, decode: () => string): string {
  try {
    return decode();
  } catch {
    throw invalidRequest(`${what} is not valid UTF-8.`);
  }
}

async function readBody(request: HttpRequest, { requestBytes, nesting }: Limits): Promise<unknown> {
  const bytes = await request.body(requestBytes);
  const { value, problem } = readJson(decoded("The body", () => UTF8.decode(bytes)) || "{}", nesting);
  if (problem) throw invalidRequest(`The body ${problem}.`);
  return value;
}

/** The whole API, from request to reply. It never rejects. */
export function createHandler(engine: Engine, gate: Gate): Handler {
  const { host } = engine;
  const throttle = rateLimiter(host.limits);
  const router = new TrieRouter<Route>();
  for (const route of ROUTES) router.add("ALL", route.path, route);

  async function answer(request: HttpRequest, isListedOrigin: boolean): Promise<Reply> {
    if (request.method === "OPTIONS" && isListedOrigin) return { status: 204, headers: PREFLIGHT };
    const local = (await gate.isOpen()) ? gate.checkLocal(request) : undefined;
    const [path = "", ...search] = request.url.split("?");
    const method = request.method === "HEAD" ? "GET" : request.method;
    const matches = router.match("GET", path)[0] as [Route, Record<string, string>][];
    const [route, params] = matches.find(([candidate]) => candidate.method === method) ?? [];
    if (route?.isPublic) return route.handle(undefined as never);

    const caller: Caller = local ?? (await gate.identify(request));
    throttle(caller);
    if (!route) {
      if (!matches.length) throw notFound("route. /openapi.json lists them");
      const allow = matches.map(([other]) => other.method).join(", ");
      return {
        ...errorReply(new AgentfoldError("method-not-allowed", `This route takes ${allow}.`), host.log),
        headers: { allow },
      };
    }
    const fields = search.length ? Object.fromEntries(new URLSearchParams(search.join("?"))) : undefined;
    return route.handle({
      engine,
      caller,
      request,
      view: viewFor(host, caller),
      id: decoded("The path", () => decodeURIComponent(params?.id ?? "")),
      query: fields ? validate(route.query ?? NO_FIELDS, fields) : {},
      body: route.body && validate(route.body, await readBody(request, host.limits)),
    });
  }

  return async (request) => {
    const origin = request.header("origin");
    const isListedOrigin = origin !== undefined && !!host.settings.cors?.includes(origin);
    const reply = await answer(request, isListedOrigin).catch((error: unknown) => errorReply(error, host.log));
    if (!isListedOrigin) return reply;
    const cors = {
      "access-control-allow-origin": origin,
      "access-control-expose-headers": "x-run-id, retry-after, content-disposition",
      vary: "origin",
    };
    return { ...reply, headers: { ...reply.headers, ...cors } };
  };
}
