// What single providers need of a tool's schema, beyond what all do.
import { isRecord, type JsonSchema, mapSchema } from "../core/json/json-schema.ts";
import { described, portableSchema, quoted, targetOf } from "./wire-schema.ts";

const CLAUDE_ARGUMENT = /^[\w.-]{1,64}$/;

/** Claude refuses to have an argument such as `$filter` declared, but can be told to send it. */
export function claudeSchema(schema: JsonSchema): JsonSchema {
  const root = portableSchema(schema);
  const all = Object.entries(root.properties ?? {});
  const odd = all.filter(([name]) => !CLAUDE_ARGUMENT.test(name));
  if (!odd.length) return root;
  const required = new Set(root.required);
  const told = odd.map(
    ([name, shape]) => `${required.has(name) ? "Needs" : "Takes"} ${quoted(name)}: ${quoted(shape)}.`,
  );
  const declared = {
    ...root,
    properties: Object.fromEntries(all.filter(([name]) => CLAUDE_ARGUMENT.test(name))),
    required: root.required?.filter((name) => CLAUDE_ARGUMENT.test(name)),
    additionalProperties: true,
  };
  return described(declared, told.join(" "));
}

/** Without `allOf` and `oneOf`, which neither Gemini nor Ollama reads. */
function merged({ allOf = [], ...own }: JsonSchema): JsonSchema {
  const parts = [...allOf, own];
  const properties = Object.fromEntries(parts.flatMap((part) => Object.entries(part.properties ?? {})));
  const required = [...new Set(parts.flatMap((part) => part.required ?? []))];
  const { oneOf, ...node }: JsonSchema = Object.fromEntries(parts.flatMap(Object.entries));
  const members = allOf.length && Object.keys(properties).length ? { properties, required } : {};
  return { ...node, ...members, anyOf: node.anyOf ?? oneOf };
}

/** Keeps the keywords that a provider reads, and puts those of `told` into the description. */
function reduced(given: JsonSchema, kept: Set<string>, told: string[]): JsonSchema {
  let node = given;
  if (isRecord(node.additionalProperties))
    node = described(node, `Any keys, with values that fit ${quoted(node.additionalProperties)}.`);
  for (const keyword of told) if (keyword in node) node = described(node, `(${keyword}: ${quoted(node[keyword])})`);
  return Object.fromEntries(Object.entries(node).filter(([key, value]) => kept.has(key) && value !== undefined));
}

const OLLAMA_KEYWORDS = new Set(["type", "description", "enum", "items", "anyOf", "properties", "required"]);
const SHAPE_KEYWORDS = ["format", "prefixItems", "minItems", "maxItems", "minimum", "maximum"];
const GEMINI_KEYWORDS = new Set([...OLLAMA_KEYWORDS, ...SHAPE_KEYWORDS, "$defs", "$ref", "title"]);
const WORTH_TELLING = [
  "default",
  "examples",
  "exclusiveMinimum",
  "exclusiveMaximum",
  "pattern",
  "minLength",
  "maxLength",
  "uniqueItems",
];

export function geminiSchema(schema: JsonSchema): JsonSchema {
  const { definitions, ...root } = portableSchema(schema);
  if (definitions) root.$defs = { ...(definitions as JsonSchema["$defs"]), ...root.$defs };
  const places = new Map(Object.keys(root.$defs ?? {}).map((name, place) => [name, place]));
  const placeOf = (pointer = ""): number => places.get(pointer.split("/")[2] ?? "") ?? Number.NaN;
  return mapSchema(root, (copy, pointer) => {
    // Gemini refuses a loop of references with no optional link. Every loop leads back to an earlier definition.
    const leadsBack = (part: unknown): boolean =>
      isRecord(part) &&
      ((pointer.startsWith("#/$defs/") && placeOf(part.$ref as string) <= placeOf(pointer)) ||
        !!(part as JsonSchema).anyOf?.some(leadsBack));
    let node = merged(copy);
    const { properties = {}, required = [] } = node;
    const loops = required.filter((name) => leadsBack(properties[name]));
    if (loops.length) node = described(node, `Also needs ${loops.join(", ")}.`);
    node.required &&= required.filter((name) => Object.hasOwn(properties, name) && !leadsBack(properties[name]));
    if ([node.items, ...(node.prefixItems ?? [])].some(leadsBack)) node.minItems = undefined;
    node.$ref &&= node.$ref.replace(/^#\/definitions\//, "#/$defs/");
    const choices = "const" in node ? [node.const] : node.enum;
    if (choices?.every((choice) => typeof choice === "string" && choice))
      node = { ...node, type: "string", enum: choices };
    else if (choices)
      node = described({ ...node, enum: undefined }, `One of: ${JSON.stringify(choices).slice(1, -1)}.`);
    const { $ref, ...rest } = reduced(node, GEMINI_KEYWORDS, WORTH_TELLING);
    // Gemini takes nothing beside a reference.
    return !$ref ? rest : rest.description ? { description: rest.description, anyOf: [{ $ref }] } : { $ref };
  });
}

/** In characters and in references, because definitions that each use the next one twice would double. */
const [MOST_INLINED, DEEPEST_INLINED] = [50_000, 10];

/** Ollama reads a schema into a structure of its own, and drops all else without a word, references included. */
export function ollamaSchema(schema: JsonSchema): JsonSchema {
  const root = portableSchema(schema);
  let room = MOST_INLINED;
  const inlined = (part: JsonSchema, open: string[]): JsonSchema =>
    mapSchema(part, ({ $ref, ...own }) => {
      const target = $ref && targetOf(root, $ref);
      if (!$ref || !target) return own;
      if (open.includes($ref)) return described({ type: target.type, ...own }, "Shaped like what encloses it.");
      if (room > 0) room -= JSON.stringify(target).length;
      const fits = room > 0 && open.length < DEEPEST_INLINED;
      return { ...(fits ? inlined(target, [...open, $ref]) : { type: target.type }), ...own };
    });
  const { $defs: _own, definitions: _older, ...body } = root;
  return mapSchema(inlined(body, []), (copy) => {
    const node = merged("const" in copy ? { ...copy, enum: [copy.const] } : copy);
    return reduced(node, OLLAMA_KEYWORDS, [...WORTH_TELLING, ...SHAPE_KEYWORDS]);
  });
}
