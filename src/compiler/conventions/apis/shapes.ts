import { isRecord, type JsonSchema, typesOf } from "../../../core/json/json-schema.ts";
import { type ApiDocument, listOf, type Node, nodeOf, textOf } from "./document.ts";
import { isNullable, keywordsOf } from "./keywords.ts";

/** A schema with no `$ref`, `allOf`, `oneOf` or `nullable` at its top. Its subschemas are still the document's. */
export type Shape = JsonSchema;

const ANYTHING: Shape = {};
const MOST_BRANCHES = 5000;

const both = (first: unknown, second: unknown): JsonSchema => ({ allOf: [first, second] as JsonSchema[] });

/** What fits both, or a little more. */
function merged(first: Shape, second: Shape): Shape {
  if (!Object.keys(second).length) return first;
  if (!Object.keys(first).length) return second;
  const shape = { ...first, ...second };
  if (first.properties && second.properties) {
    shape.properties = { ...first.properties, ...second.properties };
    for (const [name, property] of Object.entries(first.properties))
      if (Object.hasOwn(second.properties, name)) shape.properties[name] = both(property, second.properties[name]);
  }
  if (first.items && second.items) shape.items = both(first.items, second.items);
  if (first.required && second.required) shape.required = [...new Set([...first.required, ...second.required])];
  if (first.anyOf && second.anyOf) shape.anyOf = first.anyOf.map((branch) => both(branch, { anyOf: second.anyOf }));
  return shape;
}

const orNull = ({ type, enum: choices, anyOf, ...rest }: Shape): Shape => ({
  ...(type && { type: [...new Set([...typesOf({ type }), "null"])] }),
  ...rest,
  ...(choices && { enum: [...new Set([...choices, null])] }),
  ...(anyOf && { anyOf: [...anyOf, { type: "null" }] }),
});

/** Reads a document's schemas one level at a time. The same schema always gives the same object. */
export class Shapes {
  readonly #document: ApiDocument;
  readonly #known = new WeakMap<Node, Shape>();
  readonly #names = new WeakMap<Shape, string>();

  constructor(document: ApiDocument) {
    this.#document = document;
  }

  of(raw: unknown): Shape {
    if (!isRecord(raw)) return ANYTHING;
    const known = this.#known.get(raw);
    if (known) return known;
    // A schema that is made of itself adds nothing to itself.
    this.#known.set(raw, ANYTHING);
    try {
      const shape = this.#read(raw);
      this.#known.set(raw, shape);
      return shape;
    } catch (error) {
      this.#known.delete(raw);
      throw error;
    }
  }

  /** What the document calls it, if anything. */
  nameOf(shape: Shape): string | undefined {
    return this.#names.get(shape);
  }

  /** A copy with `change` applied to each subschema, and without the properties that are only `unused`. */
  map(shape: Shape, unused: "readOnly" | "writeOnly", change: (child: Shape) => JsonSchema): JsonSchema {
    const { readOnly: _read, writeOnly: _write, anyOf, ...copy } = shape;
    if (shape.properties) {
      const members = Object.entries(shape.properties).map(([name, raw]) => [name, this.of(raw)] as const);
      const left = members.flatMap(([name, member]) => (member[unused] ? [name] : []));
      copy.properties = Object.fromEntries(
        members.flatMap(([name, member]) => (member[unused] ? [] : [[name, change(member)]])),
      );
      if (left.length && copy.required) copy.required = copy.required.filter((name) => !left.includes(name));
    }
    if (shape.items) copy.items = change(this.of(shape.items));
    if (shape.additionalProperties) copy.additionalProperties = change(this.of(shape.additionalProperties));
    // A subtype that extends the union of all subtypes is one of its own branches, and checking it would never end.
    if (anyOf && !this.branchesOf(shape).has(shape)) copy.anyOf = anyOf.map((branch) => change(this.of(branch)));
    return copy;
  }

  /** The branches of a union, and theirs. */
  branchesOf(shape: Shape): Set<Shape> {
    const found = new Set(shape.anyOf?.map((branch) => this.of(branch)));
    for (const { anyOf = [] } of found) {
      if (found.size > MOST_BRANCHES) throw new Error(`it has a union of over ${MOST_BRANCHES} schemas`);
      for (const branch of anyOf) found.add(this.of(branch));
    }
    return found;
  }

  #read(raw: Node): Shape {
    const parts = listOf(raw.allOf).map((part) => this.of(part));
    if (typeof raw.$ref === "string") {
      const target = this.of(this.#document.targetOf(raw.$ref));
      if (!this.#names.has(target)) this.#names.set(target, raw.$ref.replace(/.*\/|\.(json|ya?ml)#?$/g, ""));
      parts.unshift(target);
    }
    // Documents say oneOf of branches that overlap, and would then allow no value at all.
    for (const union of [raw.oneOf, raw.anyOf]) if (listOf(union).length) parts.push({ anyOf: union as Shape[] });
    const shape = withFittingExample([...parts, withTags(keywordsOf(raw), nodeOf(raw.discriminator))].reduce(merged));
    return isNullable(raw) ? orNull(shape) : shape;
  }
}

/** The values that choose a branch are often named nowhere else. */
function withTags(own: JsonSchema, { propertyName, mapping }: Node): JsonSchema {
  const tags = Object.keys(nodeOf(mapping)).slice(0, 50);
  if (!tags.length) return own;
  return {
    ...own,
    description: `${own.description ?? ""} ${textOf(propertyName)} is one of: ${tags.join(", ")}.`.trim(),
  };
}

/** A list's example is often the text of a whole query, which a model would copy. */
function withFittingExample(shape: Shape): Shape {
  if (!shape.examples || !shape.type || typesOf(shape).includes("string")) return shape;
  const { examples: _examples, ...rest } = shape;
  return rest;
}
