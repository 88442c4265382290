// Providers accept less than JSON Schema allows. What is left out here is still enforced before a tool runs.
import { isRecord, type JsonSchema, mapSchema, typesOf, withObjectRoot } from "../core/json-schema.ts";

const described = (schema: JsonSchema, sentence: string): JsonSchema => ({
  ...schema,
  description: [schema.description, sentence].filter(Boolean).join(" "),
});

/** A plain object at the root, and `items` on every array. */
export function portableSchema(schema: JsonSchema): JsonSchema {
  const { $schema: _dialect, not: _not, enum: _enum, const: _const, ...root } = withObjectRoot(schema);
  return mapSchema(root, (node) => {
    if (!typesOf(node).includes("array") || isRecord(node.items)) return node;
    const members = node.prefixItems ?? (Array.isArray(node.items) ? node.items : []);
    const distinct = [...new Map(members.map((member) => [JSON.stringify(member), member])).values()];
    return { ...node, items: distinct.length > 1 ? { anyOf: distinct } : (distinct[0] ?? {}) };
  });
}

const GEMINI_KEYWORDS = new Set(
  "$defs $ref type format title description enum items prefixItems minItems maxItems minimum maximum anyOf properties required".split(
    " ",
  ),
);
const WORTH_TELLING = ["default", "pattern", "minLength", "maxLength", "uniqueItems"];

/** One schema for all parts of an `allOf`, which Gemini does not read. */
function merged({ allOf, ...own }: JsonSchema): JsonSchema {
  if (!allOf) return own;
  const parts = [...allOf, own];
  const properties = Object.assign({}, ...parts.map((part) => part.properties));
  const required = [...new Set(parts.flatMap((part) => part.required ?? []))];
  return Object.assign({}, ...parts, Object.keys(properties).length ? { properties, required } : {});
}

export function geminiSchema(schema: JsonSchema): JsonSchema {
  return mapSchema(portableSchema(schema), (copy) => {
    const given = merged(copy);
    let node: JsonSchema = {
      ...given,
      anyOf: given.anyOf ?? given.oneOf,
      $defs: given.$defs ?? (given.definitions as JsonSchema["$defs"]),
      $ref: given.$ref?.replace(/^#\/definitions\//, "#/$defs/"),
      required: given.required?.filter((name) => Object.hasOwn(given.properties ?? {}, name)),
    };
    const choices = "const" in node ? [node.const] : node.enum;
    if (choices?.every((choice) => typeof choice === "string" && choice))
      node = { ...node, type: "string", enum: choices };
    else if (choices)
      node = described({ ...node, enum: undefined }, `One of: ${JSON.stringify(choices).slice(1, -1)}.`);
    if (isRecord(node.additionalProperties)) {
      node = described(node, `Any keys, with values that fit ${JSON.stringify(node.additionalProperties)}.`);
    }
    for (const keyword of WORTH_TELLING) {
      if (keyword in node) node = described(node, `(${keyword}: ${JSON.stringify(node[keyword])})`);
    }
    const kept = Object.entries(node).filter(([keyword, value]) => GEMINI_KEYWORDS.has(keyword) && value !== undefined);
    const { $ref, ...rest }: JsonSchema = Object.fromEntries(kept);
    // Gemini takes nothing beside a reference.
    return !$ref ? rest : rest.description ? { description: rest.description, anyOf: [{ $ref }] } : { $ref };
  });
}
