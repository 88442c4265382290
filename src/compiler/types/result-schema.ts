import type { Node } from "typescript/ast";
import { type Checker, type Signature, type Type, TypeFlags, type TypeReference } from "typescript/sync";
import { type JsonSchema, mapSchema } from "../../core/json/json-schema.ts";
import { mayBeAbsent, presentTypes } from "./present-types.ts";
import { Problem } from "./problem.ts";
import { withoutRepeats } from "./repeats.ts";
import { SchemaBuilder } from "./schema-builder.ts";
import { unionOf } from "./unions.ts";

const GENERATOR = /^(Async)?Generator$/;

/** What a call can end with. A generator that returns nothing ends with what it last yielded. */
function outcomesOf(checker: Checker, returned: Type): Type[] {
  if (!(returned.flags & TypeFlags.StructuredType)) return [returned];
  const type = checker.getAwaitedType(returned) ?? returned;
  if (!type.isTypeReference() || !GENERATOR.test(type.getSymbol()?.name ?? "")) return [type];
  const [yielded, result] = checker.getTypeArguments(type as TypeReference) as [Type, Type];
  return mayBeAbsent(result) ? [yielded, ...presentTypes(result)] : [result];
}

/** Leaves only what the types promise of a value. Nobody checks a tag on a result, and an object may have more in it. */
function loosened(schema: JsonSchema): JsonSchema {
  const { type, description, properties, anyOf, $ref, $defs, prefixItems, items, additionalProperties } = schema;
  // Such a property may hold undefined, and is then left out.
  const required = schema.required?.filter((name) =>
    Object.keys(properties?.[name] ?? {}).some((key) => key !== "description"),
  );
  const kept: JsonSchema = {
    ...{ type, description, properties, anyOf, $ref, $defs, enum: schema.enum, const: schema.const },
    required: required?.length ? required : undefined,
    // Clients that know only draft 7 would apply a tuple's `items` to all of its members.
    items: prefixItems ? undefined : items,
    additionalProperties: additionalProperties === false ? undefined : additionalProperties,
  };
  return Object.fromEntries(Object.entries(kept).filter(([, value]) => value !== undefined));
}

function schemaOf(checker: Checker, outcomes: Type[]): JsonSchema {
  const builder = new SchemaBuilder(checker, "result");
  const members = outcomes.flatMap((type) => (presentTypes(type).length ? [builder.schemaOf(type)] : []));
  // JSON has no undefined.
  const all = outcomes.some(mayBeAbsent) ? [...members, { type: "null" }] : members;
  const { defs: $defs, resolve } = builder;
  const root = resolve(unionOf(all.flatMap((member) => member.anyOf ?? [member])));
  const isObject = root.anyOf?.every((branch) => resolve(branch).type === "object");
  return withoutRepeats({ ...(isObject && { type: "object" }), ...root, ...(Object.keys($defs).length && { $defs }) });
}

/** The schema of what a tool's function returns, as JSON text. Undefined if that is not known, or not plain data. */
export function readResultSchema(checker: Checker, declaration: Node, instantiated?: Signature): string | undefined {
  const signature = instantiated ?? checker.getSignatureFromDeclaration(declaration);
  const returned = signature && checker.getReturnTypeOfSignature(signature);
  const outcomes = returned ? outcomesOf(checker, returned) : [];
  const present = outcomes.flatMap(presentTypes);
  if (present.some(({ flags }) => flags & TypeFlags.AnyOrUnknown) || !outcomes.length) return undefined;
  try {
    return JSON.stringify(mapSchema(schemaOf(checker, outcomes), loosened));
  } catch (error) {
    if (error instanceof Problem) return undefined;
    throw error;
  }
}
