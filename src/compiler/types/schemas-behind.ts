// To the checker, `z.infer<typeof Email>` is just a string, so the schemas behind a type are found in its source.
import {
  isArrayTypeNode,
  isIndexedAccessTypeNode,
  isMappedTypeNode,
  isQualifiedName,
  isTupleTypeNode,
  isTypeQueryNode,
  isTypeReferenceNode,
  isUnionTypeNode,
  type Node,
  SyntaxKind,
} from "typescript/ast";
import { type Checker, SymbolFlags, type Type, type Symbol as TypeSymbol } from "typescript/sync";
import { innerSchema, type NamedSchema, sidesOf } from "./named-schema.ts";
import { isFromPackage, readingOf } from "./own-code.ts";
import { placeOfValue } from "./schema-source.ts";
import { isLibraryFile, originalOf, resolveUnlessLibrary } from "./symbols.ts";
import { basesOf, keyOf, mentions, partsOf, textOf, typeNodeOf } from "./syntax.ts";

export interface Written {
  type: Type;
  behind?: Behind;
}

/** What the type parameters stand for, by the id of their symbol. */
type Scope = ReadonlyMap<number, Written>;

/** Where schemas stand in a type. Those in an object's properties are found from each one's own declaration. */
export interface Behind {
  /** Those that the type itself is made from. */
  own?: NamedSchema[];
  /** A tuple's members, or as the only one, what a list, set, map or record holds. */
  items?: (Behind | undefined)[];
  choices?: Written[];
  scope?: Scope;
  /** All that are named anywhere in it. */
  all: NamedSchema[];
}

const NO_SCOPE: Scope = new Map();
const DEEPEST = 24;
const COLLECTION = /^((Readonly)?(Array|Set|Map)|Record)$/;
const INPUT_NAME = /(^|\.)(_?input|InferInput|inferIn)$/;
const INFER_NAME = /^(infer|TypeOf|(Infer)?(in|out)put)$/i;
const NAMES = ["typeName", "qualifier", "expression"];
const SAYS_NOTHING = [SyntaxKind.FunctionType, SyntaxKind.LiteralType, SyntaxKind.TemplateLiteralType];

const allIn = (parts: (Behind | undefined)[]): NamedSchema[] => [...new Set(parts.flatMap((part) => part?.all ?? []))];
export const madeFrom = (own: NamedSchema[]): Behind => ({ own, all: own });

function merged(given: (Behind | undefined)[]): Behind | undefined {
  const parts = [...new Set(given)].filter((part) => !!part);
  if (parts.length < 2) return parts[0];
  return {
    own: [...new Set(parts.flatMap(({ own = [] }) => own))],
    items: parts.find(({ items }) => items)?.items,
    scope: new Map(parts.flatMap(({ scope = [] }) => [...scope])),
    all: allIn(parts),
  };
}

/** A mapped type whose values do not depend on their key. */
const isLikeRecord = (node: Node): boolean =>
  isMappedTypeNode(node) && !!node.type && !mentions(node.type.getText(), node.typeParameter.name.text);

export class SchemaFinder {
  readonly #checker: Checker;
  /** The declarations that are being followed. A recursive alias gets its own result, which is filled in later. */
  readonly #open = new Map<number, Behind>();
  readonly #openDefaults = new Set<Node>();
  /** The symbols that are known to have no schema behind them. */
  readonly #plain = new Set<number>();

  constructor(checker: Checker) {
    this.#checker = checker;
  }

  /** Undefined if no schema is behind the type. */
  behind(node: Node | undefined, scope = NO_SCOPE): Behind | undefined {
    const found = this.#visit(node, scope);
    return found?.all.length ? found : undefined;
  }

  /** For a parameter that takes its type from its variable, as in `const pay: Handler = (order) => …`. */
  behindUntyped(parameter: Node): Behind | undefined {
    const { parameters = [], parent } = parameter.parent as Node & { parameters?: Node[] };
    const owner = /(Variable|Property)Declaration/.test(SyntaxKind[parent.kind] ?? "") ? typeNodeOf(parent) : undefined;
    return owner && this.behind(this.#parameterOf(owner, [...parameters].indexOf(parameter)));
  }

  /** How the function type `node` writes the type of one parameter. */
  #parameterOf(node: Node, index: number): Node | undefined {
    const handle = this.#checker.getTypeAtLocation(node).getCallSignatures().at(-1)?.declaration;
    return typeNodeOf(partsOf(resolveUnlessLibrary(handle)).parameters?.[index]);
  }

