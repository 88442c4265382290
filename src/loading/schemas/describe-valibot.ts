import { toJsonSchema } from "@valibot/to-json-schema";
import type { JsonSchema } from "../../core/json/json-schema.ts";

export const describe = (schema: never): JsonSchema =>
  toJsonSchema(schema, { target: "draft-2020-12", typeMode: "input", errorMode: "ignore" }) as JsonSchema;
