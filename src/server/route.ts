import * as z from "zod/mini";
import type { RunError } from "../core/api/run.ts";
import type { User } from "../core/api/user.ts";
import { invalidRequest } from "../core/errors/refusals.ts";
import { didYouMean } from "../core/errors/suggest.ts";
import { SHORT_JSON } from "../core/json/json-excess.ts";
import { sizeOf } from "../core/json/size-of.ts";
import type { Engine } from "../engine/engine.ts";
import type { Host } from "../engine/host.ts";
import type { View } from "../engine/member-view.ts";
import type { Feature } from "../loading/feature.ts";
import type { Caller } from "../runtime/access/rules.ts";
import type { HttpRequest, Reply } from "./exchange.ts";
import type { RequestRoom } from "./request-room.ts";

export type Schemas = Record<string, z.ZodMiniType>;

export interface PublicInput<Body, Query> {
  engine: Engine;
  request: HttpRequest;
  /** The `:id` in the path. */
  id: string;
  /** Gone once the route has replied. */
  body: Body;
  query: Query;
  room: RequestRoom;
  /** Who is calling, for a public route that wants to know. Throws `unauthorized` if nobody says. */
  identify(): Promise<Caller>;
}

export interface RouteInput<Body, Query> extends PublicInput<Body, Query> {
  caller: Caller;
  view: View;
}

export interface Place {
  /** GET also serves HEAD. */
  method: "GET" | "POST" | "PUT" | "PATCH" | "DELETE";
  /** May hold `:id`, and may end in `/*`. */
  path: string;
  summary: string;
  /** Needs no credential. */
  isPublic?: boolean;
  /** Whether a worker node serves it too. */
  isForOperators?: boolean;
  /** A public route that checks a signature itself, and so is also answered when forwarded to an open server. */
  isSigned?: boolean;
  /** Left out of `/openapi.json`. */
  isUnlisted?: boolean;
  /** Set on a feature's route that takes the place of the built-in one with its method and path. */
  isReplacement?: boolean;
}

/** One definition both validates a request and describes it in `/openapi.json`. */
export interface Behaviour<Body = unknown, Query = unknown, Input = RouteInput<Body, Query>> {
  /** Without it the body is left unread, for `request.body`. */
  body?: z.ZodMiniType<Body>;
  /** For a body in which long numbers are no ids, such as a schema's bound or a client's copy of a result. */
  mayRound?: boolean;
  /** Sees the body before it is validated, to refuse what would take too long to validate. */
  screen?(body: unknown): void;
  /** Without it any query is refused, except on a public route. */
  query?: z.ZodMiniType<Query>;
  headers?: Record<string, string>;
  takesUpload?: boolean;
  /** By status: the name of a schema in `reply-schemas.ts` or in `schemas`, or a media type. */
  replies: Record<number, string[]>;
  /** A feature's own, for the OpenAPI document. */
  schemas?(): Schemas | Promise<Schemas>;
  /** The body of any refusal, for a protocol that has an error form of its own. */
  errorBody?(error: RunError, status: number): unknown;
  /** The name of that body's schema in `reply-schemas.ts`. */
  errorSchema?: string;
  /** A route that waits for a run returns a function for that part, which is called once the body has been let go of. */
  handle(input: Input): Promise<Reply | (() => Promise<Reply>)> | Reply;
}

/** A route whose code is loaded when it is first asked for. */
export interface LazyRoute extends Place {
  load(): Promise<Behaviour>;
}

export type Route = (Place & Behaviour) | LazyRoute;

/** What `createFeature` returns if the feature adds routes. Those built in come first. */
export interface ServingFeature extends Feature {
  routes: Route[];
  entrances?: Entrance[];
  signInOf?: FindSignIn;
}

/** What a browser showed to sign in. A token is looked up again with each request, so that revoking it takes effect. */
export type SignInProof = { tokenHash: string } | { issuer: string; user: User };

/** Asked of a request that has no bearer token. */
export type FindSignIn = (host: Host, request: HttpRequest) => Promise<SignInProof | undefined>;

export const servingFeaturesOf = ({ features }: Engine): ServingFeature[] =>
  features.filter((feature) => "routes" in feature) as ServingFeature[];

/** A kind of bearer token that a feature vouches for, and the terms on which it lets its holders in. */
export interface Entrance {
  prefix: string;
  load(): Promise<{
    /** Throws unless the key is valid, and its holder may use the route. */
    identify(host: Host, key: string, route: Place | undefined): Caller;
    withLimits(request: HttpRequest): HttpRequest;
    /** Throws to refuse a request whose body has been read. */
    admit(host: Host, route: Place, input: RouteInput<unknown, unknown>): Promise<void>;
  }>;
}

export const behaviour = <Body, Query>(definition: Behaviour<Body, Query>): Behaviour => definition as Behaviour;

export const route = <Body, Query>(definition: Place & Behaviour<Body, Query>): Route => definition as Route;

export const publicRoute = <Body, Query>(definition: Place & Behaviour<Body, Query, PublicInput<Body, Query>>): Route =>
  ({ ...definition, isPublic: true }) as Route;

const loaded = new WeakMap<LazyRoute, Promise<Behaviour>>();

export function behaviourOf(route: Route): Behaviour | Promise<Behaviour> {
  if (!("load" in route)) return route;
  if (!loaded.has(route)) loaded.set(route, route.load());
  return loaded.get(route) as Promise<Behaviour>;
}

export const NO_FIELDS = z.strictObject({});

export const PAGE = {
  limit: z.optional(z.coerce.number().check(z.gte(1), z.lte(1000), z.multipleOf(1, "must be a whole number"))),
  cursor: z.optional(z.string()),
};

const UNITS: Record<string, string> = { string: " characters", array: " items" };

function describeIssue(issue: z.core.$ZodIssue, known: string[]): string {
  const name = issue.path.length ? `"${issue.path.join(".")}"` : "The body";
  switch (issue.code) {
    case "unrecognized_keys": {
      const key = issue.keys[0]?.slice(0, 100) ?? "";
      return `"${[...issue.path, key].join(".")}" is not a known field.${didYouMean(key, known)}`;
    }
    case "invalid_type":
      return `${name} must be given as ${issue.expected === "record" ? "object" : issue.expected}.`;
    case "invalid_value":
      return `${name} must be one of ${issue.values.join(", ")}.`;
    case "too_big":
      return `${name} may be at most ${issue.maximum}${UNITS[issue.origin] ?? ""}.`;
    case "too_small":
      return `${name} must be at least ${issue.minimum}.`;
    default:
      return `${name} ${issue.message === "Invalid input" ? "is not valid" : issue.message}.`;
  }
}

/** Zod otherwise keeps an issue for every wrong item of a list, and a few megabytes of those fill the heap. */
const TO_FIRST_ISSUE: z.core.ParseContextInternal<z.core.$ZodIssue> = { abortEarly: true };

export function validate<Value>(schema: z.ZodMiniType<Value>, given: unknown): Value {
  const { data, error } = schema.safeParse(given, TO_FIRST_ISSUE);
  if (!error) return data;
  const isShort = sizeOf(given, SHORT_JSON) < SHORT_JSON;
  const { issues } = (isShort && schema.safeParse(given).error) || error;
  const known = Object.keys((schema as Partial<z.ZodMiniObject>).shape ?? {});
  throw invalidRequest(
    issues
      .slice(0, 5)
      .map((issue) => describeIssue(issue, known))
      .join(" "),
  );
}
