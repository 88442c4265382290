import type { NativeType, SchemaSource, TypeShape } from "../../core/config/definition.ts";
import { type JsonSchema, mapSchema } from "../../core/json/json-schema.ts";
import { PARSERS } from "./parsed-types.ts";
import { NATIVE } from "./primitives.ts";
import { Problem } from "./problem.ts";
import { withoutRepeats } from "./repeats.ts";
import type { SchemaBuilder } from "./schema-builder.ts";

const MOST_NAMED = 5;

const unlessEmpty = <Value extends object>(value: Value): Value | undefined =>
  Object.keys(value).length ? value : undefined;

/** Takes the builder's marks out of a schema that it made, and adds the definitions. */
export function shapeOf({ defs }: SchemaBuilder, root: JsonSchema): TypeShape {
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

/** What the builder has to warn of. `subject` is such as "The parameter". */
export function warningsOf({ remarks }: SchemaBuilder, subject: string): Problem[] {
  const unchecked = remarks
    .filter(({ code }) => code === "unchecked-schema")
    .map(({ path, message }) => `${subject}${path && ` "${path}"`} ${message}.`);
  const warnings = [...new Set(unchecked)].map((message) => new Problem("unchecked-schema", message));
  const paths = [...new Set(remarks.flatMap(({ code, path }) => (code === "left-out" ? path : [])))];
  if (!paths.length) return warnings;
  const others = paths.length > MOST_NAMED ? ` and ${paths.length - MOST_NAMED} more` : "";
  const message = `What cannot be sent as JSON is left out: ${paths.slice(0, MOST_NAMED).join(", ")}${others}. Name it after @omit to confirm that.`;
  return [...warnings, new Problem("left-out", message)];
}
