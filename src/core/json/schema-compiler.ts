import { _, Ajv2020, type Options } from "ajv/dist/2020.js";
import { fullFormats } from "ajv-formats/dist/formats.js";
import type { Check, Checks } from "../config/definition.ts";
import { type JsonSchema, mapSchema } from "./json-schema.ts";

export const KNOWN_FORMATS: string[] = Object.keys(fullFormats);

const SCHEMA_ID = "tool";

export function createAjv(options: Options = {}): Ajv2020 {
  return new Ajv2020({
    strict: false,
    strictNumbers: true,
    logger: false,
    meta: false,
    validateSchema: false,
    ownProperties: true,
    formats: fullFormats,
    ...options,
    code: { optimize: false, formats: _`require("formats")`, ...options.code },
  });
}

const isTag = ([, property]: [string, JsonSchema]): boolean => property.const !== undefined || !!property.enum;

/** Adds a schema to `ajv`. Returns the reference to each part that needs a validator of its own, by pointer. */
export function addSchema(ajv: Ajv2020, schema: JsonSchema): Record<string, string> {
  const references: Record<string, string> = { "#": SCHEMA_ID };
  const prepared = mapSchema(schema, (node, pointer) => {
    const isBranch = /\/(any|one)Of\/\d+$/.test(pointer);
    if (isBranch) references[pointer] = SCHEMA_ID + pointer;
    // Testing a union's tags first keeps recursive unions from taking exponential time.
    const properties = Object.entries(node.properties ?? {});
    if (properties.some(isTag)) node.properties = Object.fromEntries([...properties.filter(isTag), ...properties]);
    // And testing them before `required` keeps the other branches' complaints out of the message.
    const tags = properties.filter(([, property]) => isBranch && property.const !== undefined);
    if (tags.length) node.allOf = [...(node.allOf ?? []), { properties: Object.fromEntries(tags) }];
    // Draft 7 spelt tuples as a list of `items`.
    if (Array.isArray(node.items)) return { ...node, prefixItems: node.items, items: node.additionalItems as boolean };
    return node;
  });
  ajv.addSchema({ ...prepared, $schema: undefined, $id: undefined, $async: undefined }, SCHEMA_ID);
  return references;
}

/** Compiles a schema that only becomes known at run time. Throws if it is not a valid schema. */
export function compileChecks(schema: JsonSchema): Checks {
  const ajv = createAjv();
  const references = Object.entries(addSchema(ajv, schema));
  return Object.fromEntries(
    references.map(([pointer, reference]) => [pointer, ajv.getSchema(reference) as Check]),
  ) as Checks;
}

/** Like `compileChecks`, for the root alone. */
export function compileCheck(schema: JsonSchema): Check {
  const ajv = createAjv();
  addSchema(ajv, schema);
  return ajv.getSchema(SCHEMA_ID) as Check;
}
