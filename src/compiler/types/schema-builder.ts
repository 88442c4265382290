import { type Node, SyntaxKind } from "typescript/ast";
import {
  type Checker,
  ElementFlags,
  SymbolFlags,
  type TemplateLiteralType,
  type TupleTypeReference,
  type Type,
  TypeFlags,
  type TypeReference,
} from "typescript/sync";
import type { NativeType } from "../../core/config/definition.ts";
import type { JsonSchema } from "../../core/json/json-schema.ts";
import { isLibraryFile, MemberDocs, typeNodeOf } from "./member-docs.ts";
import { Problem } from "./problem.ts";
import { unionOf } from "./unions.ts";
import { hasUnresolvedArgument, hasUnresolvedBase } from "./unresolved.ts";

/** Marks a schema whose values arrive as something other than JSON. It is removed before anyone sees the schema. */
export const NATIVE = "x-native";

export interface Member {
  name: string;
  schema: JsonSchema;
  isOptional: boolean;
}

const DEEPEST = 60;
const MOST_TYPES = 5000;
/** A larger result gets no schema, which would slow every build and fill a client's prompt. */
const MOST_RESULT_TYPES = 50;
/** A type whose schema is longer than this is written once, in `$defs`, when it is used again. */
const LONGEST_REPEATED = 1500;
const ABSENT = TypeFlags.Undefined | TypeFlags.Void | TypeFlags.Never;
const PRIMITIVE = TypeFlags.StringLike | TypeFlags.NumberLike | TypeFlags.BigIntLike | TypeFlags.BooleanLike;
const UNRESOLVED = "a type that cannot be resolved. Check its name and import, and install its package";
const NATIVE_CLASS = /^(Date|URL|(Readonly)?(Set|Map))$/;
const NUMBER_PATTERN = "-?\\d+(?:\\.\\d+)?";

const native = (type: NativeType, schema: JsonSchema): JsonSchema => ({ ...schema, [NATIVE]: type });
const escapePattern = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

export const presentTypes = (type: Type): readonly Type[] =>
  (type.isUnionType() ? type.getTypes() : [type]).filter(({ flags }) => !(flags & ABSENT));

export const mayBeAbsent = (type: Type): boolean =>
  (type.isUnionType() ? type.getTypes() : [type]).some(({ flags }) => flags & ABSENT);

/** Validators pass over this one name, so its value would go unchecked. */
export function checkName(name: string): void {
  if (name === "__proto__") throw new Problem("invalid-name", "has a name that JavaScript reserves. Rename it");
}

/** Turns the types of one tool's parameters, or its return type, into JSON Schema. */
export class SchemaBuilder {
  readonly defs: Record<string, JsonSchema> = {};
  readonly docs: MemberDocs;
  readonly #checker: Checker;
  readonly #isResult: boolean;
  readonly #open = new Set<number>();
  readonly #done = new Map<number, JsonSchema>();
  readonly #names = new Map<number, string>();
  /** The property names that lead to the type being read. */
  path: string[] = [];

  constructor(checker: Checker, purpose: "arguments" | "result" = "arguments") {
    this.#isResult = purpose === "result";
    this.#checker = checker;
    this.docs = new MemberDocs(checker);
  }

