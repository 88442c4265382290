// The schemas that other libraries make: Standard Schema, and the AI SDK's own.
import type { StandardSchemaV1 } from "@standard-schema/spec";
import { messageOf } from "../errors/error.ts";
import type { Parsed } from "./argument-reader.ts";
import { isRecord, type JsonSchema } from "./json-schema.ts";

export interface ForeignSchema {
  jsonSchema: JsonSchema;
  /** Applies what JSON Schema cannot say, such as refinements and transforms. */
  parse?(value: unknown): Parsed | Promise<Parsed>;
}

interface SdkSchema {
  jsonSchema: JsonSchema;
  validate?(value: unknown): PromiseLike<SdkResult> | SdkResult;
}

type SdkResult = { success: true; value: unknown } | { success: false; error: unknown };

const isPending = <Value>(value: Value | PromiseLike<Value>): value is PromiseLike<Value> =>
  typeof Object(value).then === "function";

/** Stays synchronous where the library does. */
const andThen = <Value>(value: Value | PromiseLike<Value>, next: (value: Value) => Parsed): Parsed | Promise<Parsed> =>
  isPending(value) ? Promise.resolve(value).then(next) : next(value);

/** Names the field, which the model needs in order to correct it. */
export function describeIssue({ message, path = [] }: StandardSchemaV1.Issue): string {
  const field = path.map((part) => String(typeof part === "object" ? part.key : part)).join(".");
  return field ? `"${field}": ${message}` : message;
}

function fromStandard({ "~standard": standard }: StandardSchemaV1): ForeignSchema {
  const converter = Reflect.get(standard, "jsonSchema");
  if (!converter) {
    const remedy =
      standard.vendor === "zod" ? 'Wrap it in zodSchema() from "ai"' : "Give it a Standard JSON Schema converter";
    throw new Error(`this ${standard.vendor} schema cannot describe itself as JSON Schema. ${remedy}`);
  }
  return {
    jsonSchema: converter.input({ target: "draft-2020-12" }),
    parse: (value) =>
      andThen(standard.validate(value), (result) =>
        result.issues ? { problem: result.issues.map(describeIssue).join("; ") } : { value: result.value },
      ),
  };
}

function fromSdk({ jsonSchema, validate }: SdkSchema): ForeignSchema {
  if (isPending(jsonSchema)) throw new Error("its JSON Schema is a promise. Await it first");
  const toParsed = (result: SdkResult): Parsed =>
    result.success ? { value: result.value } : { problem: messageOf(result.error) };
  return { jsonSchema, parse: validate && ((value) => andThen(validate(value), toParsed)) };
}

/** Throws if the schema cannot be shown to a model. */
export function readSchema(schema: unknown): ForeignSchema {
  // Some libraries' schemas are functions, so this comes before the AI SDK's lazy ones.
  if ("~standard" in Object(schema)) return fromStandard(schema as StandardSchemaV1);
  if (typeof schema === "function") return readSchema(schema());
  if (!isRecord(schema)) throw new Error("it is no schema");
  return Symbol.for("vercel.ai.schema") in schema ? fromSdk(schema as unknown as SdkSchema) : { jsonSchema: schema };
}
