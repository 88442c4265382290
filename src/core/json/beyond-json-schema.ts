import type { StandardSchemaV1 } from "@standard-schema/spec";
import { isRecord } from "./json-schema.ts";

/** What Zod documents for libraries that read its schemas, and checks, under `_zod.def`. */
interface Definition {
  type?: string;
  check?: string;
  pattern?: unknown;
  [key: string]: unknown;
}

const DESCRIBED = new Set(
  `string number boolean null literal template_literal enum any unknown never object record array tuple union intersection
  optional nullable nonoptional default readonly lazy less_than greater_than multiple_of number_format min_length
  max_length length_equals string_format describe meta`.split(/\s+/),
);
/** A coercion, a format of one's own, and the options of a URL. */
const UNDESCRIBED_OPTIONS = ["coerce", "fn", "hostname", "protocol", "normalize"];

/** Whether a schema checks or changes a value in ways that its JSON Schema does not tell. Only Zod lets us see that none does. */
export function goesBeyondJsonSchema(schema: StandardSchemaV1): boolean {
  if (!("_zod" in schema)) return true;
  const parts = new Set<unknown>([schema]);
  for (const part of parts) {
    const { def, innerType } = (part as { _zod: { def: Definition; innerType?: unknown } })._zod;
    if ([def.type, def.check].some((kind) => kind && !DESCRIBED.has(kind))) return true;
    if (UNDESCRIBED_OPTIONS.some((option) => def[option])) return true;
    if (def.pattern instanceof RegExp && /[ims]/.test(def.pattern.flags)) return true;
    const inner = [innerType, ...Object.values(def), ...Object.values(def.shape ?? {})].flat();
    for (const each of inner) if (isRecord(each) && "_zod" in each) parts.add(each);
  }
  return false;
}
