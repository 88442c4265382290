import {
  isArrayLiteralExpression,
  isBinaryExpression,
  isIdentifier,
  isNoSubstitutionTemplateLiteral,
  isNumericLiteral,
  isObjectLiteralExpression,
  isPrefixUnaryExpression,
  isPropertyAssignment,
  isStringLiteral,
  isVariableDeclaration,
  type Node,
  NodeFlags,
  SyntaxKind,
} from "typescript/ast";
import type { Checker } from "typescript/sync";
import { isShorthand, originalOf } from "./symbols.ts";
import { unwrap } from "./syntax.ts";

const KEYWORDS = new Map<SyntaxKind, unknown>([
  [SyntaxKind.TrueKeyword, true],
  [SyntaxKind.FalseKeyword, false],
  [SyntaxKind.NullKeyword, null],
]);

/** What a `const` of this name was set to. */
export function initializerOf(checker: Checker, node: Node): Node | undefined {
  if (!isIdentifier(node)) return undefined;
  const named = isShorthand(node)
    ? checker.getShorthandAssignmentValueSymbol(node.parent)
    : checker.getSymbolAtLocation(node);
  const handle = originalOf(checker, named)?.declarations.find(({ kind }) => kind === SyntaxKind.VariableDeclaration);
  const declaration = handle?.resolve();
  return declaration && isVariableDeclaration(declaration) && declaration.parent.flags & NodeFlags.Const
    ? declaration.initializer
    : undefined;
}

function calculate(left: unknown, operator: SyntaxKind, right: unknown): unknown {
  if (typeof left === "string" && typeof right === "string")
    return operator === SyntaxKind.PlusToken ? left + right : undefined;
  return typeof left === "number" && typeof right === "number" && operator === SyntaxKind.AsteriskToken
    ? left * right
    : undefined;
}

/** The JSON value of an expression that is known without running it, or undefined. */
export function constantOf(checker: Checker, expression: Node, depth = 0): unknown {
  const node = unwrap(expression);
  const read = (child: Node): unknown => (depth > 100 ? undefined : constantOf(checker, child, depth + 1));
  if (isStringLiteral(node) || isNoSubstitutionTemplateLiteral(node)) return node.text;
  if (isNumericLiteral(node)) return Number.isFinite(Number(node.text)) ? Number(node.text) : undefined;
  if (KEYWORDS.has(node.kind)) return KEYWORDS.get(node.kind);
  if (
    isPrefixUnaryExpression(node) &&
    node.operator === SyntaxKind.MinusToken &&
    node.operand.kind !== SyntaxKind.BigIntLiteral
  )
    return calculate(-1, SyntaxKind.AsteriskToken, read(node.operand));
  if (isBinaryExpression(node)) return calculate(read(node.left), node.operatorToken.kind, read(node.right));
  if (isArrayLiteralExpression(node)) {
    const items = node.elements.map(read);
    return items.includes(undefined) ? undefined : items;
  }
  if (isObjectLiteralExpression(node)) {
    const entries = node.properties.map((property) =>
      isPropertyAssignment(property) && "text" in property.name ? [property.name.text, read(property.initializer)] : [],
    );
    return entries.some(([, value]) => value === undefined) ? undefined : Object.fromEntries(entries);
  }
  const type = checker.getTypeAtLocation(node);
  if (type?.isLiteralType()) return typeof type.value === "bigint" ? String(type.value) : type.value;
  const initializer = initializerOf(checker, node);
  return initializer && read(initializer);
}
