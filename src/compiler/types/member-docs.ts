import {
  isArrayTypeNode,
  isIndexedAccessTypeNode,
  isQualifiedName,
  isTypeQueryNode,
  isTypeReferenceNode,
  isUnionTypeNode,
  type Node,
  SyntaxKind,
} from "typescript/ast";
import type { Checker, Type } from "typescript/sync";
import { isRecord, type JsonSchema } from "../../core/json/json-schema.ts";
import { applyDoc } from "./constraints.ts";
import { type Doc, docOfMember, NO_DOC, namedDocs, parseDoc } from "./doc-comment.ts";
import { isFromPackage } from "./own-code.ts";
import { originalOf, resolveUnlessLibrary } from "./symbols.ts";
import { partsOf, typeNodeOf } from "./syntax.ts";

const DEEPEST = 8;

/** In JavaScript, a property is declared by a tag inside a comment. */
function docOf(declaration: Node, name: string): Doc {
  const source = declaration.getSourceFile().text;
  if (source[declaration.pos] !== "@") return docOfMember(declaration);
  const docs = namedDocs(parseDoc(source.slice(declaration.pos, source.indexOf("*/", declaration.pos))));
  return [...docs].find(([path]) => path.split(".").at(-1) === name)?.[1] ?? NO_DOC;
}

const declarationIn = (type: Type | undefined, name: string): Node | undefined =>
  resolveUnlessLibrary(type?.getProperty(name)?.declarations[0]);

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
  readonly #values = new Map<Node | undefined, Type | undefined>();

  constructor(checker: Checker) {
    this.#checker = checker;
  }

  apply(schema: JsonSchema, declaration: Node | undefined, name: string, depth = 0): JsonSchema {
    if (!declaration) return schema;
    return applyDoc(
      this.applyWritten(schema, typeNodeOf(declaration), depth),
      docOf(declaration, name),
      isFromPackage(this.#checker, declaration.getSourceFile().fileName),
    );
  }

  applyWritten(schema: JsonSchema, typeNode: Node | undefined, depth = 0): JsonSchema {
    if (!typeNode || depth > DEEPEST || schema.properties || schema.$ref) return schema;
    const element = this.#elementOf(typeNode);
    if (element)
      return isRecord(schema.items)
        ? { ...schema, items: this.applyWritten(schema.items, element, depth + 1) }
        : schema;
    if (isUnionTypeNode(typeNode)) {
      const [only, ...others] = typeNode.types.filter((member) => !/^(null|undefined)$/.test(member.getText()));
      return others.length ? inWrittenOrder(schema, typeNode) : this.applyWritten(schema, only, depth + 1);
    }
    // Generated types, such as Octokit's, describe a parameter once and refer to it so.
    const key: unknown = isIndexedAccessTypeNode(typeNode) && Reflect.get(typeNode.indexType, "literal")?.text;
    if (isIndexedAccessTypeNode(typeNode) && typeof key === "string") {
      const { objectType } = typeNode;
      const declaration = declarationIn(this.#checker.getTypeAtLocation(objectType), key);
      return this.apply(schema, declaration ?? this.columnOf(objectType, key), key, depth + 1);
    }
    const alias = this.#aliasOf(typeNode);
    if (!alias || isFromPackage(this.#checker, alias.getSourceFile().fileName)) return schema;
    return applyDoc(this.applyWritten(schema, typeNodeOf(alias), depth + 1), docOfMember(alias));
  }

  /** A row's type, as in `typeof users.$inferInsert`, has properties that nothing declares. The table has their comments. */
  columnOf(typeNode: Node | undefined, name: string): Node | undefined {
    if (!this.#values.has(typeNode)) this.#values.set(typeNode, this.#valueBehind(typeNode));
    return declarationIn(this.#values.get(typeNode), name);
  }

  #valueBehind(node: Node | undefined, depth = 0): Type | undefined {
    if (!node || depth > DEEPEST) return undefined;
    if (isTypeQueryNode(node)) {
      const { exprName: name } = node;
      return this.#checker.getTypeAtLocation(isQualifiedName(name) && name.right.text[0] === "$" ? name.left : name);
    }
    const { typeArguments, types, objectType, type } = partsOf(node);
    const inner = this.#elementOf(node) ?? typeArguments?.[0] ?? types?.[0] ?? objectType ?? type;
    return this.#valueBehind(inner ?? typeNodeOf(this.#aliasOf(node)), depth + 1);
  }

  #elementOf(typeNode: Node): Node | undefined {
    if (isArrayTypeNode(typeNode)) return typeNode.elementType;
    const isList = isTypeReferenceNode(typeNode) && /^(Readonly)?(Array|Set)$/.test(typeNode.typeName.getText());
    return isList ? typeNode.typeArguments?.[0] : undefined;
  }

  #aliasOf(typeNode: Node): Node | undefined {
    const named = isTypeReferenceNode(typeNode) ? this.#checker.getSymbolAtLocation(typeNode.typeName) : undefined;
    const { declarations = [] } = originalOf(this.#checker, named) ?? {};
    return resolveUnlessLibrary(declarations.find(({ kind }) => kind === SyntaxKind.TypeAliasDeclaration));
  }
}
