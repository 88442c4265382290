import { type Node, SyntaxKind } from "typescript/ast";

const FUNCTIONS = [
  SyntaxKind.FunctionDeclaration,
  SyntaxKind.FunctionExpression,
  SyntaxKind.ArrowFunction,
  SyntaxKind.MethodDeclaration,
  SyntaxKind.Constructor,
  SyntaxKind.GetAccessor,
  SyntaxKind.SetAccessor,
];

export const isFunction = (node: Node): boolean => FUNCTIONS.includes(node.kind);

/** Undefined at the top level of a file. */
export function functionAround({ parent }: Node): Node | undefined {
  return !parent || isFunction(parent) ? parent : functionAround(parent);
}
