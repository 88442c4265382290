import * as z from "zod/mini";
import { didYouMean } from "../core/suggest.ts";
import type { Caller } from "../runtime/access.ts";
import type { Engine } from "../runtime/engine.ts";
import type { View } from "../runtime/guest-view.ts";
import { invalidRequest } from "../runtime/runs.ts";
import type { HttpRequest, Reply } from "./exchange.ts";

export interface RouteInput<Body, Query> {
  engine: Engine;
  caller: Caller;
  view: View;
  request: HttpRequest;
  /** The `:id` in the path. */
  id: string;
  body: Body;
  query: Query;
}

/** One definition both validates a request and describes it in `/openapi.json`. */
export interface Route<Body = unknown, Query = unknown> {
  method: "GET" | "POST" | "PATCH" | "DELETE";
  path: string;
  summary: string;
  isPublic?: boolean;
  body?: z.ZodMiniType<Body>;
  query?: z.ZodMiniType<Query>;
  headers?: Record<string, string>;
  takesUpload?: boolean;
  /** By status: the name of a schema in `reply-schemas.ts`, or a media type. */
  replies: Record<number, string[]>;
  handle(input: RouteInput<Body, Query>): Promise<Reply> | Reply;
}

export const route = <Body, Query>(definition: Route<Body, Query>): Route => definition as Route;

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

export function validate<Value>(schema: z.ZodMiniType<Value>, given: unknown): Value {
  const { data, error } = schema.safeParse(given);
  if (!error) return data;
  const known = Object.keys((schema as Partial<z.ZodMiniObject>).shape ?? {});
  throw invalidRequest(
    error.issues
      .slice(0, 5)
      .map((issue) => describeIssue(issue, known))
      .join(" "),
  );
}