  #visit(node: Node | undefined, scope: Scope): Behind | undefined {
    if (!node || SAYS_NOTHING.includes(node.kind) || this.#open.size > DEEPEST) return undefined;
    if ((node as { operator?: SyntaxKind }).operator === SyntaxKind.KeyOfKeyword) return undefined;
    if (isTypeQueryNode(node)) return this.#query(node.exprName);
    if (isArrayTypeNode(node)) return this.#holding([node.elementType], scope);
    if (isTupleTypeNode(node)) return this.#holding(node.elements, scope);
    if (isUnionTypeNode(node)) return this.#union(node.types, scope);
    if (isIndexedAccessTypeNode(node)) return this.#indexed(node.objectType, node.indexType, scope);
    if (node.kind === SyntaxKind.TypeLiteral) return this.#withMembers(scope);
    if (isLikeRecord(node)) return this.#holding([typeNodeOf(node) as Node], scope);
    // A package computes with these, and following every branch would not end. Only what it was given can come out.
    if (node.kind === SyntaxKind.ConditionalType && isFromPackage(this.#checker, node.getSourceFile().fileName))
      return merged([...scope.values()].map(({ behind }) => behind));
    const name = NAMES.map((key) => Reflect.get(node, key) as Node | undefined).find(Boolean);
    if (name) return this.#reference(name, partsOf(node).typeArguments ?? [], scope);
    const children: (Behind | undefined)[] = [];
    node.forEachChild((child) => void children.push(this.#visit(child, scope)));
    return merged(children);
  }

  #withMembers(scope: Scope): Behind | undefined {
    const all = allIn([...scope.values()].map(({ behind }) => behind));
    return all.length ? { scope, all } : undefined;
  }

  #holding(nodes: readonly Node[], scope: Scope): Behind | undefined {
    const items = nodes.map((node) => {
      const behind = this.#visit(node, scope);
      const isRest = node.kind === SyntaxKind.RestType || partsOf(node).dotDotDotToken;
      return isRest ? (behind?.items?.[0] ?? behind) : behind;
    });
    return items.some(Boolean) ? { items, all: allIn(items) } : undefined;
  }

  #written(nodes: readonly Node[], scope: Scope): Written[] | undefined {
    const found = nodes.map((node) => this.#visit(node, scope));
    if (!found.some(Boolean)) return undefined;
    return this.#checker.getTypeAtLocation(nodes).map((type, index) => ({
      type: (type.isTypeParameter() && scope.get(type.getSymbol()?.id ?? 0)?.type) || type,
      behind: found[index],
    }));
  }

  #union(members: readonly Node[], scope: Scope): Behind | undefined {
    const choices = this.#written(members, scope);
    return choices && { choices, scope, all: allIn(choices.map(({ behind }) => behind)) };
  }

  /** `typeof Order`, `typeof schemas.order` or ArkType's `typeof Order.infer`. */
  #query(entity: Node, beyond: { key: string; type: Type }[] = []): Behind | undefined {
    const checker = this.#checker;
    const names = [entity];
    while (isQualifiedName(names[0] as Node)) names.unshift(Reflect.get(names[0] as Node, "left"));
    const steps = [
      ...checker.getTypeAtLocation(names).map((type, index) => {
        const name = names[index] as Node;
        return { type, key: keyOf(isQualifiedName(name) ? name.right : name) as string };
      }),
      ...beyond,
    ];
    const last = steps.findLastIndex(({ type }) => sidesOf(checker, type));
    const sides = sidesOf(checker, steps[last]?.type);
    if (!sides) return undefined;
    const symbols = checker.getSymbolAtLocation(names).map((symbol) => originalOf(checker, symbol));
    const first = symbols.findIndex((symbol) => symbol?.valueDeclaration?.kind !== SyntaxKind.SourceFile);
    const start = symbols[first] && placeOfValue(checker, symbols[first], readingOf(checker).file);
    const keys = steps.map(({ key }) => key);
    const place = start && { ...start, path: [...start.path, ...keys.slice(first + 1, last + 1)] };
    const isForInput = INPUT_NAME.test(keys[last + 1] ?? "");
    return madeFrom([{ ...sides, place, isForInput, name: keys.slice(0, last + 1).join(".") }]);
  }

  #indexed(object: Node, index: Node, scope: Scope): Behind | undefined {
    const checker = this.#checker;
    const key: string | undefined = Reflect.get(index, "literal")?.text;
    const bare = object.kind === SyntaxKind.ParenthesizedType ? (typeNodeOf(object) as Node) : object;
    if (key && isTypeQueryNode(bare))
      return this.#query(bare.exprName, [{ key, type: checker.getTypeAtLocation(object.parent) }]);
    const signature = isTypeReferenceNode(bare) && bare.typeName.getText() === "Parameters" && bare.typeArguments?.[0];
    if (key && signature) return this.#visit(this.#parameterOf(signature, Number(key)), NO_SCOPE);
    const outer = this.#visit(object, scope);
    if (key === undefined && index.kind !== SyntaxKind.NumberKeyword) return outer;
    if (outer?.items) return outer.items[Number(key)] ?? (outer.items.length === 1 ? outer.items[0] : undefined);
    const inner = outer?.own?.flatMap((schema) => innerSchema(checker, schema, key) ?? []);
    if (inner?.length) return madeFrom(inner);
    const handle = key === undefined ? undefined : checker.getTypeAtLocation(object).getProperty(key)?.declarations[0];
    const declared = typeNodeOf(resolveUnlessLibrary(handle));
    const isOfLibrary = outer?.own?.length && declared?.getSourceFile().isDeclarationFile;
    if (declared && !isOfLibrary) return this.#visit(declared, outer?.scope ?? NO_SCOPE);
    // Such as `Schema["_output"]`, or a property whose own schema the library does not hand out.
    return outer;
  }

  #reference(name: Node, given: readonly Node[], scope: Scope): Behind | undefined {
    const symbol = originalOf(this.#checker, this.#checker.getSymbolAtLocation(name));
    if (!symbol) return undefined;
    if (symbol.flags & SymbolFlags.TypeParameter && scope.has(symbol.id)) return scope.get(symbol.id)?.behind;
    if (symbol.declarations.some(({ path }) => isLibraryFile(path))) {
      if (!COLLECTION.test(symbol.name)) return merged(given.map((node) => this.#visit(node, scope)));
      const items = [this.#visit(given.at(-1), scope)];
      const all = allIn([...items, given.length > 1 ? this.#visit(given[0], scope) : undefined]);
      return all.length || items[0] ? { items, all } : undefined;
    }
    const defaults = this.#defaultsOf(symbol, given.length);
    for (const node of defaults) this.#openDefaults.add(node);
    const typeArguments = this.#written([...given, ...defaults], scope);
    for (const node of defaults) this.#openDefaults.delete(node);
    const own = typeArguments?.length === 1 && typeArguments[0]?.behind?.own;
    if (own && INPUT_NAME.test(symbol.name)) return madeFrom(own.map((schema) => ({ ...schema, isForInput: true })));
    return (
      this.#declared(symbol, typeArguments) ?? (INFER_NAME.test(symbol.name) ? this.#unnamed(given[0]) : undefined)
    );
  }

  /** For the type parameters that a reference leaves out. */
  #defaultsOf({ declarations: [handle], flags }: TypeSymbol, given: number): Node[] {
    if (!handle || flags & SymbolFlags.TypeParameter || isFromPackage(this.#checker, handle.path)) return [];
    const { typeParameters = [] } = partsOf(handle.resolve());
    const defaults = [...typeParameters].slice(given).flatMap((each) => partsOf(each).defaultType ?? []);
    // A default may name its own type, as in `Tree<Child = Tree>`.
    return defaults.filter((node) => !this.#openDefaults.has(node));
  }

  /** A schema of which only the type is known, as in `z.infer<ReturnType<typeof make>>`. */
  #unnamed(node: Node | undefined): Behind | undefined {
    const type = node && this.#checker.getTypeAtLocation(node);
    const sides = type && !type.isTypeParameter() ? sidesOf(this.#checker, type) : undefined;
    return node && sides && madeFrom([{ ...sides, name: textOf(node) }]);
  }

  #declared(symbol: TypeSymbol, typeArguments: Written[] | undefined): Behind | undefined {
    if (!typeArguments && this.#plain.has(symbol.id)) return undefined;
    const pending = this.#open.get(symbol.id);
    if (pending) return pending;
    const result: Behind = { all: [] };
    this.#open.set(symbol.id, result);
    const parts = symbol.declarations.flatMap((handle) => this.#declaration(handle.resolve(), typeArguments ?? []));
    this.#open.delete(symbol.id);
    const found = merged(parts);
    if (!found && !typeArguments) this.#plain.add(symbol.id);
    Object.assign(result, found);
    return found;
  }

  #declaration(declaration: Node | undefined, typeArguments: Written[]): (Behind | undefined)[] {
    const { typeParameters = [], constraint } = partsOf(declaration);
    const scope: Scope = new Map(
      typeArguments.flatMap((written, index): [number, Written][] => {
        const symbol = typeParameters[index] && this.#checker.getSymbolOfNode(typeParameters[index]);
        return symbol ? [[symbol.id, written]] : [];
      }),
    );
    if (declaration?.kind === SyntaxKind.TypeParameter) return [this.#visit(constraint, scope)];
    if (/TypeAlias/.test(SyntaxKind[declaration?.kind ?? 0] ?? ""))
      return [this.#visit(typeNodeOf(declaration), scope)];
    return [this.#withMembers(scope), ...basesOf(declaration).map((base) => this.#visit(base, scope))];
  }
}
