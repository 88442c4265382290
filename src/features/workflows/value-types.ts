// The type arguments of `generate`, `delegate`, `ask` and `receive`, as the compiler has read them.
import type { CompiledTools, CompiledType } from "../../core/config/definition.ts";
import { messageOf } from "../../core/errors/error.ts";
import type { Parsed } from "../../core/json/argument-reader.ts";
import type { JsonSchema } from "../../core/json/json-schema.ts";
import { whileLoading } from "../../loading/load-tools.ts";
import { type LoadedType, loadType } from "../../loading/load-type.ts";

export interface ValueType {
  /** Absent where the call names no type. */
  id?: string;
  /** Absent for any text, and for any value. Its `$comment` is the id. */
  schema?: JsonSchema;
  /** Whether schemas stand behind the type. They have rules that `schema` lacks or tells only roughly. */
  isParsed?: boolean;
  /** What to store of this JSON, or what is wrong with it. Schemas parse it here, so that no replay asks them again. */
  take(json: unknown): Promise<Parsed>;
  /** The value of what was stored, with its dates and the like made real. Throws if that does not fit. */
  read(stored: unknown): unknown;
}

export const ANY: ValueType = { take: async (value) => ({ value }), read: (json) => json };

const NOT_TEXT = '"value" must be of type string';

export const TEXT: ValueType = {
  take: async (value) => (typeof value === "string" ? { value } : { problem: NOT_TEXT }),
  read(json) {
    if (typeof json !== "string") throw new Error(NOT_TEXT);
    return json;
  },
};

function toValueType(id: string, { inputSchema, reader }: LoadedType, isParsed: boolean): ValueType {
  const { properties, $defs } = inputSchema;
  const own = properties?.value ?? {};
  const isText = own.type === "string" && Object.keys(own).length === 1 && !isParsed;
  return {
    id,
    isParsed,
    schema: isText ? undefined : { ...own, ...($defs && { $defs }), $comment: id },
    async take(value) {
      const read = reader().read({ value });
      if (read.problem !== undefined) return read;
      const parsed = await reader()
        .parse?.(read.arguments)
        .catch((error) => ({ problem: messageOf(error) }));
      if (!parsed) return { value };
      return "value" in parsed ? { value: parsed.value.value } : parsed;
    },
    read(value) {
      if (isParsed) return value;
      const read = reader().read({ value });
      if (read.problem !== undefined) throw new Error(read.problem);
      return reader().revive(read.arguments).value;
    },
  };
}

export async function valueTypesOf(
  compiled: Record<string, CompiledType> = {},
  modules: CompiledTools["modules"],
): Promise<Map<string, ValueType>> {
  const types = new Map<string, ValueType>();
  for (const [id, type] of Object.entries(compiled)) {
    const loaded = await whileLoading("A workflow's schema", () => loadType(type, modules));
    types.set(id, toValueType(id, loaded, !!type.parsers));
  }
  return types;
}
