import { isArrayTypeNode, isTypeReferenceNode, isUnionTypeNode, type Node, SyntaxKind } from "typescript/ast";
import { type Checker, SymbolFlags } from "typescript/sync";
import { isRecord, type JsonSchema } from "../../core/json/json-schema.ts";
import { applyDoc } from "./constraints.ts";
import { type Doc, docOfMember, NO_DOC, namedDocs, parseDoc } from "./doc-comment.ts";
import { isFromPackage } from "./own-code.ts";

export const typeNodeOf = (declaration: Node | undefined): Node | undefined =>
  (declaration as { type?: Node } | undefined)?.type;

/** In JavaScript, a property is declared by a tag inside a comment. */
function docOf(declaration: Node, name: string): Doc {
  const source = declaration.getSourceFile().text;
  if (source[declaration.pos] !== "@") return docOfMember(declaration);
  const docs = namedDocs(parseDoc(source.slice(declaration.pos, source.indexOf("*/", declaration.pos))));
  return [...docs].find(([path]) => path.split(".").at(-1) === name)?.[1] ?? NO_DOC;
}

/** The checker sorts a union of literals, but its author chose an order. */
function inWrittenOrder(schema: JsonSchema, typeNode: Node): JsonSchema {
  if (!schema.enum) return schema;
  const written = typeNode
    .getText()
    .replaceAll("'", '"')
    .split("|")
    .map((member) => member.trim());
  const ordered = written.flatMap((member) => schema.enum?.filter((value) => JSON.stringify(value) === member) ?? []);
  return new Set(ordered).size === schema.enum.length ? { ...schema, enum: [...new Set(ordered)] } : schema;
}

/** Adds what the source says and the resolved type has lost: comments, also those on an alias such as `Email`. */
export class MemberDocs {
  readonly #checker: Checker;

  constructor(checker: Checker) {
    this.#checker = checker;
  }

  apply(schema: JsonSchema, declaration: Node | undefined, name: string): JsonSchema {
    if (!declaration) return schema;
    return applyDoc(
      this.applyWritten(schema, typeNodeOf(declaration)),
      docOf(declaration, name),
      isFromPackage(this.#checker, declaration.getSourceFile().fileName),
    );
  }

  applyWritten(schema: JsonSchema, typeNode: Node | undefined, depth = 0): JsonSchema {
    if (!typeNode || depth > 8 || schema.properties || schema.$ref) return schema;
    const element = this.#elementOf(typeNode);
    if (element)
      return isRecord(schema.items)
        ? { ...schema, items: this.applyWritten(schema.items, element, depth + 1) }
        : schema;
    if (isUnionTypeNode(typeNode)) {
      const [only, ...others] = typeNode.types.filter((member) => !/^(null|undefined)$/.test(member.getText()));
      return others.length ? inWrittenOrder(schema, typeNode) : this.applyWritten(schema, only, depth + 1);
    }
    const alias = this.#aliasOf(typeNode);
    if (!alias || isFromPackage(this.#checker, alias.getSourceFile().fileName)) return schema;
    return applyDoc(this.applyWritten(schema, typeNodeOf(alias), depth + 1), docOfMember(alias));
  }

  #elementOf(typeNode: Node): Node | undefined {
    if (isArrayTypeNode(typeNode)) return typeNode.elementType;
    const isList = isTypeReferenceNode(typeNode) && /^(Readonly)?(Array|Set)$/.test(typeNode.typeName.getText());
    return isList ? typeNode.typeArguments?.[0] : undefined;
  }

  #aliasOf(typeNode: Node): Node | undefined {
    const named = isTypeReferenceNode(typeNode) ? this.#checker.getSymbolAtLocation(typeNode.typeName) : undefined;
    const symbol = named && named.flags & SymbolFlags.Alias ? this.#checker.getAliasedSymbol(named) : named;
    const handle = symbol?.declarations.find(({ kind }) => kind === SyntaxKind.TypeAliasDeclaration);
    // Resolving one of the language's own aliases would fetch a whole library file.
    return handle && !isLibraryFile(handle.path) ? handle.resolve() : undefined;
  }
}

export const isLibraryFile = (file: string): boolean =>
  /\/lib\.[\w.]+\.d\.ts$|\/@types\/node\/|\/agentfold-ambient\.d\.ts$/.test(file);
