export interface JsonSchema {
  type?: string | string[];
  description?: string;
  properties?: Record<string, JsonSchema>;
  required?: string[];
  additionalProperties?: JsonSchema | boolean;
  items?: JsonSchema | boolean;
  prefixItems?: JsonSchema[];
  anyOf?: JsonSchema[];
  oneOf?: JsonSchema[];
  allOf?: JsonSchema[];
  enum?: unknown[];
  const?: unknown;
  default?: unknown;
  $ref?: string;
  $defs?: Record<string, JsonSchema>;
  [keyword: string]: unknown;
}

export const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

export const typesOf = (schema: JsonSchema): string[] => [schema.type ?? []].flat();

const HOLD_SCHEMAS = new Set([
  "items",
  "prefixItems",
  "additionalProperties",
  "propertyNames",
  "anyOf",
  "oneOf",
  "allOf",
]);
const HOLD_NAMED_SCHEMAS = new Set(["properties", "patternProperties", "$defs", "definitions"]);

const toSegment = (name: string): string => encodeURIComponent(name.replaceAll("~", "~0").replaceAll("/", "~1"));
const fromSegment = (segment: string): string =>
  decodeURIComponent(segment).replaceAll("~1", "/").replaceAll("~0", "~");

/** Copies a schema from the leaves up. `change` gets each copied subschema and its pointer, such as `#/properties/a`. */
export function mapSchema(
  schema: JsonSchema,
  change: (copy: JsonSchema, pointer: string) => JsonSchema,
  pointer = "#",
): JsonSchema {
  const visit = (value: unknown, at: string): unknown => {
    if (Array.isArray(value)) return value.map((item, index) => visit(item, `${at}/${index}`));
    return isRecord(value) ? mapSchema(value, change, at) : value;
  };
  const copy = { ...schema };
  for (const [keyword, value] of Object.entries(schema)) {
    if (HOLD_SCHEMAS.has(keyword)) copy[keyword] = visit(value, `${pointer}/${keyword}`);
    else if (HOLD_NAMED_SCHEMAS.has(keyword) && isRecord(value)) {
      copy[keyword] = Object.fromEntries(
        Object.entries(value).map(([name, item]) => [name, visit(item, `${pointer}/${keyword}/${toSegment(name)}`)]),
      );
    }
  }
  return change(copy, pointer);
}

export function schemaAt(root: JsonSchema, pointer: string): JsonSchema | undefined {
  if (pointer !== "#" && !pointer.startsWith("#/")) return undefined;
  let node: JsonSchema | undefined = root;
  for (const segment of pointer.split("/").slice(1)) node = node?.[fromSegment(segment)] as JsonSchema | undefined;
  return node;
}

/** One object schema that offers every property of the root's `anyOf`, `oneOf` and `allOf` branches. */
export function withObjectRoot(root: JsonSchema): JsonSchema {
  const flatten = (schema: JsonSchema, seen: string[]): JsonSchema => {
    const { anyOf, oneOf, allOf = [], $ref, ...own } = schema;
    const target = $ref && !seen.includes($ref) ? schemaAt(root, $ref) : undefined;
    const always = [own, ...(target && $ref ? [flatten(target, [...seen, $ref])] : [])];
    always.push(...allOf.map((part) => flatten(part, seen)));
    const choices = (anyOf ?? oneOf ?? []).map((part) => flatten(part, seen));
    const variants = new Map<string, Map<string, JsonSchema>>();
    for (const [name, property] of [...always, ...choices].flatMap((part) => Object.entries(part.properties ?? {}))) {
      variants.set(name, (variants.get(name) ?? new Map()).set(JSON.stringify(property), property));
    }
    const properties = [...variants].map(([name, found]) => {
      const options = [...found.values()];
      return [name, options.length === 1 ? options[0] : { anyOf: options }];
    });
    const inEveryChoice = choices[0]?.required?.filter((name) =>
      choices.every((part) => part.required?.includes(name)),
    );
    const required = [...new Set([...always.flatMap((part) => part.required ?? []), ...(inEveryChoice ?? [])])];
    return { ...own, type: "object", properties: Object.fromEntries(properties), ...(required.length && { required }) };
  };
  return flatten(root, []);
}
