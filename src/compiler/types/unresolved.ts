// The checker makes an ordinary type of `Omit<Missing, "id">` or `extends Missing`, so the source has to be asked.
import { isTypeReferenceNode, type Node, SyntaxKind } from "typescript/ast";
import type { Checker, Type, Symbol as TypeSymbol } from "typescript/sync";
import { isFromPackage } from "./own-code.ts";
import { isLibraryFile } from "./symbols.ts";
import { basesOf, partsOf, typeNodeOf } from "./syntax.ts";

const DEEPEST = 8;

/** The user's own declarations of one kind. A package's cannot be repaired by the user. */
const declarationsOf = (checker: Checker, symbol: TypeSymbol | undefined, ...kinds: SyntaxKind[]): Node[] =>
  (symbol?.declarations ?? [])
    .filter(({ kind, path }) => kinds.includes(kind) && !isLibraryFile(path) && !isFromPackage(checker, path))
    .flatMap((handle) => handle.resolve() ?? []);

/** Whether a type as it is written hands an unresolved type to a generic one, perhaps by way of an alias. */
export function hasUnresolvedArgument(checker: Checker, node: Node | undefined, depth = 0): boolean {
  if (!node || depth > DEEPEST || isFromPackage(checker, node.getSourceFile().fileName)) return false;
  const { elementType, types = [], typeArguments = [] } = partsOf(node);
  if (!isTypeReferenceNode(node) && node.kind !== SyntaxKind.ExpressionWithTypeArguments)
    return [elementType, ...types].some((part) => hasUnresolvedArgument(checker, part, depth));
  const isBroken = (argument: Node): boolean =>
    isTypeReferenceNode(argument) && (checker.getTypeAtLocation(argument)?.isErrorType() ?? false);
  const aliases = declarationsOf(
    checker,
    checker.getTypeAtLocation(node)?.getAliasSymbol(),
    SyntaxKind.TypeAliasDeclaration,
  );
  const parts = [...typeArguments, ...aliases.map(typeNodeOf).filter((type) => type !== node)];
  return typeArguments.some(isBroken) || parts.some((part) => hasUnresolvedArgument(checker, part, depth + 1));
}

export function hasUnresolvedBase(checker: Checker, type: Type, depth = 0): boolean {
  const kinds = [SyntaxKind.InterfaceDeclaration, SyntaxKind.ClassDeclaration];
  const bases = declarationsOf(checker, type.getSymbol(), ...kinds).flatMap(basesOf);
  return bases.some((node) => {
    const base = checker.getTypeAtLocation(node);
    if (!base || base.isErrorType() || hasUnresolvedArgument(checker, node)) return true;
    return depth < DEEPEST && hasUnresolvedBase(checker, base, depth + 1);
  });
}
