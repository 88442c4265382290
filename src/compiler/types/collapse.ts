import { isTypeReferenceNode, type Node, type ParameterDeclaration, SyntaxKind } from "typescript/ast";
import type { Checker } from "typescript/sync";
import type { JsonSchema } from "../../core/json/json-schema.ts";
import { parsersOf } from "./parsed-types.ts";
import { Problem } from "./problem.ts";
import { isLibraryFile, originalOf } from "./symbols.ts";
import { partsOf, textOf, typeNodeOf } from "./syntax.ts";

const DEEPEST = 8;

/** Whether the source says "any object" in so many words, as with `object` or `Record<string, unknown>`. */
function isMeant(checker: Checker, node: Node | undefined, depth = 0): boolean {
  if (!node || depth > DEEPEST) return true;
  const { types, typeArguments } = partsOf(node);
  if (types) return [...types].every((part) => isMeant(checker, part, depth + 1));
  if (node.kind === SyntaxKind.IndexedAccessType || node.kind === SyntaxKind.MappedType) return false;
  if (!isTypeReferenceNode(node)) return true;
  const symbol = originalOf(checker, checker.getSymbolAtLocation(node.typeName));
  const [handle] = symbol?.declarations ?? [];
  if (symbol?.name === "Readonly") return isMeant(checker, typeArguments?.[0], depth + 1);
  if (!handle || isLibraryFile(handle.path)) return !handle || /^(Record|Object)$/.test(symbol?.name ?? "");
  return handle.kind !== SyntaxKind.TypeAliasDeclaration || isMeant(checker, typeNodeOf(handle.resolve()), depth + 1);
}

/** `Omit` and `Pick` can leave nothing of a type, as they do of one with an index signature or of a union. */
export function collapseWarning(checker: Checker, parameter: ParameterDeclaration, schema: JsonSchema): Problem[] {
  const { type, properties, additionalProperties: others } = schema;
  const isAnyObject = type === "object" && !properties && !!others && !Object.keys(others).length;
  if (!isAnyObject || parsersOf(schema).length || isMeant(checker, parameter.type)) return [];
  const message = `The type ${textOf(parameter.type as Node)} has no properties left, so the model may send any object and is told nothing. Omit does that to a type with an index signature: use Pick, or @omit.`;
  return [new Problem("shapeless-type", message, parameter)];
}
