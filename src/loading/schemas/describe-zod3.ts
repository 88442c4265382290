import { zodToJsonSchema } from "zod-to-json-schema";
import type { JsonSchema } from "../../core/json/json-schema.ts";

export const describe = (schema: never): JsonSchema =>
  zodToJsonSchema(schema, { effectStrategy: "input", pipeStrategy: "input" }) as JsonSchema;
