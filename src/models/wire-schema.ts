// Providers accept less than JSON Schema allows, and one schema that they refuse fails every request.
// What is left out here is still enforced before a tool runs.
import { isRecord, type JsonSchema, mapSchema, schemaAt, typesOf, withObjectRoot } from "../core/json/json-schema.ts";

/** What is copied or quoted at each level of a schema would otherwise double with its depth. */
const LONGEST_COPY = 1000;
const DEFINITION = /^#\/(\$defs|definitions)\/[^/]+$/;

export const described = (schema: JsonSchema, sentence: string): JsonSchema => ({
  ...schema,
  description: [schema.description, sentence].filter(Boolean).join(" "),
});

export const quoted = (value: unknown): string => JSON.stringify(value).slice(0, LONGEST_COPY).toWellFormed();

const isText = (value: unknown): boolean => typeof value === "string";
const isNumber = (value: unknown): boolean => typeof value === "number";
const isTexts = (value: unknown): boolean => Array.isArray(value) && value.every(isText);

/** Older drafts give some of these another form, such as `required: true` on a property. */
const FORMS = new Map<string, (value: unknown) => boolean>([
  ["type", (value) => isText(value) || isTexts(value)],
  ["required", isTexts],
  ["enum", Array.isArray],
  ["propertyNames", (value) => isRecord(value) && (value.type ?? "string") === "string"],
  ...["description", "pattern", "$ref"].map((keyword) => [keyword, isText] as const),
  ...["exclusiveMinimum", "exclusiveMaximum"].map((keyword) => [keyword, isNumber] as const),
  ...["anyOf", "oneOf", "allOf", "prefixItems"].map((keyword) => [keyword, Array.isArray] as const),
  ...["properties", "$defs", "definitions"].map((keyword) => [keyword, isRecord] as const),
]);

/** Ollama and llama.cpp refuse `true` in the place of a schema. */
const asObject = (schema: unknown): JsonSchema => (isRecord(schema) ? schema : {});

function wellFormed(given: JsonSchema): JsonSchema {
  const node = Object.fromEntries(Object.entries(given).filter(([key, value]) => FORMS.get(key)?.(value) ?? true));
  for (const keyword of ["anyOf", "oneOf", "allOf", "prefixItems"])
    if (node[keyword]) node[keyword] = (node[keyword] as unknown[]).map(asObject);
  for (const keyword of ["properties", "$defs", "definitions"]) {
    const named = Object.entries(node[keyword] ?? {}).filter(([, schema]) => schema !== false);
    if (node[keyword]) node[keyword] = Object.fromEntries(named.map(([name, schema]) => [name, asObject(schema)]));
  }
  const { pattern, ...rest } = node;
  // llama.cpp refuses a pattern that is not anchored at both ends.
  return !pattern || /^\^.*\$$/s.test(String(pattern)) ? node : described(rest, `(pattern: ${quoted(pattern)})`);
}

export function targetOf(root: JsonSchema, $ref: string): JsonSchema | undefined {
  try {
    const target = schemaAt(root, $ref);
    return isRecord(target) ? target : undefined;
  } catch {
    return undefined;
  }
}

/** References lead only to definitions. llama.cpp refuses `#`, and other places may be gone once the root is flat. */
function withNamedReferences(root: JsonSchema): JsonSchema {
  const names = new Map<string, string>();
  const rename = ({ $ref, ...node }: JsonSchema): JsonSchema => {
    if (!$ref || !targetOf(root, $ref)) return node;
    if (!DEFINITION.test($ref) && !names.has($ref)) names.set($ref, `shared.${names.size + 1}`);
    return { $ref: names.has($ref) ? `#/$defs/${names.get($ref)}` : $ref, ...node };
  };
  const renamed = mapSchema(root, rename);
  if (!names.size) return renamed;
  const $defs = { ...renamed.$defs };
  for (const [$ref, name] of names) {
    const { $defs: _own, definitions: _older, $schema: _dialect, $id: _id, ...target } = targetOf(root, $ref) ?? {};
    $defs[name] = mapSchema(target, (node) => rename(wellFormed(node)));
  }
  return { ...renamed, $defs };
}

function withItems(node: JsonSchema): JsonSchema {
  if (!typesOf(node).includes("array") || isRecord(node.items)) return node;
  const members = node.prefixItems ?? (Array.isArray(node.items) ? node.items.map(asObject) : []);
  const distinct = [...new Map(members.map((member) => [JSON.stringify(member), member])).values()];
  if (node.prefixItems && JSON.stringify(distinct).length > LONGEST_COPY) return { ...node, items: {} };
  return { ...node, items: distinct.length > 1 ? { anyOf: distinct } : (distinct[0] ?? {}) };
}

/** A plain object at the root, and `items` on every array. */
export function portableSchema(schema: JsonSchema): JsonSchema {
  const flat = withObjectRoot(withNamedReferences(mapSchema(schema, wellFormed)));
  const { $schema: _dialect, not: _not, enum: _enum, const: _const, ...root } = flat;
  return mapSchema(root, withItems);
}
