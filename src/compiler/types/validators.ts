import standaloneCode from "ajv/dist/standalone/index.js";
import type { JsonSchema } from "../../core/json-schema.ts";
import { addSchema, createAjv } from "../../core/schema-compiler.ts";

/** The source of a function that, given the few helpers that Ajv needs, returns the schema's `Checks`. */
export function validatorSource(schema: JsonSchema): string {
  // An instance for each schema, so that the code does not depend on what else was compiled.
  const ajv = createAjv({ code: { source: true } });
  const generate = (standaloneCode as unknown as { default: typeof standaloneCode }).default;
  return `(require) => { const exports = {}; ${generate(ajv, addSchema(ajv, schema))}; return exports; }`;
}
