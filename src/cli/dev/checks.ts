import { runInThisContext } from "node:vm";
import { validatorSource } from "../../compiler/types/validators.ts";
import type { CompiledTool } from "../../core/config/definition.ts";
import type { JsonSchema } from "../../core/json/json-schema.ts";

/** The very code that a full build holds for this schema, generated on first use. */
export const checksFor =
  (schema: JsonSchema): CompiledTool["checks"] =>
  (require) =>
    runInThisContext(validatorSource(schema))(require);
