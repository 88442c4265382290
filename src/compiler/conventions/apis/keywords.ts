// One schema's own keywords, from any version of OpenAPI, as JSON Schema 2020-12 has them.
import { isRecord, type JsonSchema } from "../../../core/json/json-schema.ts";
import { isTrue, listOf, type Node } from "./document.ts";
import { prose } from "./prose.ts";

const LONGEST_DESCRIPTION = 500;
const LONGEST_EXAMPLE = 80;
const TYPES = ["string", "number", "integer", "boolean", "object", "array", "null"];

const isCount = (value: unknown): boolean => Number.isInteger(value) && (value as number) >= 0;
const isText = (value: unknown): boolean => typeof value === "string";
const isOn = (value: unknown): boolean => value === true;
const isPlain = (value: unknown): boolean => value === null || typeof value !== "object";
const each = (keywords: string, test: (value: unknown) => boolean): [string, typeof test][] =>
  keywords.split(" ").map((keyword) => [keyword, test]);

/** What is not here, or fails its test, is dropped. The API still judges the request by it. */
const KEPT = new Map([
  ...each("minimum maximum exclusiveMinimum exclusiveMaximum", Number.isFinite),
  ...each("minLength maxLength minItems maxItems minProperties maxProperties", isCount),
  ...each("format pattern", isText),
  ...each("uniqueItems readOnly writeOnly", isOn),
  ...each("const default", isPlain),
  // Floating point would find 19.99 no multiple of 0.01.
  ...each("multipleOf", (value) => isCount(value) && value !== 0),
  ...each("properties items", isRecord),
  ...each("additionalProperties", (value) => value === false || isRecord(value)),
]);

const unquoted = (value: unknown): unknown =>
  typeof value === "string" && /^(-?(0|[1-9]\d*)(\.\d+)?|true|false)$/.test(value) ? JSON.parse(value) : value;

export const isNullable = (raw: Node): boolean => isTrue(raw.nullable) || isTrue(raw["x-nullable"]);

/** Its subschemas stay as the document has them. */
export function keywordsOf(raw: Node): JsonSchema {
  const own: JsonSchema = {};
  const isFile = raw.type === "file" || (!!raw.contentMediaType && !raw.contentEncoding && raw.type === undefined);
  const types = [...new Set([isFile ? "string" : raw.type].flat())].filter((type) => TYPES.includes(type as string));
  if (types.length) own.type = (types.length > 1 ? types : types[0]) as string | string[];
  const description = prose(raw.description, LONGEST_DESCRIPTION);
  if (description) own.description = description;
  for (const keyword in raw) {
    const fits = KEPT.get(keyword);
    if (fits?.(raw[keyword])) own[keyword] = raw[keyword];
    else if (fits?.(unquoted(raw[keyword]))) own[keyword] = unquoted(raw[keyword]);
  }
  if (isFile || (raw.contentMediaType === "application/octet-stream" && !raw.contentEncoding)) own.format = "binary";
  if (isTrue(raw.exclusiveMinimum) && "minimum" in own) own.exclusiveMinimum = own.minimum;
  if (isTrue(raw.exclusiveMaximum) && "maximum" in own) own.exclusiveMaximum = own.maximum;
  if (raw.patternProperties && own.additionalProperties === false) delete own.additionalProperties;
  if (listOf(raw.required).length) own.required = [...new Set(listOf(raw.required).map(String))];
  const choices = listOf(raw.enum);
  // YAML reads the choices 1 and true of a text as a number and a boolean.
  const asTyped = (choice: unknown): unknown => (own.type === "string" && choice !== null ? String(choice) : choice);
  if (choices.length && choices.every(isPlain) && own.type !== "array") own.enum = [...new Set(choices.map(asTyped))];
  const example = raw.example ?? listOf(raw.examples)[0];
  if (typeof example === "string" && example && example.length <= LONGEST_EXAMPLE && !own.enum)
    own.examples = [example.toWellFormed()];
  // A tuple becomes a list of any of its members, which more providers take.
  const members = listOf(raw.prefixItems ?? raw.items);
  if (members.length) own.items = { anyOf: [...members, ...(own.items ? [own.items] : [])] as JsonSchema[] };
  if (own.properties) own.type ??= "object";
  return own;
}
