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

const WRAPPERS = [
  SyntaxKind.ParenthesizedExpression,
  SyntaxKind.AsExpression,
  SyntaxKind.SatisfiesExpression,
  SyntaxKind.NonNullExpression,
  SyntaxKind.TypeAssertionExpression,
  SyntaxKind.ExpressionWithTypeArguments,
];

/** The parts that many kinds of node have. */
export interface Parts {
  name: Node;
  propertyName: Node;
  initializer: Node;
  expression: Node;
  body: Node;
  tag: Node;
  template: Node;
  arguments: readonly Node[];
  parameters: readonly Node[];
  elements: readonly Node[];
  members: readonly Node[];
  heritageClauses: readonly { token: SyntaxKind; types: readonly Node[] }[];
  dotDotDotToken: Node;
}

export const partsOf = (node: Node): Partial<Parts> => node as Partial<Parts>;

export const isFunction = (node: Node): boolean => FUNCTIONS.includes(node.kind);

export const isClass = ({ kind }: Node): boolean =>
  kind === SyntaxKind.ClassDeclaration || kind === SyntaxKind.ClassExpression;

export const isAccess = ({ kind }: Node): boolean =>
  kind === SyntaxKind.PropertyAccessExpression || kind === SyntaxKind.ElementAccessExpression;

/** Whether it only puts brackets or a type around its `expression`. */
export const isWrapper = (node: Node): boolean => WRAPPERS.includes(node.kind);

export const isStatic = (node: Node): boolean =>
  node.getModifiers()?.some(({ kind }) => kind === SyntaxKind.StaticKeyword) ?? false;

/** Undefined at the top level of a file. */
export function functionAround({ parent }: Node): Node | undefined {
  return !parent || isFunction(parent) ? parent : functionAround(parent);
}

/** Undefined if the name is computed. */
export function keyOf(name: Node | undefined): string | undefined {
  const text = (name as { text?: unknown } | undefined)?.text;
  return typeof text === "string" ? text : undefined;
}

/** What a class extends. */
export const baseOf = (node: Node): Node | undefined =>
  partsOf(node).heritageClauses?.find(({ token }) => token === SyntaxKind.ExtendsKeyword)?.types[0];
