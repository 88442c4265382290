// The type arguments of `generate`, `delegate`, `ask` and `receive`, as the compiler has read them.
import type { CompiledType } from "../../core/config/definition.ts";
import type { ArgumentReader } from "../../core/json/argument-reader.ts";
import type { JsonSchema } from "../../core/json/json-schema.ts";
import { readerOf } from "../../loading/load-tools.ts";

export interface ValueType {
  /** Absent where the call names no type. */
  id?: string;
  /** Absent for any text, and for any value. Its `$comment` is the id. */
  schema?: JsonSchema;
  /** What is wrong with this JSON, if anything. */
  problemWith(json: unknown): Promise<string | undefined>;
  /** The value, with its dates and the like made real. Throws if the JSON does not fit. */
  read(json: unknown): unknown;
}

export const ANY: ValueType = { problemWith: async () => undefined, read: (json) => json };

const NOT_TEXT = '"value" must be of type string';

export const TEXT: ValueType = {
  problemWith: async (json) => (typeof json === "string" ? undefined : NOT_TEXT),
  read(json) {
    if (typeof json !== "string") throw new Error(NOT_TEXT);
    return json;
  },
};

function toValueType(id: string, compiled: CompiledType): ValueType {
  const { properties, $defs } = compiled.inputSchema;
  const own = properties?.value ?? {};
  const isText = own.type === "string" && Object.keys(own).length === 1;
  let reader: ArgumentReader | undefined;
  const check = (value: unknown): ReturnType<ArgumentReader["read"]> => (reader ??= readerOf(compiled)).read({ value });
  return {
    id,
    schema: isText ? undefined : { ...own, ...($defs && { $defs }), $comment: id },
    problemWith: async (json) => check(json).problem,
    read(json) {
      const read = check(json);
      if (read.problem !== undefined) throw new Error(read.problem);
      return reader?.revive(read.arguments).value;
    },
  };
}

export const valueTypesOf = (compiled: Record<string, CompiledType> = {}): Map<string, ValueType> =>
  new Map(Object.entries(compiled).map(([id, type]) => [id, toValueType(id, type)]));
