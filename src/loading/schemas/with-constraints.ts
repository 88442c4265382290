// The types give the shape that is sent, dates and all. A library's JSON Schema adds what types cannot say.
import { isDeepStrictEqual } from "node:util";
import { fullFormats } from "ajv-formats/dist/formats.js";
import { isRecord, type JsonSchema, schemaAt, typesOf } from "../../core/json/json-schema.ts";

const TAKEN =
  `description default examples minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minLength maxLength
  pattern format minItems maxItems uniqueItems minProperties maxProperties`.split(/\s+/);
const DEEPEST = 12;

const asNumber = (type: string): string => (type === "integer" ? "number" : type);
const valuesOf = (schema: JsonSchema): unknown[] | undefined =>
  schema.enum ?? ("const" in schema ? [schema.const] : undefined);
const namesOf = ({ properties = {} }: JsonSchema): string[] => Object.keys(properties).sort();
const isShapeless = (schema: JsonSchema): boolean => !schema.type && !schema.anyOf && !schema.$ref && !valuesOf(schema);

/** JSON Schema's patterns are read with the `u` flag, under which a needless escape such as `\_` is a mistake. */
function portable(pattern: unknown): string | undefined {
  if (typeof pattern !== "string") return undefined;
  const plain = pattern.replace(/\\(.)/gs, (escaped, sign) =>
    /[a-z\d^$\\.*+?()[\]{}|/-]/i.test(sign) ? escaped : sign,
  );
  return [plain, plain.replace(/\\(.)/gs, (escaped, sign) => (sign === "-" ? "\\x2d" : escaped))].find((candidate) => {
    try {
      return new RegExp(candidate, "u");
    } catch {
      return false;
    }
  });
}

function keywordsOf(source: JsonSchema): JsonSchema {
  const given: JsonSchema = { ...source, pattern: portable(source.pattern) };
  const isKnownFormat = Object.hasOwn(fullFormats, String(given.format));
  const isNoise = (keyword: string): boolean =>
    // The bounds of every whole number, and the long pattern that spells out a format.
    given[keyword] === undefined ||
    (/^m..imum$/.test(keyword) && Math.abs(Number(given[keyword])) === Number.MAX_SAFE_INTEGER) ||
    keyword === (isKnownFormat ? "pattern" : "format");
  return Object.fromEntries(TAKEN.filter((keyword) => !isNoise(keyword)).map((keyword) => [keyword, given[keyword]]));
}

/** Copies the constraints and descriptions of a library's JSON Schema into the matching places of ours. */
export class ConstraintCopier {
  readonly #ours: JsonSchema;
  readonly #theirs: JsonSchema;
  readonly #followed = new Set<string>();

  constructor(ours: JsonSchema, theirs: JsonSchema) {
    this.#ours = ours;
    this.#theirs = theirs;
  }

  /** Changes `target`, which is a part of ours. */
  copy(target: JsonSchema, given: unknown, depth = 0): void {
    if (!isRecord(given)) return;
    const source = this.#flat(given);
    const branches = this.#branchesOf(source);
    const { description } = target;
    if (isShapeless(target)) this.#adopt(target, source, branches, depth);
    else if (target.$ref) {
      const isNew = !this.#followed.has(target.$ref);
      this.#followed.add(target.$ref);
      if (isNew) this.copy(schemaAt(this.#ours, target.$ref) ?? {}, { ...source, description: undefined }, depth);
      if (source.description) target.description ??= source.description;
      return;
    } else if (target.anyOf) {
      for (const branch of target.anyOf)
        for (const match of this.#matches(branch, branches)) this.copy(branch, match, depth);
    } else for (const match of this.#matches(target, branches)) this.#copyInto(target, match, depth);
    // A comment on the type was written for the model, so it comes first.
    Object.assign(target, keywordsOf(source), description && { description });
  }

  #copyInto(target: JsonSchema, source: JsonSchema, depth: number): void {
    Object.assign(target, keywordsOf(source));
    if (typesOf(source).includes("integer") && target.type && !typesOf(source).includes("number")) {
      const types = typesOf(target).map((type) => (type === "number" ? "integer" : type));
      target.type = types.length === 1 ? types[0] : types;
    }
    for (const [name, property] of Object.entries(target.properties ?? {}))
      this.copy(property, source.properties?.[name], depth);
    const members = source.prefixItems ?? (Array.isArray(source.items) ? source.items : []);
    for (const [index, member] of (target.prefixItems ?? []).entries()) this.copy(member, members[index], depth);
    for (const keyword of ["items", "additionalProperties"])
      if (isRecord(target[keyword])) this.copy(target[keyword], source[keyword], depth);
  }

  /** Where the types say only `unknown`, as for a coercion, the shape comes from the library too. */
  #adopt(target: JsonSchema, source: JsonSchema, branches: JsonSchema[], depth: number): void {
    if (depth > DEEPEST) return;
    const fresh = (part: unknown): JsonSchema => {
      const made = {};
      this.copy(made, part, depth + 3);
      return made;
    };
    if (branches[0] !== source) return void Object.assign(target, { anyOf: branches.map(fresh) });
    const { type, required, properties, items } = source;
    const named = properties && Object.entries(properties).map(([name, property]) => [name, fresh(property)]);
    Object.assign(target, type && { type }, valuesOf(source) && { enum: valuesOf(source) }, required && { required });
    Object.assign(
      target,
      named && { properties: Object.fromEntries(named) },
      isRecord(items) && { items: fresh(items) },
    );
  }

  /** With its reference followed and its `allOf` joined. */
  #flat({ $ref, allOf = [], ...own }: JsonSchema, depth = 0): JsonSchema {
    const referred = $ref ? schemaAt(this.#theirs, $ref) : undefined;
    const parts =
      depth > DEEPEST ? [] : [...(referred ? [referred] : []), ...allOf].map((part) => this.#flat(part, depth + 1));
    const properties = Object.assign({}, ...[...parts, own].map((part) => part.properties));
    return Object.assign({}, ...parts, own, Object.keys(properties).length && { properties });
  }

  #branchesOf(source: JsonSchema, depth = 0): JsonSchema[] {
    const branches = depth > DEEPEST ? undefined : (source.anyOf ?? source.oneOf);
    return branches?.flatMap((branch) => this.#branchesOf(this.#flat(branch), depth + 1)) ?? [source];
  }

  /** For each of the target's types, the one branch that stands for it. Of two, neither's rules hold for sure. */
  #matches(reference: JsonSchema, branches: JsonSchema[]): JsonSchema[] {
    if (branches.length === 1) return branches;
    const target = (reference.$ref && schemaAt(this.#ours, reference.$ref)) || reference;
    const hasSameTags = ({ properties = {} }: JsonSchema): boolean =>
      Object.entries(properties).every(([name, property]) => {
        const [theirs, ours] = [property, target.properties?.[name] ?? {}].map(valuesOf);
        return !theirs || !ours || theirs.some((value) => ours.includes(value));
      });
    return typesOf(target).flatMap((type) => {
      const found = branches.filter((branch) => typesOf(branch).map(asNumber).includes(type) && hasSameTags(branch));
      const closest =
        found.length > 1 ? found.filter((branch) => isDeepStrictEqual(namesOf(branch), namesOf(target))) : found;
      return closest.length === 1 ? closest : [];
    });
  }
}
