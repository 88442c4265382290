import type { JsonSchema } from "./json-schema.ts";

/** The `inputSchema` of a tool with these arguments and no others. */
export const takes = (required: Record<string, JsonSchema>, optional: Record<string, JsonSchema> = {}): JsonSchema => ({
  type: "object",
  properties: { ...required, ...optional },
  ...(Object.keys(required).length && { required: Object.keys(required) }),
  additionalProperties: false,
});
