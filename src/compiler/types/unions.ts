import type { JsonSchema } from "../../core/json/json-schema.ts";

const isOnly = (schema: JsonSchema, ...keywords: string[]): boolean =>
  Object.keys(schema).length === keywords.length && keywords.every((keyword) => keyword in schema);

const oneOrAll = (types: string[]): string | string[] => (types.length === 1 ? (types[0] as string) : types);

/** The shortest schema for a union: literals become an `enum` and plain types a list. */
export function unionOf(members: JsonSchema[]): JsonSchema {
  const plain = new Set(members.filter((member) => isOnly(member, "type")).map(({ type }) => type as string));
  let literals = members.filter((member) => isOnly(member, "type", "const"));
  const others = members.filter((member) => !isOnly(member, "type") && !literals.includes(member));
  if (literals.filter(({ type }) => type === "boolean").length === 2) plain.add("boolean");
  // `"a" | "b" | (string & {})` takes any text, and tells which is known.
  const examples = literals
    .filter(({ type }) => type !== "boolean" && plain.has(type as string))
    .map((each) => each.const);
  literals = literals.filter(({ type }) => !plain.has(type as string));

  const branches: JsonSchema[] = [];
  if (literals.length && plain.delete("null")) literals.push({ type: "null", const: null });
  if (literals.length === 1) branches.push(...literals);
  else if (literals.length) {
    const type = oneOrAll([...new Set(literals.map((literal) => literal.type as string))]);
    branches.push({ type, enum: literals.map((literal) => literal.const) });
  }
  branches.push(...new Map(others.map((other) => [JSON.stringify(other), other])).values());
  if (plain.size) {
    const type = oneOrAll([...plain].sort((a, b) => Number(a === "null") - Number(b === "null")));
    branches.push({ type, ...(examples.length && { examples }) });
  }
  return branches.length === 1 ? (branches[0] as JsonSchema) : { anyOf: branches };
}