  schemaOf(type: Type): JsonSchema {
    if (!(type.flags & TypeFlags.StructuredType)) return this.#simple(type);
    const [only, another] = presentTypes(type);
    if (only && only !== type && !another) return this.schemaOf(only);
    if (this.#open.has(type.id) || this.#names.has(type.id)) return this.#reference(type);
    const known = this.#done.get(type.id);
    if (known) return JSON.stringify(known).length > LONGEST_REPEATED ? this.#define(type, known) : known;
    if (this.#open.size > DEEPEST || this.#done.size > (this.#isResult ? MOST_RESULT_TYPES : MOST_TYPES)) {
      this.path.length = Math.min(this.path.length, 4);
      this.#refuse(`a type that is over ${DEEPEST} levels deep or made of over ${MOST_TYPES} types. Use a smaller one`);
    }
    this.#open.add(type.id);
    const schema = type.isUnionType()
      ? unionOf(presentTypes(type).map((member) => this.schemaOf(member)))
      : this.#object(type);
    this.#open.delete(type.id);
    this.#done.set(type.id, schema);
    return this.#names.has(type.id) ? this.#define(type, schema) : schema;
  }

  membersOf(type: Type): Member[] {
    // Names that are symbols cannot be sent, and mostly serve as brands.
    const unsent = this.#isResult ? /^(__|\uFFFD)[@#]|^#/ : /^(__|\uFFFD)@/;
    const properties = type.getProperties().filter(({ name }) => !unsent.test(name));
    const types = properties.length ? this.#checker.getTypeOfSymbol(properties) : [];
    return properties.flatMap((property, index) => {
      const { name, flags, declarations } = property;
      const propertyType = types[index] as Type;
      if (!presentTypes(propertyType).length) return [];
      this.path.push(name);
      checkName(name);
      const declaration = isLibraryFile(declarations[0]?.path ?? "") ? undefined : declarations[0]?.resolve();
      const schema = this.docs.apply(this.declaredSchema(propertyType, declaration), declaration, name);
      this.path.pop();
      // A class's getter is not among the properties that a result is sent with.
      const isUnsure = flags & (SymbolFlags.Optional | (this.#isResult ? SymbolFlags.Accessor : 0));
      return [{ name, schema, isOptional: !!isUnsure || mayBeAbsent(propertyType) }];
    });
  }

  /** An `any` that nobody wrote is a string, and a default of `null` or `[]` says nothing of what else may come. */
  declaredSchema(type: Type, declaration: Node | undefined): JsonSchema {
    if (hasUnresolvedArgument(this.#checker, typeNodeOf(declaration))) this.#refuse(UNRESOLVED);
    const isUntyped = declaration && !typeNodeOf(declaration) && "dotDotDotToken" in declaration;
    if (!isUntyped || type.isErrorType() || declaration.getSourceFile().isDeclarationFile) return this.schemaOf(type);
    const schema = type.flags & (TypeFlags.Any | TypeFlags.Undefined) ? { type: "string" } : this.schemaOf(type);
    const initializer = (declaration as { initializer?: Node }).initializer?.kind;
    if (initializer === SyntaxKind.NullKeyword && (schema.type === "null" || type.flags & TypeFlags.Any))
      return { type: ["string", "null"] };
    return initializer && schema.maxItems === 0 ? { type: "array", items: {} } : schema;
  }

  #refuse(what: string): never {
    throw new Problem("unsupported-type", `has ${what}`);
  }

  #unsupported(type: Type): never {
    const name = this.#checker.typeToString(type).slice(0, 80);
    return this.#refuse(
      `the type ${name}, which cannot be sent as JSON. Use plain data, Date, URL, bigint, Set or Map`,
    );
  }

  #reference(type: Type): JsonSchema {
    if (!this.#names.has(type.id)) {
      const base =
        (type.getAliasSymbol() ?? type.getSymbol())?.name.replace(/^\W*_*type$|^__object$|\W/g, "") || "Type";
      const taken = new Set(this.#names.values());
      let name = base;
      for (let count = 2; taken.has(name); count++) name = `${base}${count}`;
      this.#names.set(type.id, name);
    }
    return { $ref: `#/$defs/${this.#names.get(type.id)}` };
  }

  #define(type: Type, schema: JsonSchema): JsonSchema {
    const reference = this.#reference(type);
    this.defs[this.#names.get(type.id) as string] = schema;
    return reference;
  }

  #simple(type: Type): JsonSchema {
    const { flags } = type;
    if (type.isErrorType()) this.#refuse(UNRESOLVED);
    if (flags & TypeFlags.AnyOrUnknown) return {};
    if (type.isBigIntLiteralType()) return native("bigint", { type: "string", const: String(type.value) });
    if (type.isLiteralType()) return { type: typeof type.value, const: type.value };
    if (type.isTemplateLiteralType()) return { type: "string", pattern: `^${this.#patternOf(type)}$` };
    if (flags & TypeFlags.StringLike) return { type: "string" };
    if (flags & TypeFlags.NumberLike) return { type: "number" };
    if (flags & TypeFlags.BigInt) return native("bigint", { type: "string", pattern: "^-?\\d{1,1000}$" });
    if (flags & TypeFlags.Null) return { type: "null" };
    if (flags & TypeFlags.NonPrimitive) return { type: "object", additionalProperties: true };
    if (!(flags & TypeFlags.Instantiable)) return this.#unsupported(type);
    const constraint = this.#checker.getBaseConstraintOfType(type);
    return constraint && constraint.id !== type.id ? this.schemaOf(constraint) : {};
  }

  #patternOf(type: TemplateLiteralType): string {
    const holes = type
      .getTypes()
      .map(({ flags }) => (flags & (TypeFlags.Number | TypeFlags.BigInt) ? NUMBER_PATTERN : "[\\s\\S]*"));
    return type.texts.map((text, index) => escapePattern(text) + (holes[index] ?? "")).join("");
  }

