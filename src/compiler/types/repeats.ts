import type { JsonSchema } from "../../core/json/json-schema.ts";
import { PARSERS } from "./parsed-types.ts";

/** A long type gets into `$defs` at its second use. This makes its first use a reference too. */
export function withoutRepeats(root: JsonSchema): JsonSchema {
  if (!root.$defs) return root;
  const objects = Object.entries(root.$defs).filter(([, { properties }]) => properties);
  const defined = new Map(objects.map(([name, schema]) => [schema.properties, name]));
  function replace(this: unknown, _key: string, value: JsonSchema | null): JsonSchema | null {
    const found = defined.get(value?.properties);
    if (!value || !found || this === root.$defs || value === root) return value;
    return {
      $ref: `#/$defs/${found}`,
      description: value.description,
      default: value.default,
      [PARSERS]: value[PARSERS],
    };
  }
  return JSON.parse(JSON.stringify(root, replace));
}
