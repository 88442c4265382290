import equal from "ajv/dist/runtime/equal.js";
import ucs2length from "ajv/dist/runtime/ucs2length.js";
import { fullFormats } from "ajv-formats/dist/formats.js";
import type { Checks, CompiledTools, CompiledType } from "../core/config/definition.ts";
import { ArgumentReader } from "../core/json/argument-reader.ts";
import type { JsonSchema } from "../core/json/json-schema.ts";

// What the validators that Ajv generated ask for. These are CommonJS modules, imported whole.
const VALIDATOR_IMPORTS: Record<string, unknown> = {
  "ajv/dist/runtime/equal": equal,
  "ajv/dist/runtime/ucs2length": ucs2length,
  formats: fullFormats,
};

export interface LoadedType {
  /** For showing, with what the schemas behind the type add. */
  inputSchema: JsonSchema;
  reader(): ArgumentReader;
}

/** Any type that the compiler has read, with the schemas behind it. Its validators are made on first use. */
export async function loadType(type: CompiledType, modules: CompiledTools["modules"]): Promise<LoadedType> {
  const { inputSchema, readerWith } = type.parsers
    ? await (await import("./schemas/load-schemas.ts")).loadSchemas(type, modules)
    : {
        inputSchema: type.inputSchema,
        readerWith: (checks: Checks) => new ArgumentReader(type.inputSchema, checks, type.natives),
      };
  let reader: ArgumentReader | undefined;
  return { inputSchema, reader: () => (reader ??= readerWith(type.checks((id) => VALIDATOR_IMPORTS[id]))) };
}
