import type { Check, Checks, NativeType } from "../config/definition.ts";
import { messageOf } from "../errors/error.ts";
import { exactNumber, readJson } from "./exact-json.ts";
import { isRecord, type JsonSchema, schemaAt, typesOf } from "./json-schema.ts";
import { describeErrors } from "./schema-errors.ts";

export type Arguments = Record<string, unknown>;

export type Parsed<Value = unknown> = { value: Value; problem?: undefined } | { problem: string };

type Change = (child: unknown, schema: JsonSchema, key: string | number) => unknown;

/** Each gives undefined for a value that it cannot use. */
const REVIVE: Record<NativeType, (value: never) => unknown> = {
  Date: (text: string) => (Number.isNaN(Date.parse(text)) ? undefined : new Date(text)),
  URL: (text: string) => (URL.canParse(text) ? new URL(text) : undefined),
  bigint: (text: string) => BigInt(text),
  Set: (items: unknown[]) => new Set(items),
  Map: (entries: object) => new Map(Object.entries(entries)),
  NumberMap: (entries: object) => new Map(Object.entries(entries).map(([key, item]) => [Number(key), item])),
};

function decodeText(text: string, types: string[]): unknown {
  if (types.includes("boolean") && (text === "true" || text === "false")) return text === "true";
  const number = types.includes("number") || types.includes("integer") ? exactNumber(text) : undefined;
  if (number !== undefined) return number;
  const { value } = types.includes("object") || types.includes("array") ? readJson(text) : { value: undefined };
  return typeof value === "object" && value !== null ? value : text;
}

/** Turns what a model or a person sent into the arguments of one tool. */
export class ArgumentReader {
  readonly #root: JsonSchema;
  readonly #checks: Map<JsonSchema | undefined, Check>;
  readonly #natives: Map<JsonSchema | undefined, NativeType>;
  readonly #defaults: [string, unknown][];

  /** Set if schemas are behind the type. It takes the place of `revive`, and runs the user's code. */
  parse?(valid: Arguments): Promise<Parsed<Arguments>>;
  /** With `parse`: a reader that passes over what the schemas parse, for values that they have made. */
  outsideSchemas?(): Promise<ArgumentReader>;

  constructor(root: JsonSchema, checks: Checks, natives: Record<string, NativeType> = {}) {
    const bySchema = <Value>(byPointer: Record<string, Value>): Map<JsonSchema | undefined, Value> =>
      new Map(Object.entries(byPointer).map(([pointer, value]) => [schemaAt(root, pointer), value]));
    this.#root = root;
    this.#checks = bySchema(checks);
    this.#natives = bySchema(natives);
    this.#defaults = Object.entries(root.properties ?? {})
      .filter(([, property]) => property.default !== undefined)
      .map(([name, property]) => [name, property.default]);
  }

