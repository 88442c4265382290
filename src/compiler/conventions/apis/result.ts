// What a call returns, as `features/apis/response.ts` makes it.
import { isJsonType, isTextType } from "../../../core/config/api-config.ts";
import type { JsonSchema } from "../../../core/json/json-schema.ts";
import { takes } from "../../../core/json/takes.ts";
import { type ApiDocument, type Node, nodeOf } from "./document.ts";
import type { Shapes } from "./shapes.ts";
import type { SchemaWriter } from "./standalone.ts";

const TEXT = { type: "string" };
const FILE = takes({ file: TEXT, mediaType: TEXT, size: { type: "integer" } });
const NO_BODY = takes({ status: { type: "integer" } }, { location: TEXT });
const HEADERS = takes({ status: { type: "integer" }, headers: { type: "object", additionalProperties: TEXT } });

interface Result {
  accept?: string;
  /** As JSON text. Text needs none, and some documents give none. */
  schema?: string;
  /** Whether the document promises a `Link` header. */
  isPaged?: boolean;
  isList?: boolean;
}

/** As `features/apis/paging.ts` makes it. */
function paged(schema: JsonSchema): JsonSchema {
  const nextPage = { type: "object", description: "If there is a next page, the arguments that ask for it." };
  if (schema.type === "array") return takes({ items: schema }, { nextPage });
  return schema.properties ? { ...schema, properties: { nextPage, ...schema.properties } } : schema;
}

export function readResult(
  document: ApiDocument,
  shapes: Shapes,
  writer: SchemaWriter,
  method: string,
  { responses }: Node,
): Result {
  const all = Object.entries(nodeOf(responses));
  const successes = all.filter(([status]) => status.startsWith("2"));
  const accepted = new Set<string>();
  const outcomeOf = ([status, response]: [string, unknown]): unknown => {
    const offers = Object.entries(nodeOf(document.resolve(response).content));
    const [mediaType, media] =
      offers.find(([type]) => type === "application/json") ??
      offers.find(([type]) => isJsonType(type)) ??
      offers[0] ??
      [];
    // Many documents leave out a body that is there.
    if (!mediaType) return status === "204" ? NO_BODY : undefined;
    accepted.add(mediaType);
    const { schema } = nodeOf(media);
    if (isJsonType(mediaType)) return shapes.of(schema).format === "binary" ? undefined : schema;
    if (isTextType(mediaType)) return TEXT;
    return mediaType.includes("*/") && shapes.of(schema).format !== "binary" ? schema : FILE;
  };
  let schema: string | undefined;
  let isPaged: true | undefined;
  let isList = false;
  try {
    const given = successes.length ? successes : all.filter(([status]) => status === "default");
    const outcomes = method === "HEAD" ? [HEADERS] : [...new Set(given.map(outcomeOf))];
    if (outcomes.length && outcomes.every(Boolean))
      schema = writer.ofResult(shapes.of(outcomes.length > 1 ? { anyOf: outcomes } : outcomes[0]));
    const headers = given.flatMap(([, response]) => Object.keys(nodeOf(document.resolve(response).headers)));
    isPaged = (method === "GET" && headers.some((name) => /^link$/i.test(name))) || undefined;
    isList = outcomes.some((outcome) => !!outcome && shapes.of(outcome).type === "array");
    if (isPaged && schema) schema = JSON.stringify(paged(JSON.parse(schema)));
  } catch {
    // The operation works without it.
  }
  const isTelling = schema !== "{}" && schema !== JSON.stringify(TEXT);
  const accept = [...accepted].filter((type) => /^[ -~]+$/.test(type)).join(", ");
  return { accept: accept || undefined, schema: isTelling ? schema : undefined, isPaged, isList };
}
