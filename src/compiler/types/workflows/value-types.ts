// Turns the `T` of a workflow's call into a schema.
import { isIdentifier, type Node, SyntaxKind } from "typescript/ast";
import { type Checker, SymbolFlags } from "typescript/sync";
import { sha256 } from "../../project/hash.ts";
import { readValueSignature } from "../parameters.ts";
import { Problem } from "../problem.ts";
import { functionAround, textOf } from "../syntax.ts";
import type { ReadType } from "../tool-reading.ts";
import { validatorSource } from "../validators.ts";

/** Inside a function, these can carry one of its type parameters into a type. */
const CARRIERS = SymbolFlags.TypeAlias | SymbolFlags.Interface | SymbolFlags.Variable | SymbolFlags.TypeParameter;

const contains = (outer: Node, inner: Node): boolean =>
  outer.getSourceFile() === inner.getSourceFile() && outer.pos <= inner.pos && inner.end <= outer.end;

/** The name of a type parameter that `written` depends on and does not declare itself. */
function openParameterIn(checker: Checker, written: Node, seen = new Set<Node>()): string | undefined {
  const names: Node[] = [];
  const visit = (node: Node): void => void (isIdentifier(node) ? names.push(node) : node.forEachChild(visit));
  visit(written);
  seen.add(written);
  for (const symbol of names.length ? checker.getSymbolAtLocation(names) : []) {
    const [handle] = symbol && symbol.flags & CARRIERS ? symbol.declarations : [];
    const declaration = handle?.path === written.getSourceFile().path ? handle.resolve() : undefined;
    if (!declaration || seen.has(declaration) || contains(written, declaration)) continue;
    if (declaration.kind === SyntaxKind.TypeParameter) return symbol?.name;
    const found = functionAround(declaration) && openParameterIn(checker, declaration, seen);
    if (found) return found;
  }
  return undefined;
}

/** The id changes only with the schema, so equal types share one. */
export function readValueType(
  checker: Checker,
  typeNode: Node,
  operation: string,
  warn: (problem: Problem) => void,
): [id: string, type: ReadType] {
  const written = `${operation}<${textOf(typeNode).slice(0, 60)}>`;
  const parameter = openParameterIn(checker, typeNode);
  if (parameter) {
    const message = `The schema of ${written} is read at build time, when the type parameter ${parameter} is not known. Name the type itself, or let the caller pass a function that makes this call.`;
    throw new Problem("unsupported-type", message, typeNode);
  }
  const { bindings, ...type } = readValueSignature(checker, typeNode, written, warn);
  return [sha256(JSON.stringify(type)).slice(0, 12), { ...type, checks: validatorSource(type.inputSchema) }];
}
