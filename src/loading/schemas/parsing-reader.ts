import type { StandardSchemaV1 } from "@standard-schema/spec";
import type { Checks, SchemaSource, TypeShape } from "../../core/config/definition.ts";
import { ArgumentReader, type Arguments, type Parsed } from "../../core/json/argument-reader.ts";
import { describeIssue } from "../../core/json/foreign-schema.ts";
import { isRecord, type JsonSchema, mapSchema, schemaAt } from "../../core/json/json-schema.ts";

export interface LoadedSchema extends SchemaSource, Pick<StandardSchemaV1.Props, "validate"> {}

const MOST_ISSUES = 8;

type Path = (string | number)[];

/** Also parses each value by the schemas behind its type. */
export class ParsingReader extends ArgumentReader {
  readonly #root: JsonSchema;
  readonly #schemas: Map<JsonSchema | undefined, LoadedSchema[]>;
  #outside: ArgumentReader | undefined;

  constructor({ inputSchema, natives }: TypeShape, checks: Checks, schemas: Record<string, LoadedSchema[]>) {
    super(inputSchema, checks, natives);
    this.#root = inputSchema;
    this.#schemas = new Map(Object.entries(schemas).map(([pointer, list]) => [schemaAt(inputSchema, pointer), list]));
  }

  override async parse(valid: unknown): Promise<Parsed<Arguments>> {
    const issues: string[] = [];
    const value = (await this.#parse(valid, this.#root, [], issues)) as Arguments;
    return issues.length ? { problem: issues.slice(0, MOST_ISSUES).join("; ") } : { value };
  }

  override async outsideSchemas(): Promise<ArgumentReader> {
    if (this.#outside) return this.#outside;
    const { compileChecks } = await import("../../core/json/schema-compiler.ts");
    const open = mapSchema(this.#root, (schema, pointer) => {
      const own = this.#schemas.get(schemaAt(this.#root, pointer));
      if (!own) return schema;
      if (own.some(({ keys }) => !keys)) return { $defs: schema.$defs };
      const isOutside = (name: string): boolean => !own.some(({ keys }) => keys?.includes(name));
      const properties = Object.fromEntries(
        Object.entries(schema.properties ?? {}).filter(([name]) => isOutside(name)),
      );
      return { ...schema, properties, required: schema.required?.filter(isOutside), additionalProperties: true };
    });
    return (this.#outside = new ArgumentReader(open, compileChecks(open)));
  }

  async #parse(given: unknown, reference: JsonSchema, path: Path, issues: string[]): Promise<unknown> {
    if (issues.length >= MOST_ISSUES) return undefined;
    const schema = this.resolve(reference);
    const own = this.#schemas.get(reference) ?? this.#schemas.get(schema) ?? [];
    let value = await (schema.anyOf
      ? this.#union(given, schema.anyOf, path, issues)
      : this.#parts(given, schema, path, issues));
    for (const loaded of own) value = await this.#apply(loaded, value, path, issues);
    return value;
  }

  /** To the types, `Email | Phone` is text twice, so each branch that fits is tried. */
  async #union(given: unknown, branches: JsonSchema[], path: Path, issues: string[]): Promise<unknown> {
    const refusals: string[] = [];
    for (const branch of branches.filter((each) => this.fits(given, each))) {
      const found: string[] = [];
      const value = await this.#parse(given, branch, path, found);
      if (!found.length) return value;
      refusals.push(found.join("; "));
    }
    if (refusals.length) issues.push([...new Set(refusals)].join(", or "));
    return given;
  }

  async #parts(given: unknown, schema: JsonSchema, path: Path, issues: string[]): Promise<unknown> {
    const gaps = Object.entries((isRecord(given) && schema.properties) || {}).filter(
      ([name, property]) =>
        !Object.hasOwn(given as object, name) && this.#schemas.get(property)?.some((each) => each.fillsGap),
    );
    const whole = gaps.length
      ? { ...(given as object), ...Object.fromEntries(gaps.map(([name]) => [name, undefined])) }
      : given;
    const children: [key: string | number, schema: JsonSchema][] = [];
    const copy = this.mapChildren(whole, schema, (child, childSchema, key) => {
      if (typeof child === "object" || this.#mayChange(childSchema)) children.push([key, childSchema]);
      return child;
    }) as Record<string | number, unknown>;
    for (const [key, childSchema] of children)
      copy[key] = await this.#parse(copy[key], childSchema, [...path, key], issues);
    return this.toNative(copy, schema, "");
  }

  /** Of a value that has no parts. Waiting for each plain number of a long list would be slow. */
  #mayChange(schema: JsonSchema): boolean {
    return this.#schemas.has(schema) || !!schema.anyOf || !!schema.$ref || schema.type === "string";
  }

  async #apply(
    { validate, keys, onlyChecks }: LoadedSchema,
    value: unknown,
    path: Path,
    issues: string[],
  ): Promise<unknown> {
    const pick = (isWanted: boolean): object =>
      Object.fromEntries(Object.entries(value as object).filter(([key]) => keys?.includes(key) === isWanted));
    const result = await validate(keys ? pick(true) : value);
    if (result.issues) {
      issues.push(
        ...[...result.issues]
          .slice(0, MOST_ISSUES)
          .map((issue) => describeIssue({ message: issue.message, path: [...path, ...(issue.path ?? [])] })),
      );
      return value;
    }
    if (onlyChecks) return value;
    return keys ? { ...pick(false), ...(result.value as object) } : result.value;
  }
}
