// The Standard Schemas behind a type: found among the user's modules, shown to the model, and used to parse.
import { isDeepStrictEqual } from "node:util";
import type { StandardJSONSchemaV1, StandardSchemaV1 } from "@standard-schema/spec";
import {
  type Checks,
  type CompiledTools,
  describerModuleOf,
  type SchemaSource,
  type TypeShape,
} from "../../core/config/definition.ts";
import { type JsonSchema, mapSchema, schemaAt } from "../../core/json/json-schema.ts";
import { type LoadedSchema, ParsingReader } from "./parsing-reader.ts";
import { ConstraintCopier } from "./with-constraints.ts";

type Modules = CompiledTools["modules"];

export interface LoadedShape {
  /** With the schemas' constraints and descriptions. It is only for showing: the schemas themselves judge. */
  inputSchema: JsonSchema;
  /** `checks` are those of the shape's own `inputSchema`. */
  readerWith(checks: Checks): ParsingReader;
}

interface ZodSchema {
  safeParseAsync(value: unknown): Promise<{ data?: unknown; error?: { issues: StandardSchemaV1.Issue[] } }>;
}

const DAY_MS = 86_400_000;

/** Each library's way to pass over what JSON Schema cannot say, such as a date or a refinement. */
const LENIENT: Record<string, Record<string, unknown>> = {
  zod: {
    unrepresentable: "any",
    override({ zodSchema, jsonSchema }: { zodSchema: { type?: string }; jsonSchema: JsonSchema }): void {
      if (zodSchema.type === "date") Object.assign(jsonSchema, { type: "string", format: "date-time" });
    },
  },
  arktype: { fallback: ({ base }: { base: JsonSchema }) => base },
};

function validatorOf(schema: object): LoadedSchema["validate"] {
  if (!("safeParseAsync" in schema)) return (value) => (schema as StandardSchemaV1)["~standard"].validate(value);
  // Zod's standard validator starts over when it meets a promise, and so runs the checks before that twice.
  return async (value) => {
    const { data, error } = await (schema as ZodSchema).safeParseAsync(value);
    return error ? { issues: error.issues } : { value: data };
  };
}

const isAboutNow = (value: unknown): boolean => Math.abs(new Date(value as string).getTime() - Date.now()) < DAY_MS;

async function jsonSchemaOf(schema: object, { describer }: SchemaSource, modules: Modules): Promise<JsonSchema> {
  const { jsonSchema, vendor = "" } = (schema as Partial<StandardJSONSchemaV1>)["~standard"] ?? {};
  const describe =
    describer && ((await modules[describerModuleOf(describer)]?.())?.describe as (schema: object) => JsonSchema);
  const read = (): JsonSchema =>
    (describe ? describe(schema) : jsonSchema?.input({ target: "draft-2020-12", libraryOptions: LENIENT[vendor] })) ??
    {};
  try {
    const [first, second] = [read(), read()];
    // A default that is computed, such as a new id or the time, will be another at the call.
    return mapSchema(first, ({ default: value, ...rest }, pointer) =>
      value === undefined || isAboutNow(value) || !isDeepStrictEqual(value, schemaAt(second, pointer)?.default)
        ? rest
        : { ...rest, default: value },
    );
  } catch {
    // The model then learns the rules from the refusals.
    return {};
  }
}

async function find({ name, module, path }: SchemaSource, modules: Modules): Promise<object> {
  const found = Object(path.reduce((holder: unknown, key) => Object(holder)[key], await modules[module]?.()));
  if ("~standard" in found || "safeParseAsync" in found) return found;
  throw new Error(`${name}, from ${module}, has the type of a schema but is none when the agent starts.`);
}

/** Works for any type that the compiler has read. It runs the modules that hold the schemas. */
export async function loadSchemas(shape: TypeShape, modules: Modules): Promise<LoadedShape> {
  const inputSchema: JsonSchema = JSON.parse(JSON.stringify(shape.inputSchema));
  const schemas: Record<string, LoadedSchema[]> = {};
  for (const [pointer, sources] of Object.entries(shape.parsers ?? {})) {
    schemas[pointer] = [];
    for (const source of sources) {
      const schema = await find(source, modules);
      schemas[pointer].push({ ...source, validate: validatorOf(schema) });
      const described = await jsonSchemaOf(schema, source, modules);
      const target = schemaAt(inputSchema, pointer) ?? {};
      // A schema for some of the properties says nothing of the object that they stand in.
      const { type, properties } = described;
      new ConstraintCopier(inputSchema, described).copy(
        target,
        source.keys && properties ? { type, properties } : described,
      );
    }
  }
  return {
    inputSchema: JSON.parse(JSON.stringify(inputSchema)),
    readerWith: (checks) => new ParsingReader(shape, checks, schemas),
  };
}