  #object(type: Type): JsonSchema {
    // A brand, such as `string & { __brand: "Id" }`, exists only for the checker.
    const parts = type.isIntersectionType() ? type.getTypes() : [];
    const branded = parts.find(
      (part) =>
        part.flags & PRIMITIVE ||
        this.#checker.isArrayLikeType(part) ||
        NATIVE_CLASS.test(this.#libraryName(part) ?? ""),
    );
    if (branded) return this.schemaOf(branded);
    if (type.isTupleType()) return this.#tuple(type);
    const builtIn = this.#builtIn(type);
    if (builtIn) return builtIn;
    if (type.getCallSignatures().length || type.getConstructSignatures().length) this.#unsupported(type);
    const indexes = type.getIndexInfos();
    if (indexes[0] && this.#checker.isArrayLikeType(type)) return this.#list(indexes[0].valueType);

    if (hasUnresolvedBase(this.#checker, type)) this.#refuse(UNRESOLVED);
    const members = this.membersOf(type);
    const index = indexes.find(({ keyType }) => keyType.flags & TypeFlags.String) ?? indexes[0];
    const schema = objectOf(members);
    if (!index)
      return members.length || type.getProperties().length ? schema : { type: "object", additionalProperties: true };
    return { ...(members.length ? schema : { type: "object" }), ...this.#keyed(index.keyType, index.valueType) };
  }

  #libraryName(type: Type): string | undefined {
    const symbol = type.getSymbol();
    return symbol?.declarations.some(({ path }) => isLibraryFile(path)) && !symbol.name.includes("type")
      ? symbol.name
      : undefined;
  }

  #builtIn(type: Type): JsonSchema | undefined {
    const name = this.#libraryName(type);
    if (name === undefined) return undefined;
    if (name === "Object") return { type: "object", additionalProperties: true };
    if (name === "Date") return native(name, { type: "string", format: "date-time" });
    if (name === "URL") return native(name, { type: "string", format: "uri" });
    const collection = /^(?:Readonly)?(Array|Set|Map)$/.exec(name)?.[1];
    if (!collection)
      return type.getProperties().some(({ flags }) => flags & SymbolFlags.Method) ? this.#unsupported(type) : undefined;
    const [first, second] = this.#checker.getTypeArguments(type as TypeReference) as [Type, Type];
    if (collection === "Array") return this.#list(first);
    if (collection === "Set") return native("Set", this.#list(first));
    const keys = presentTypes(first).flatMap((key) => (key.isIntersectionType() ? key.getTypes().slice(0, 1) : [key]));
    const isNumeric = keys.every(({ flags }) => flags & TypeFlags.NumberLike);
    if (!isNumeric && !keys.every(({ flags }) => flags & (TypeFlags.StringLike | TypeFlags.Any))) {
      this.#refuse("a Map whose keys are neither all strings nor all numbers");
    }
    return native(isNumeric ? "NumberMap" : "Map", { type: "object", ...this.#keyed(first, second) });
  }

  #keyed(key: Type, value: Type): JsonSchema {
    if (!presentTypes(value).length) return { additionalProperties: false };
    const { type, pattern, ...keys } = this.schemaOf(key);
    const choices = keys.enum ?? ("const" in keys ? [keys.const] : undefined);
    const keyPattern = type === "number" ? `^${NUMBER_PATTERN}$` : pattern;
    const propertyNames = choices ? { enum: choices.map(String) } : keyPattern ? { pattern: keyPattern } : undefined;
    return { additionalProperties: this.schemaOf(value), ...(propertyNames && { propertyNames }) };
  }

  #list(item: Type): JsonSchema {
    // A gap in a list is sent as null.
    if (this.#isResult && item.isUnionType() && mayBeAbsent(item))
      return { type: "array", items: unionOf([this.schemaOf(item), { type: "null" }]) };
    return presentTypes(item).length ? { type: "array", items: this.schemaOf(item) } : { type: "array", maxItems: 0 };
  }

  #tuple(type: TupleTypeReference): JsonSchema {
    const { elementFlags } = type.getTarget();
    const items = this.#checker
      .getTypeArguments(type)
      .slice(0, elementFlags.length)
      .map((item) => this.schemaOf(item));
    const minItems = elementFlags.filter((flags) => flags & ElementFlags.Required).length;
    const rest = elementFlags.findIndex((flags) => flags & ElementFlags.Variable);
    if (rest >= 0 && rest < items.length - 1)
      this.#refuse("a tuple with members after its rest element, which JSON Schema cannot express");
    const prefixItems = rest < 0 ? items : items.slice(0, rest);
    return {
      type: "array",
      ...(prefixItems.length && { prefixItems }),
      minItems,
      ...(rest < 0 ? { maxItems: items.length } : { items: items[rest] }),
    };
  }
}

export function objectOf(members: Member[]): JsonSchema {
  const required = members.filter(({ isOptional }) => !isOptional).map(({ name }) => name);
  const properties = Object.fromEntries(members.map(({ name, schema }) => [name, schema]));
  return { type: "object", properties, ...(required.length && { required }), additionalProperties: false };
}
