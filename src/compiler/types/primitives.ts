import { type TemplateLiteralType, type Type, TypeFlags } from "typescript/sync";
import type { NativeType } from "../../core/config/definition.ts";
import type { JsonSchema } from "../../core/json/json-schema.ts";

/** Marks a schema whose values arrive as something other than JSON. It is removed before anyone sees the schema. */
export const NATIVE = "x-native";
export const NUMBER_PATTERN = "-?\\d+(?:\\.\\d+)?";

export const native = (type: NativeType, schema: JsonSchema): JsonSchema => ({ ...schema, [NATIVE]: type });

const escapePattern = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

function patternOf(type: TemplateLiteralType): string {
  const holes = type
    .getTypes()
    .map(({ flags }) => (flags & (TypeFlags.Number | TypeFlags.BigInt) ? NUMBER_PATTERN : "[\\s\\S]*"));
  return type.texts.map((text, index) => escapePattern(text) + (holes[index] ?? "")).join("");
}

/** The schema of a type that has no parts, if it has one. */
export function primitiveSchema(type: Type): JsonSchema | undefined {
  const { flags } = type;
  if (flags & TypeFlags.AnyOrUnknown) return {};
  if (type.isBigIntLiteralType()) return native("bigint", { type: "string", const: String(type.value) });
  if (type.isLiteralType()) return { type: typeof type.value, const: type.value };
  if (type.isTemplateLiteralType()) return { type: "string", pattern: `^${patternOf(type)}$` };
  if (flags & TypeFlags.StringLike) return { type: "string" };
  if (flags & TypeFlags.NumberLike) return { type: "number" };
  if (flags & TypeFlags.BigInt) return native("bigint", { type: "string", pattern: "^-?\\d{1,1000}$" });
  if (flags & TypeFlags.Null) return { type: "null" };
  return flags & TypeFlags.NonPrimitive ? { type: "object", additionalProperties: true } : undefined;
}
