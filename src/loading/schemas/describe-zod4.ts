// For Zod Mini, and for Zod 4 before it could describe itself.
import { type $ZodType, toJSONSchema } from "zod/v4/core";
import type { JsonSchema } from "../../core/json/json-schema.ts";

export const describe = (schema: $ZodType): JsonSchema =>
  toJSONSchema(schema, {
    io: "input",
    unrepresentable: "any",
    // The project's copy of Zod may keep its descriptions in a registry of its own.
    override: ({ zodSchema, jsonSchema }) => {
      jsonSchema.description ??= Reflect.get(zodSchema, "description");
    },
  }) as JsonSchema;
