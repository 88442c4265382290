// What the checker knows of a value that is a Standard Schema.
import { type Node, SyntaxKind } from "typescript/ast";
import { type Checker, SymbolFlags, type Type, TypeFlags } from "typescript/sync";
import type { SchemaSource } from "../../core/config/definition.ts";
import { presentTypes } from "./present-types.ts";
import type { Place } from "./schema-source.ts";

export interface NamedSchema {
  /** As the source writes it. */
  name: string;
  /** That of the schema itself. */
  type: Type;
  input: Type;
  output: Type;
  /** Absent if the running agent cannot get at it. */
  place?: Place;
  /** The type was taken with `z.input` or the like. */
  isForInput?: boolean;
}

const BRAND_FILE = /\/node_modules\/(zod|valibot|arktype|@ark)\//;

function typeAt(checker: Checker, type: Type | undefined, ...names: string[]): Type | undefined {
  const [name, ...rest] = names;
  if (!type || name === undefined) return type;
  const [only, another] = presentTypes(type);
  const isObject = only && !another && only.flags & TypeFlags.StructuredType;
  return typeAt(checker, isObject ? checker.getTypeOfPropertyOfType(only, name) : undefined, ...rest);
}

/** Undefined unless `type` is a schema's. Zod had no `~standard` before 3.24. */
export function sidesOf(checker: Checker, type: Type | undefined): Omit<NamedSchema, "name"> | undefined {
  const types = typeAt(checker, type, "~standard", "types");
  const isOldZod = !types && typeAt(checker, type, "safeParseAsync");
  const [input, output] = ["input", "output"].map((side) =>
    isOldZod ? typeAt(checker, type, `_${side}`) : typeAt(checker, types, side),
  );
  return type && input && output ? { type, input, output } : undefined;
}

/** The schema of one property, or without a name of a list's items, where Zod or Valibot keeps it. */
export function innerSchema(checker: Checker, outer: NamedSchema, name?: string): NamedSchema | undefined {
  const ways = name === undefined ? [["element"], ["item"]] : ["shape", "entries"].map((holder) => [holder, name]);
  for (const way of ways) {
    const sides = sidesOf(checker, typeAt(checker, outer.type, ...way));
    const place = outer.place && { ...outer.place, path: [...outer.place.path, ...way] };
    if (sides) return { ...outer, ...sides, place, name: [outer.name, ...way].join(".") };
  }
  return undefined;
}

/** For a schema that cannot describe itself as JSON Schema. */
export function describerOf(checker: Checker, { type }: NamedSchema): SchemaSource["describer"] {
  if (typeAt(checker, type, "~standard", "jsonSchema")) return undefined;
  if (typeAt(checker, type, "_zod")) return "zod4";
  if (typeAt(checker, type, "safeParseAsync")) return "zod3";
  return typeAt(checker, type, "~run") && "valibot";
}

/** Whether both hold the same values, `undefined` aside. */
function isSameType(checker: Checker, one: Type, other: Type): boolean {
  const fits = (source: Type, target: Type): boolean =>
    presentTypes(source).every((member) => checker.isTypeAssignableTo(member, target));
  // Assignability overlooks optional properties that only one of them has.
  const size = (type: Type): number =>
    Math.max(
      0,
      ...presentTypes(type).map((each) => (each.flags & TypeFlags.StructuredType ? each.getProperties().length : 0)),
    );
  return one.id === other.id || (fits(one, other) && fits(other, one) && size(one) === size(other));
}

/** Which of a schema's types `type` is, if either. */
export function sideOf(checker: Checker, type: Type, schema: NamedSchema): "input" | "output" | undefined {
  const sides = schema.isForInput ? (["input"] as const) : (["output", "input"] as const);
  return sides.find((side) => isSameType(checker, type, schema[side]));
}

/** Whether `type` is some of the members of a schema's union, as `Extract` leaves them, and can be sent as it is. */
export function isNarrowed(checker: Checker, type: Type, { input, output, isForInput }: NamedSchema): boolean {
  const members = new Set(output.isUnionType() && !isForInput ? presentTypes(output).map(({ id }) => id) : []);
  const own = presentTypes(type);
  return own.length > 0 && own.every((each) => members.has(each.id) && checker.isTypeAssignableTo(each, input));
}

/** Whether `type` has all that a schema of objects gives, unchanged, so that the schema can parse that part of it. */
export function includesOutput(checker: Checker, type: Type, { input, output, isForInput }: NamedSchema): boolean {
  if (isForInput || [input, output].some((side) => side.isUnionType() || !side.getProperties().length)) return false;
  return output.getProperties().every((property) => {
    const own = type.getProperty(property.name);
    if (!own || (own.flags ^ property.flags) & SymbolFlags.Optional) return false;
    return isSameType(checker, checker.getTypeOfSymbol(own), checker.getTypeOfSymbol(property));
  });
}

/** Whether a part of an intersection is a brand that only a schema can give. */
export const isSchemaBrand = (part: Type): boolean =>
  !!(part.flags & TypeFlags.Object) &&
  part
    .getProperties()
    .some(({ name, declarations }) => /brand/i.test(name) && BRAND_FILE.test(declarations[0]?.path ?? ""));

/** Whether a property was declared in the likes of `z.object({ … })`. */
export const isFieldOfSchema = (checker: Checker, declaration: Node | undefined): boolean =>
  (declaration?.kind === SyntaxKind.PropertyAssignment ||
    declaration?.kind === SyntaxKind.ShorthandPropertyAssignment) &&
  !!sidesOf(checker, checker.getTypeAtLocation(declaration));
