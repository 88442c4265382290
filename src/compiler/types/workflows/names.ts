// What the names in a project's code refer to.
import {
  isFunctionLikeDeclaration,
  isIdentifier,
  isPrivateIdentifier,
  isTypeNode,
  type Node,
  SyntaxKind,
} from "typescript/ast";
import { type Checker, SymbolFlags, type Symbol as TypeSymbol } from "typescript/sync";
import { WORKFLOW_CONTEXT_FILE } from "../contexts.ts";
import { isShorthand } from "../symbols.ts";
import { isWrapper, keyOf, partsOf } from "../syntax.ts";

/** A declaration that the build can read, a member of the context, or a path from a module that it cannot read. */
type Meaning = { declaration: Node } | { operation: string } | { imported: string };

export const HAS_NO_CODE = /\.(d\.[cm]?ts|json)$/;

/** `node:fs` and `fs` are one module, and its default export is taken for the module itself. */
export const pathFrom = (module: string, member = "default"): string =>
  module.replace(/^node:/, "") + (member === "default" ? "" : `.${member}`);

function importedBy(declaration: Node): string | undefined {
  let statement = declaration;
  while (statement.parent && !("moduleSpecifier" in statement && statement.moduleSpecifier))
    statement = statement.parent;
  const module = keyOf((statement as { moduleSpecifier?: Node }).moduleSpecifier);
  const { propertyName, name } = partsOf(declaration);
  const isMember = declaration.kind === SyntaxKind.ImportSpecifier || declaration.kind === SyntaxKind.ExportSpecifier;
  return module && pathFrom(module, isMember ? keyOf(propertyName ?? name) : undefined);
}

export class Names {
  readonly #checker: Checker;
  readonly #symbols = new Map<Node, TypeSymbol | undefined>();
  readonly #meanings = new Map<TypeSymbol, Meaning | undefined>();

  constructor(checker: Checker) {
    this.#checker = checker;
  }

  /** Undefined for a global, and for a member of something from elsewhere. */
  meaningOf(name: Node): Meaning | undefined {
    if (!this.#symbols.has(name)) this.#lookUpAround(name);
    const symbol = this.#symbols.get(name);
    if (symbol && !this.#meanings.has(symbol)) this.#meanings.set(symbol, this.#read(symbol));
    return symbol && this.#meanings.get(symbol);
  }

  /** Each question to the checker crosses to another process, so all names of a function are asked for at once. */
  #lookUpAround(name: Node): void {
    let around = name;
    while (!isFunctionLikeDeclaration(around) && around.parent.kind !== SyntaxKind.SourceFile) around = around.parent;
    const names = new Set([name]);
    const visit = (node: Node): void => {
      if (isIdentifier(node) || isPrivateIdentifier(node)) names.add(node);
      else if (!isFunctionLikeDeclaration(node) && (isWrapper(node) || !isTypeNode(node))) node.forEachChild(visit);
    };
    around.forEachChild(visit);
    const symbols = this.#checker.getSymbolAtLocation([...names]);
    for (const [index, node] of [...names].entries()) {
      const symbol = isShorthand(node) ? this.#checker.getShorthandAssignmentValueSymbol(node.parent) : symbols[index];
      this.#symbols.set(node, symbol);
    }
  }

  #read(symbol: TypeSymbol, imported?: string, depth = 0): Meaning | undefined {
    if (symbol.declarations.some(({ path }) => WORKFLOW_CONTEXT_FILE.test(path))) return { operation: symbol.name };
    const declarations = symbol.declarations.flatMap((handle) =>
      HAS_NO_CODE.test(handle.path) ? [] : (handle.resolve() ?? []),
    );
    // Of a function's overloads, one has the body. A type may share its name with a value.
    const declaration =
      declarations.find((each) => partsOf(each).body) ??
      declarations.find(
        ({ kind }) => kind !== SyntaxKind.TypeAliasDeclaration && kind !== SyntaxKind.InterfaceDeclaration,
      );
    if (!declaration || depth > 20) return imported === undefined ? undefined : { imported };
    if (!(symbol.flags & SymbolFlags.Alias)) return { declaration };
    const path = importedBy(declaration) ?? imported;
    const target = this.#checker.getImmediateAliasedSymbol(symbol);
    if (target) return this.#read(target, path, depth + 1);
    return path === undefined ? { declaration } : { imported: path };
  }
}
