// An id that a double would round comes as text, is a bigint during the call, and is sent as the number that it is.
import { randomUUID } from "node:crypto";
import type { NativeType } from "../../core/config/definition.ts";
import { type JsonSchema, mapSchema, typesOf } from "../../core/json/json-schema.ts";

const IS_LONG = "x-long-number";

function mayBeLong(schema: JsonSchema): boolean {
  const { format, maximum = Infinity, exclusiveMaximum = Infinity } = schema;
  const types = typesOf(schema);
  const isWhole = types.includes("integer") || (types.includes("number") && /int64/.test(`${format}`));
  if (!isWhole || types.includes("string") || schema.enum || "const" in schema) return false;
  return !/int(8|16|32)/.test(`${format}`) && Math.min(Number(maximum), Number(exclusiveMaximum)) > 2 ** 53;
}

function widened(schema: JsonSchema): JsonSchema {
  const takesText = (branch: JsonSchema): number => Number(typesOf(branch).includes("string"));
  // The first branch that fits counts, and where the API takes text, text stays text.
  if (schema.anyOf) return { ...schema, anyOf: schema.anyOf.toSorted((a, b) => takesText(b) - takesText(a)) };
  if (!mayBeLong(schema)) return schema;
  const isSigned = Number(schema.minimum ?? schema.exclusiveMinimum ?? -Infinity) < -(2 ** 53);
  return { anyOf: [schema, { type: "string", pattern: `^${isSigned ? "-?" : ""}[1-9]\\d{15,39}$`, [IS_LONG]: true }] };
}

export function withLongNumbers(given: JsonSchema): { schema: JsonSchema; natives: Record<string, NativeType> } {
  const natives: Record<string, NativeType> = {};
  const schema = mapSchema(mapSchema(given, widened), ({ [IS_LONG]: isLong, ...node }, pointer) => {
    if (isLong) natives[pointer] = "bigint";
    return node;
  });
  return { schema, natives };
}

/** Node 20 has no `JSON.rawJSON`, so each bigint goes through as text with a mark that no other text has. */
export function jsonOf(value: unknown): string {
  const mark = randomUUID();
  const json = JSON.stringify(value, (_, each) => (typeof each === "bigint" ? `${mark}${each}` : each));
  return json.replace(new RegExp(`"${mark}(-?\\d+)"`, "g"), "$1");
}
