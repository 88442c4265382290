// From a name to its declaration.
import { type Node, SyntaxKind } from "typescript/ast";
import { type Checker, type NodeHandle, SymbolFlags, type Symbol as TypeSymbol } from "typescript/sync";

/** Whether the file declares what the language, Node or the web provides. */
export const isLibraryFile = (file: string): boolean =>
  /\/lib\.[\w.]+\.d\.ts$|\/@types\/node\/|\/agentfold-ambient\.d\.ts$/.test(file);

/** Resolving a declaration of the language's own would fetch a whole library file, so those give undefined. */
export const resolveUnlessLibrary = (handle: NodeHandle | undefined): Node | undefined =>
  handle && !isLibraryFile(handle.path) ? handle.resolve() : undefined;

/** Follows imports and re-exports. */
export const originalOf = (checker: Checker, symbol: TypeSymbol | undefined): TypeSymbol | undefined =>
  symbol && symbol.flags & SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol;

/** In `{ limit }`, the name's own symbol is the property's and not the variable's. */
export const isShorthand = (name: Node): boolean =>
  name.parent.kind === SyntaxKind.ShorthandPropertyAssignment && Reflect.get(name.parent, "name") === name;
