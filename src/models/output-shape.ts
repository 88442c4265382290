// Providers enforce only a part of JSON Schema while a model writes. This is the part that they all share. The prompt
// has the whole schema, and the whole is checked afterwards.
import { isRecord, type JsonSchema, typesOf } from "../core/json/json-schema.ts";
import { targetOf } from "./wire-schema.ts";

/** OpenAI's limits. The depth also ends a schema that refers to itself, which Claude refuses. */
const [MOST_PARTS, DEEPEST] = [5000, 10];
/** Leaving one of these out could forbid the very answers that fit. */
const UNSHAPED = ["allOf", "prefixItems", "patternProperties", "if", "dependentSchemas", "dependentRequired"];

export interface OutputShape {
  /** An object at the root, closed objects throughout, and no references. */
  schema: JsonSchema;
  /** How many properties may be absent. Strict modes allow none, and Claude a few. */
  optional: number;
}

class Shapeless extends Error {}

const typeOfValue = (value: unknown): string => (value === null ? "null" : typeof value);

/** Undefined if a provider could not be held to the schema without losing answers that fit it. */
export function outputShapeOf(root: JsonSchema): OutputShape | undefined {
  let [parts, optional] = [0, 0];

  function objectShape(node: JsonSchema, depth: number): JsonSchema {
    const { properties, required = [], additionalProperties } = node;
    if (!properties || additionalProperties || required.some((name) => !Object.hasOwn(properties, name)))
      throw new Shapeless();
    const members = Object.entries(properties).map(([name, member]) => [name, shape(member, depth + 1)]);
    optional += members.length - new Set(required).size;
    return { properties: Object.fromEntries(members), required, additionalProperties: false };
  }

  function shape(given: unknown, depth: number): JsonSchema {
    if (!isRecord(given) || ++parts > MOST_PARTS || depth > DEEPEST || UNSHAPED.some((key) => key in given))
      throw new Shapeless();
    const node = given as JsonSchema;
    const { description, $ref } = node;
    const branches = node.anyOf ?? node.oneOf;
    if (($ref || branches) && (node.properties || node.required || node.items)) throw new Shapeless();
    if ($ref) return { ...shape(targetOf(root, $ref), depth + 1), ...(description && { description }) };
    if (branches) return { description, anyOf: branches.map((branch) => shape(branch, depth + 1)) };
    const choices = "const" in node ? [node.const] : node.enum;
    const types = choices ? [...new Set(choices.map(typeOfValue))] : node.type ? typesOf(node) : [];
    if (!types.length || (choices && types.includes("object"))) throw new Shapeless();
    const ofType = (type: string): JsonSchema => ({
      type,
      ...(choices && type !== "null" && { enum: choices.filter((choice) => typeOfValue(choice) === type) }),
      ...(type === "object" && objectShape(node, depth)),
      ...(type === "array" && { items: shape(node.items, depth + 1) }),
    });
    return { description, ...(types.length > 1 ? { anyOf: types.map(ofType) } : ofType(types[0] as string)) };
  }

  try {
    const schema = shape(root, 0);
    return schema.type === "object" ? { schema, optional } : undefined;
  } catch (error) {
    if (error instanceof Shapeless) return undefined;
    throw error;
  }
}
