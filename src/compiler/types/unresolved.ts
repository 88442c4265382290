// The checker makes an ordinary type of `Omit<Missing, "id">` or `extends Missing`, so the source has to be asked.
import { isTypeReferenceNode, type Node, SyntaxKind } from "typescript/ast";
import type { Checker, Type, Symbol as TypeSymbol } from "typescript/sync";
import { isLibraryFile } from "./member-docs.ts";
import { isFromPackage } from "./own-code.ts";

const DEEPEST = 8;

/** The user's own declarations of one kind. A package's cannot be repaired by the user. */
const declarationsOf = (checker: Checker, symbol: TypeSymbol | undefined, ...kinds: SyntaxKind[]): Node[] =>
  (symbol?.declarations ?? [])
    .filter(({ kind, path }) => kinds.includes(kind) && !isLibraryFile(path) && !isFromPackage(checker, path))
    .flatMap((handle) => handle.resolve() ?? []);

/** Whether a type as it is written hands an unresolved type to a generic one, perhaps by way of an alias. */
export function hasUnresolvedArgument(checker: Checker, node: Node | undefined, depth = 0): boolean {
  if (!node || depth > DEEPEST || isFromPackage(checker, node.getSourceFile().fileName)) return false;
  const { elementType, types = [] } = node as { elementType?: Node; types?: Node[] };
  if (!isTypeReferenceNode(node) && node.kind !== SyntaxKind.ExpressionWithTypeArguments)
    return [elementType, ...types].some((part) => hasUnresolvedArgument(checker, part, depth));
  const { typeArguments = [] } = node as { typeArguments?: readonly Node[] };
  const isBroken = (argument: Node): boolean =>
    isTypeReferenceNode(argument) && (checker.getTypeAtLocation(argument)?.isErrorType() ?? false);
  const aliases = declarationsOf(
    checker,
    checker.getTypeAtLocation(node)?.getAliasSymbol(),
    SyntaxKind.TypeAliasDeclaration,
  );
  const parts = [
    ...typeArguments,
    ...aliases.map((alias) => (alias as { type?: Node }).type).filter((type) => type !== node),
  ];
  return typeArguments.some(isBroken) || parts.some((part) => hasUnresolvedArgument(checker, part, depth + 1));
}

export function hasUnresolvedBase(checker: Checker, type: Type, depth = 0): boolean {
  const bases = declarationsOf(checker, type.getSymbol(), SyntaxKind.InterfaceDeclaration, SyntaxKind.ClassDeclaration)
    .flatMap((declaration) => [...((declaration as { heritageClauses?: Node[] }).heritageClauses ?? [])])
    .filter((clause) => (clause as { token?: SyntaxKind }).token === SyntaxKind.ExtendsKeyword)
    .flatMap((clause) => [...((clause as { types?: Node[] }).types ?? [])]);
  return bases.some((node) => {
    const base = checker.getTypeAtLocation(node);
    if (!base || base.isErrorType() || hasUnresolvedArgument(checker, node)) return true;
    return depth < DEEPEST && hasUnresolvedBase(checker, base, depth + 1);
  });
}
