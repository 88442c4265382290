import {
  type ClassLikeDeclaration,
  isArrowFunction,
  isClassLikeDeclaration,
  isExportAssignment,
  isExportDeclaration,
  isFunctionDeclaration,
  isFunctionExpression,
  isFunctionTypeNode,
  isIdentifier,
  isMethodDeclaration,
  isNamedExports,
  isPropertyDeclaration,
  isVariableDeclaration,
  isVariableStatement,
  type Node,
  type ParameterDeclaration,
  SyntaxKind,
} from "typescript/ast";
import type { Checker } from "typescript/sync";
import type { ToolDefinition } from "../../core/config/definition.ts";
import { Problem } from "./problem.ts";
import { isReadyMade } from "./ready-made.ts";
import { hasModifier, isStatic, nameOf, parametersOf, partsOf, unwrap } from "./syntax.ts";

/** The function behind an annotation, and how the runtime gets hold of it. */
interface Target {
  target: ToolDefinition["target"];
  name: string | undefined;
  declaration?: FunctionNode;
  /** The value, if it is a tool that a library made. It then has no declaration to read. */
  readyMade?: Node;
}

type FunctionNode = Node & { parameters: readonly ParameterDeclaration[] };

function refuse(message: string): never {
  throw new Problem("ineffective-annotation", message);
}

function exportNameOf(statement: Node, local: string | undefined, what: string): string {
  const file = statement.getSourceFile();
  if (statement.parent !== file)
    refuse(`A tool's ${what} must stand at the top level of its file. Move it there and export it.`);
  if (hasModifier(statement, SyntaxKind.DeclareKeyword)) refuse(`This ${what} is only declared. A tool needs a body.`);
  if (isExportAssignment(statement) || hasModifier(statement, SyntaxKind.DefaultKeyword)) return "default";
  if (local && hasModifier(statement, SyntaxKind.ExportKeyword)) return local;
  for (const other of file.statements) {
    if (isExportAssignment(other) && isIdentifier(other.expression) && other.expression.text === local)
      return "default";
    if (!isExportDeclaration(other) || other.moduleSpecifier || other.isTypeOnly) continue;
    const elements = other.exportClause && isNamedExports(other.exportClause) ? other.exportClause.elements : [];
    const element = elements.find(
      ({ propertyName, name, isTypeOnly }) => !isTypeOnly && (propertyName ?? name).text === local,
    );
    if (element) return element.name.text;
  }
  return refuse(`The ${what}${local ? ` ${local}` : ""} is not exported, so the tool cannot be called. Add "export".`);
}

function functionOf(value: Node | undefined): FunctionNode {
  const node = value && unwrap(value);
  if (node && (isArrowFunction(node) || isFunctionExpression(node))) return node;
  // A built package declares an arrow function by its type.
  if (node && isFunctionTypeNode(node) && node.getSourceFile().isDeclarationFile) return node;
  return refuse("@AITool marks something that is not written as a function. Write the function out here.");
}

function canConstruct(checker: Checker, owner: ClassLikeDeclaration): boolean {
  if (hasModifier(owner, SyntaxKind.AbstractKeyword)) return false;
  if (!owner.heritageClauses?.length && !owner.members.some(({ kind }) => kind === SyntaxKind.Constructor)) return true;
  const symbol = checker.getTypeAtLocation(owner)?.getSymbol();
  const signatures = (symbol && checker.getTypeOfSymbol(symbol)?.getConstructSignatures()) ?? [];
  const isUsable = signatures.map(({ declaration }) => {
    const node = declaration?.resolve();
    if (node && hasModifier(node, SyntaxKind.PrivateKeyword, SyntaxKind.ProtectedKeyword)) return false;
    return parametersOf(node).every((each) => each.questionToken || each.initializer || each.dotDotDotToken);
  });
  return !isUsable.length || isUsable.includes(true);
}

function methodTarget(
  checker: Checker,
  member: Node,
  declaration: FunctionNode,
  reExportedAs?: string,
  heir?: ClassLikeDeclaration,
): Target {
  const owner = member.parent;
  if (!isClassLikeDeclaration(owner))
    refuse("A method is a tool only in an exported class. Make it an exported function.");
  const method = nameOf(member);
  if (method === undefined) refuse("A tool's method needs a plain name.");
  if (
    method.startsWith("#") ||
    hasModifier(member, SyntaxKind.PrivateKeyword, SyntaxKind.ProtectedKeyword, SyntaxKind.AbstractKeyword)
  ) {
    refuse(`The method ${method} is private, protected or abstract, so it cannot be called. Make it public.`);
  }
  const variable = isVariableDeclaration(owner.parent) ? owner.parent : undefined;
  const exportName = reExportedAs ?? exportNameOf(variable?.parent.parent ?? owner, nameOf(variable ?? owner), "class");
  const needsInstance = (!isStatic(member) && !canConstruct(checker, heir ?? owner)) || undefined;
  const target = { exportName, method, isStatic: isStatic(member) || undefined, needsInstance };
  return { target, name: method, declaration };
}

/** With `heir`, the re-exported class is that one, which inherits the method. */
export function findTarget(
  checker: Checker,
  node: Node,
  isDecorated: boolean,
  reExportedAs?: string,
  heir?: ClassLikeDeclaration,
): Target {
  if (isMethodDeclaration(node)) return methodTarget(checker, node, node, reExportedAs, heir);
  if (isDecorated) refuse("The @AITool decorator works only on methods. Elsewhere, write /** @AITool */.");
  if (isPropertyDeclaration(node))
    return methodTarget(checker, node, functionOf(node.initializer ?? node.type), reExportedAs, heir);
  const exported = (name: string | undefined, declaration?: FunctionNode): Target => {
    const exportName = reExportedAs ?? exportNameOf(node, name, "function");
    if (exportName === "then") refuse('JavaScript calls an export named "then" when it imports the file. Rename it.');
    return { target: { exportName }, name: reExportedAs === "default" ? name : (reExportedAs ?? name), declaration };
  };
  const exportedValue = (name: string | undefined, value: Node | undefined): Target =>
    value && !isArrowFunction(unwrap(value)) && isReadyMade(checker, value)
      ? { ...exported(name), readyMade: value }
      : exported(name, functionOf(value));
  if (isFunctionDeclaration(node)) return exported(nameOf(node), node);
  if (isExportAssignment(node)) return exportedValue(nameOf(unwrap(node.expression)), node.expression);
  const [variable, another] = isVariableStatement(node) ? node.declarationList.declarations : [];
  if (variable?.type && !another && node.getSourceFile().isDeclarationFile)
    return exported(nameOf(variable), functionOf(variable.type));
  if (variable && !another) return exportedValue(nameOf(variable), variable.initializer);
  return refuse("@AITool belongs right before one exported function, or a method of an exported class.");
}

/** Such a class is only there to be extended. */
export const isTemplate = (owner: Node): boolean =>
  hasModifier(owner, SyntaxKind.AbstractKeyword) || !!partsOf(owner).typeParameters?.length;
