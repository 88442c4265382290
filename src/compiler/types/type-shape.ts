import type { NativeType, SchemaSource, TypeShape } from "../../core/config/definition.ts";
import { type JsonSchema, mapSchema } from "../../core/json/json-schema.ts";
import { PARSERS } from "./parsed-types.ts";
import { NATIVE } from "./primitives.ts";
import { withoutRepeats } from "./repeats.ts";

const unlessEmpty = <Value extends object>(value: Value): Value | undefined =>
  Object.keys(value).length ? value : undefined;

/** Takes the builder's marks out of a schema that it made, and adds the definitions. */
export function shapeOf(defs: Record<string, JsonSchema>, root: JsonSchema): TypeShape {
  const natives: Record<string, NativeType> = {};
  const parsers: Record<string, SchemaSource[]> = {};
  const whole = withoutRepeats({ ...root, ...(unlessEmpty(defs) && { $defs: defs }) });
  const inputSchema = mapSchema(whole, ({ [NATIVE]: native, [PARSERS]: sources, ...schema }, pointer) => {
    if (native) natives[pointer] = native as NativeType;
    if (sources) parsers[pointer] = sources as SchemaSource[];
    return schema;
  });
  return { inputSchema, natives: unlessEmpty(natives), parsers: unlessEmpty(parsers) };
}
