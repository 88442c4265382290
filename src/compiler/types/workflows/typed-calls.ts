// Finds the calls whose type argument is a schema, such as `flow.receive<Receipt>(key)`.
import {
  isAsExpression,
  isAwaitExpression,
  isBinaryExpression,
  isCallExpression,
  isExpressionWithTypeArguments,
  isNonNullExpression,
  isParenthesizedExpression,
  isVariableDeclaration,
  type Node,
  type SourceFile,
  SyntaxKind,
} from "typescript/ast";
import { type Checker, TypeFlags } from "typescript/sync";
import { WORKFLOW_CONTEXT_FILE } from "../contexts.ts";
import { presentTypes } from "../present-types.ts";
import { Problem } from "../problem.ts";

const TYPED_OPERATIONS = ["generate", "delegate", "ask", "receive"];

const MAY_HOLD_CALL = new RegExp(`\\b(${TYPED_OPERATIONS.join("|")})\\b|WorkflowContext`);
const SAYS_NOTHING = TypeFlags.AnyOrUnknown | TypeFlags.Instantiable;

interface TypedCall {
  node: Node;
  callee: Node;
  operation: string;
  /** Absent if the call has none. */
  typeNode?: Node;
}

/** The outermost node that still stands for the call's result. */
function resultOf(node: Node): Node {
  const { parent } = node;
  const isSame = isAwaitExpression(parent) || isParenthesizedExpression(parent) || isNonNullExpression(parent);
  return isSame ? resultOf(parent) : node;
}

/** JavaScript has no type arguments, so there the `@type` of the result serves as one. */
function typeTagOf(call: Node): Node | undefined {
  const { parent } = resultOf(call);
  const isTagged = isAwaitExpression(call.parent) && (isVariableDeclaration(parent) || isAsExpression(parent));
  return isTagged && /\.[cm]?jsx?$/.test(call.getSourceFile().fileName) ? parent.type : undefined;
}

/** Goes by the type of what is called, so a member that was destructured or renamed is found too. */
export function findTypedCalls(checker: Checker, file: SourceFile): TypedCall[] {
  const candidates: (Node & { expression: Node; typeArguments?: readonly Node[] })[] = [];
  const visit = (node: Node): void => {
    const isInstantiation = isExpressionWithTypeArguments(node) && node.parent.kind !== SyntaxKind.HeritageClause;
    if (isCallExpression(node) || isInstantiation) candidates.push(node);
    node.forEachChild(visit);
  };
  if (MAY_HOLD_CALL.test(file.text)) visit(file);
  const types = candidates.length ? checker.getTypeAtLocation(candidates.map(({ expression }) => expression)) : [];
  return candidates.flatMap((node, index) => {
    const [callable] = types[index] ? presentTypes(types[index]) : [];
    const symbol = callable && callable.flags & TypeFlags.Object ? callable.getSymbol() : undefined;
    if (!symbol || !TYPED_OPERATIONS.includes(symbol.name)) return [];
    if (!symbol.declarations.some(({ path }) => WORKFLOW_CONTEXT_FILE.test(path))) return [];
    const typeNode = node.typeArguments?.[0] ?? typeTagOf(node);
    // What is left of `flow.receive<Receipt>` has no type parameter, and has its schema already.
    if (!typeNode && !callable?.getCallSignatures()[0]?.typeParameters?.length) return [];
    return [{ node, callee: node.expression, operation: symbol.name, typeNode }];
  });
}

/** A build checks no types, so nothing else would notice that a result without `T` is taken for something that it is not. */
export function checkUntyped(checker: Checker, { node, callee, operation }: TypedCall): void {
  const result = resultOf(node);
  // The right side of `??` is given the type of the left, which is no demand.
  if (isBinaryExpression(result.parent) && result.parent.operatorToken.kind !== SyntaxKind.EqualsToken) return;
  const context = checker.getContextualType(result as never);
  const wanted = context && checker.getAwaitedType(context);
  const members = wanted ? presentTypes(wanted) : [];
  if (!wanted || !members.length || members.some(({ flags }) => flags & SAYS_NOTHING)) return;
  const isText = operation !== "receive";
  if (isText && members.some(({ flags }) => flags & TypeFlags.StringLike)) return;
  if (isText && checker.isTypeAssignableTo(checker.getStringType(), wanted)) return;
  const type = checker.typeToString(checker.getNonNullableType(wanted));
  const given = isText ? "gives a string" : "takes any signal, unchecked";
  const remedy = /\.[cm]?jsx?$/.test(node.getSourceFile().fileName)
    ? `Await it into a variable with /** @type {${type}} */`
    : `Write ${callee.getText()}<${type}>(…)`;
  throw new Problem(
    "missing-type",
    `Without a type of its own, ${operation} ${given}, and here its result is used as ${type}. ${remedy}.`,
    node,
  );
}
