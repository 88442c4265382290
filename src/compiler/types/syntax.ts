// Questions about the syntax tree that TypeScript has no public function for.
import {
  isFunctionLikeDeclaration,
  type Node,
  type ParameterDeclaration,
  type SourceFile,
  SyntaxKind,
} from "typescript/ast";

const WRAPPERS = [
  SyntaxKind.ParenthesizedExpression,
  SyntaxKind.AsExpression,
  SyntaxKind.SatisfiesExpression,
  SyntaxKind.NonNullExpression,
  SyntaxKind.TypeAssertionExpression,
  SyntaxKind.ExpressionWithTypeArguments,
];

/** The parts that many kinds of node have. */
interface Parts {
  type: Node;
  types: readonly Node[];
  typeArguments: readonly Node[];
  typeParameters: readonly Node[];
  elementType: Node;
  objectType: Node;
  defaultType: Node;
  constraint: Node;
  name: Node;
  propertyName: Node;
  initializer: Node;
  expression: Node;
  body: Node;
  modifiers: readonly Node[];
  tag: Node;
  template: Node;
  arguments: readonly Node[];
  parameters: readonly ParameterDeclaration[];
  elements: readonly Node[];
  members: readonly Node[];
  heritageClauses: readonly { token: SyntaxKind; types: readonly Node[] }[];
  dotDotDotToken: Node;
}

export const partsOf = (node: Node | undefined): Partial<Parts> => (node ?? {}) as Partial<Parts>;

export const typeNodeOf = (declaration: Node | undefined): Node | undefined => partsOf(declaration).type;

/** Whether it only puts brackets or a type around its `expression`. */
export const isWrapper = (node: Node): boolean => WRAPPERS.includes(node.kind);

export const unwrap = (node: Node): Node => (isWrapper(node) ? unwrap(partsOf(node).expression as Node) : node);

export const hasModifier = (node: Node, ...kinds: SyntaxKind[]): boolean =>
  node.getModifiers()?.some(({ kind }) => kinds.includes(kind)) ?? false;

export const isStatic = (node: Node): boolean => hasModifier(node, SyntaxKind.StaticKeyword);

/** Undefined at the top level of a file. */
export function functionAround({ parent }: Node): Node | undefined {
  return !parent || isFunctionLikeDeclaration(parent) ? parent : functionAround(parent);
}

/** Undefined if the name is computed. */
export function keyOf(name: Node | undefined): string | undefined {
  const text = (name as { text?: unknown } | undefined)?.text;
  return typeof text === "string" ? text : undefined;
}

export const nameOf = (node: Node | undefined): string | undefined => keyOf(partsOf(node).name);

/** What a class or an interface extends. */
export const basesOf = (node: Node | undefined): Node[] => [
  ...(partsOf(node).heritageClauses?.find(({ token }) => token === SyntaxKind.ExtendsKeyword)?.types ?? []),
];

/** Those that a caller passes: `this` is declared like one, but only gives a type. */
export const parametersOf = (node: Node | undefined): ParameterDeclaration[] =>
  (partsOf(node).parameters ?? []).filter((parameter) => nameOf(parameter) !== "this");

/** Its source on one line, for a message. */
export const textOf = (node: Node): string => node.getText().replace(/\s+/g, " ");

export const mentions = (code: string, name: string): boolean => code.split(/[^\w$]+/).includes(name);

export function lineAndColumnAt(file: SourceFile, position: number): { line: number; column: number } {
  const { line, character } = file.getLineAndCharacterOfPosition(position);
  return { line: line + 1, column: character + 1 };
}