  /** Valid JSON arguments after lossless repairs and defaults, or what is wrong with them. */
  read(given: unknown): { arguments: Arguments; problem?: undefined } | { problem: string } {
    const check = this.#checks.get(this.#root) as Check;
    const isValid = check(given);
    const value = isValid ? given : this.#repair(given, this.#root, new Map());
    if (!isValid && !check(value)) return { problem: describeErrors(check.errors ?? [], "the arguments") };
    const valid = value as Arguments;
    try {
      // The formats admit a few values that JavaScript does not, such as a leap second.
      if (this.#natives.size) this.revive(valid);
    } catch (error) {
      return { problem: messageOf(error) };
    }
    const missing = this.#defaults.filter(([name]) => !Object.hasOwn(valid, name) || valid[name] === undefined);
    return { arguments: missing.length ? { ...valid, ...Object.fromEntries(missing) } : valid };
  }

  /** A copy for the function, which may change it, with dates, URLs and the like made real. */
  revive(valid: Arguments): Arguments {
    return this.#revive(valid, this.#root, "") as Arguments;
  }

  protected resolve(schema: JsonSchema): JsonSchema {
    return (schema.$ref && schemaAt(this.#root, schema.$ref)) || schema;
  }

  protected fits(value: unknown, branch: JsonSchema): boolean {
    return this.#checks.get(branch)?.(value) ?? false;
  }

  protected mapChildren(value: unknown, schema: JsonSchema, change: Change): unknown {
    const orAny = (child: unknown): JsonSchema => (isRecord(child) ? child : {});
    if (Array.isArray(value)) {
      return value.map((item, index) => change(item, orAny(schema.prefixItems?.[index] ?? schema.items), index));
    }
    if (!isRecord(value)) return value;
    const { properties = {}, additionalProperties } = schema;
    const schemaOf = (name: string): unknown =>
      Object.hasOwn(properties, name) ? properties[name] : additionalProperties;
    return Object.fromEntries(
      Object.entries(value).map(([name, item]) => [name, change(item, orAny(schemaOf(name)), name)]),
    );
  }

  #revive(value: unknown, reference: JsonSchema, path: string): unknown {
    const schema = this.resolve(reference);
    const branch = this.#natives.size ? schema.anyOf?.find((option) => this.fits(value, option)) : undefined;
    const chosen = branch ? this.#revive(value, branch, path) : value;
    // An API's object may have properties of its own beside a union.
    if (branch && !schema.properties) return chosen;
    const copy = this.mapChildren(chosen, schema, (child, childSchema, key) =>
      this.#revive(child, childSchema, `${path}.${key}`),
    );
    return this.toNative(copy, schema, path);
  }

  protected toNative(copy: unknown, schema: JsonSchema, path: string): unknown {
    const native = this.#natives.get(schema);
    if (!native || copy === undefined || copy === null) return copy;
    const revived = REVIVE[native](copy as never);
    if (revived === undefined) throw new Error(`"${path.slice(1)}" is not a usable ${native}`);
    return revived;
  }

  #acceptsNull(reference: JsonSchema): boolean {
    const schema = this.resolve(reference);
    const branches = schema.anyOf ?? schema.oneOf;
    if (branches) return branches.some((branch) => this.fits(null, branch));
    return schema.enum ? schema.enum.includes(null) : !schema.type || typesOf(schema).includes("null");
  }

  /** `tried` keeps the branches of a recursive union from repairing the same value again and again. */
  #repair(given: unknown, reference: JsonSchema, tried: Map<JsonSchema, Map<unknown, unknown>>): unknown {
    const schema = this.resolve(reference);
    const branches = schema.anyOf ?? schema.oneOf;
    if (branches && !schema.properties) {
      const known = tried.get(schema) ?? new Map<unknown, unknown>();
      tried.set(schema, known);
      if (!known.has(given)) known.set(given, this.#repairUnion(given, branches, tried));
      return known.get(given);
    }
    const types = typesOf(schema);
    // Such as an order's number. Only a whole one is sure to read as it was written.
    if (Number.isSafeInteger(given) && types.includes("string") && !types.some((type) => /number|integer/.test(type)))
      return String(given);
    const value = typeof given === "string" && !types.includes("string") ? decodeText(given, types) : given;
    const repaired = this.mapChildren(value, schema, (child, childSchema) => this.#repair(child, childSchema, tried));
    if (!isRecord(repaired)) return repaired;
    for (const [name, property] of Object.entries(schema.properties ?? {})) {
      const meansAbsent = repaired[name] === null && !schema.required?.includes(name) && !this.#acceptsNull(property);
      if (meansAbsent) delete repaired[name];
    }
    return repaired;
  }

  #repairUnion(given: unknown, branches: JsonSchema[], tried: Map<JsonSchema, Map<unknown, unknown>>): unknown {
    if (branches.some((branch) => this.fits(given, branch))) return given;
    for (const branch of branches) {
      const repaired = this.#repair(given, branch, tried);
      if (this.fits(repaired, branch)) return repaired;
    }
    return given;
  }
}
