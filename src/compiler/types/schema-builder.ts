import { type Node, SyntaxKind } from "typescript/ast";
import {
  type Checker,
  ElementFlags,
  type IndexInfo,
  SymbolFlags,
  type TupleTypeReference,
  type Type,
  TypeFlags,
  type TypeReference,
  type Symbol as TypeSymbol,
} from "typescript/sync";
import type { JsonSchema } from "../../core/json/json-schema.ts";
import { Definitions } from "./definitions.ts";
import { isLibraryFile, MemberDocs, typeNodeOf } from "./member-docs.ts";
import { isFieldOfSchema, isSchemaBrand } from "./named-schema.ts";
import { isTransportOption, Omissions } from "./omissions.ts";
import { isFromPackage } from "./own-code.ts";
import { fillsGap, ParsedTypes, withoutFilling, withParsers } from "./parsed-types.ts";
import { mayBeAbsent, presentTypes } from "./present-types.ts";
import { NUMBER_PATTERN, native, primitiveSchema } from "./primitives.ts";
import { Problem, Unsendable } from "./problem.ts";
import { type Behind, SchemaFinder, type Written } from "./schemas-behind.ts";
import { unionOf } from "./unions.ts";
import { hasUnresolvedArgument, hasUnresolvedBase } from "./unresolved.ts";

export interface Member {
  name: string;
  schema: JsonSchema;
  isOptional: boolean;
}

/** Something that the author should know of the value at `path`. */
export interface Remark {
  code: "left-out" | "unchecked-schema";
  path: string;
  message: string;
}

const DEEPEST = 60;
const MOST_TYPES = 5000;
/** A larger result gets no schema, which would slow every build and fill a client's prompt. */
const MOST_RESULT_TYPES = 50;
const PRIMITIVE = TypeFlags.StringLike | TypeFlags.NumberLike | TypeFlags.BigIntLike | TypeFlags.BooleanLike;
const UNRESOLVED = "a type that cannot be resolved. Check its name and import, and install its package";
const NATIVE_CLASS = /^(Date|URL|(Readonly)?(Set|Map))$/;
const OUT_OF_REACH =
  "comes from a schema that the build cannot trace. Write its type as z.infer<typeof Schema> or the like, with a schema that the agent can import";

/** Validators pass over this one name, so its value would go unchecked. */
export function checkName(name: string): void {
  if (name === "__proto__") throw new Problem("invalid-name", "has a name that JavaScript reserves. Rename it");
}

/** Turns the types of one tool's parameters, or its return type, into JSON Schema. */
export class SchemaBuilder {
  readonly docs: MemberDocs;
  readonly remarks: Remark[] = [];
  /** The property names that lead to the type being read. */
  path: string[] = [];
  readonly #checker: Checker;
  readonly #isResult: boolean;
  readonly #omissions: Omissions;
  readonly #definitions = new Definitions();
  readonly #finder: SchemaFinder;
  readonly #parsed: ParsedTypes;
  /** Set within what a schema parses, where no other is looked for. */
  #isInSchema = false;
  /** Whether the property that is being read was declared by a package. */
  #isOfPackage = false;
  /** How the source writes the type that is being read. */
  #written: Node | undefined;

  constructor(checker: Checker, purpose: "arguments" | "result" = "arguments", omissions = new Omissions()) {
    this.#isResult = purpose === "result";
    this.#checker = checker;
    this.#omissions = omissions;
    this.#finder = new SchemaFinder(checker);
    this.#parsed = new ParsedTypes(checker);
    this.docs = new MemberDocs(checker);
  }

  get defs(): Record<string, JsonSchema> {
    return this.#definitions.schemas;
  }

  get #looksForSchemas(): boolean {
    return !this.#isResult && !this.#isInSchema;
  }

  schemaOf(type: Type, behind?: Behind): JsonSchema {
    const whole = behind && this.#parsed.wholeOf(type, behind);
    if (whole)
      return withParsers(
        this.#inSchema(() => this.schemaOf(whole.sent)),
        [whole.parser],
      );
    if (behind?.choices && !(type.flags & TypeFlags.StructuredType)) return this.#union(type, behind);
    if (!(type.flags & TypeFlags.StructuredType)) return this.#simple(type, behind);
    const [only, another] = presentTypes(type);
    if (only && only !== type && !another) return this.schemaOf(only, behind);
    const isCut = this.#omissions.liesBelow(this.path);
    const schemas = behind?.all.map(({ place }) => JSON.stringify(place)).sort();
    const key = `${type.id} ${this.#isInSchema} ${schemas} ${isCut && this.path}`;
    return this.#definitions.of(type, key, !behind && !isCut, () => {
      const { depth, count } = this.#definitions;
      if (depth > DEEPEST + 1 || count > (this.#isResult ? MOST_RESULT_TYPES : MOST_TYPES) + depth) {
        this.path.length = Math.min(this.path.length, 4);
        this.#refuse(
          `a type that is over ${DEEPEST} levels deep or made of over ${MOST_TYPES} types. Use a smaller one`,
        );
      }
      return type.isUnionType() || behind?.choices ? this.#union(type, behind) : this.#object(type, behind);
    });
  }

  /** The schema of a type as `node` writes it, which tells of the schemas behind it. */
  writtenSchema(type: Type, node: Node | undefined, outer?: Behind): JsonSchema {
    if (hasUnresolvedArgument(this.#checker, node)) this.#refuse(UNRESOLVED);
    const around = this.#written;
    this.#written = node;
    try {
      return this.#checked(type, this.#looksForSchemas ? this.#finder.behind(node, outer?.scope) : undefined);
    } finally {
      this.#written = around;
    }
  }

  /** An `any` that nobody wrote is a string, and a default of `null` or `[]` says nothing of what else may come. */
  declaredSchema(type: Type, declaration: Node | undefined, outer?: Behind): JsonSchema {
    const node = typeNodeOf(declaration);
    const isUntyped = declaration && !node && "dotDotDotToken" in declaration;
    if (!isUntyped || type.isErrorType() || declaration.getSourceFile().isDeclarationFile)
      return this.writtenSchema(type, node, outer);
    const behind = this.#looksForSchemas ? this.#finder.behindUntyped(declaration) : undefined;
    const schema =
      type.flags & (TypeFlags.Any | TypeFlags.Undefined) ? { type: "string" } : this.#checked(type, behind);
    const initializer = (declaration as { initializer?: Node }).initializer?.kind;
    if (initializer === SyntaxKind.NullKeyword && (schema.type === "null" || type.flags & TypeFlags.Any))
      return { type: ["string", "null"] };
    return initializer && schema.maxItems === 0 ? { type: "array", items: {} } : schema;
  }

  /** The schema that `read` gives for the value at `path`, unless that may be left out and is hidden or cannot be sent. */
  unlessLeftOut(isOptional: boolean, read: () => JsonSchema): JsonSchema | undefined {
    if (this.#omissions.takes(this.path, isOptional)) return undefined;
    if (!isOptional || this.#isResult) return read();
    const [depth, remarks] = [this.path.length, this.remarks.length];
    try {
      return read();
    } catch (error) {
      if (!(error instanceof Unsendable)) throw error;
      [this.path.length, this.remarks.length] = [depth, remarks];
      this.#remark("left-out", error.message);
      return undefined;
    }
  }

  #checked(type: Type, behind: Behind | undefined): JsonSchema {
    const schema = this.schemaOf(type, behind);
    const complaint = this.#parsed.complaintOf(behind);
    if (complaint) this.#remark("unchecked-schema", complaint);
    return schema;
  }

  #remark(code: Remark["code"], message: string, path = this.path): void {
    this.remarks.push({ code, path: path.join("."), message });
  }

  #inSchema<Result>(read: () => Result): Result {
    this.#isInSchema = true;
    try {
      return read();
    } finally {
      this.#isInSchema = false;
    }
  }

  #refuse(what: string): never {
    throw new Problem("unsupported-type", `has ${what}`);
  }

  #unsupported(type: Type): never {
    const name = this.#checker.typeToString(type).slice(0, 80);
    throw new Unsendable(
      `the type ${name}, which cannot be sent as JSON. Use plain data, Date, URL, bigint, Set or Map`,
    );
  }

  #simple(type: Type, behind: Behind | undefined): JsonSchema {
    if (type.isErrorType()) this.#refuse(UNRESOLVED);
    if (!(type.flags & TypeFlags.Instantiable) || type.flags & TypeFlags.StringLike)
      return primitiveSchema(type) ?? this.#unsupported(type);
    const constraint = this.#checker.getBaseConstraintOfType(type);
    return constraint && constraint.id !== type.id ? this.schemaOf(constraint, behind) : {};
  }

  #union(type: Type, behind: Behind | undefined): JsonSchema {
    const members: Written[] = behind?.choices
      ? this.#parsed.choicesOf(type, behind)
      : presentTypes(type).map((member) => ({ type: member, behind }));
    // In an SDK's `string | Readable`, the text is still of use.
    const depth = this.path.length;
    let failure: unknown;
    const schemas = members.flatMap((member): JsonSchema[] => {
      try {
        return [this.schemaOf(member.type, member.behind)];
      } catch (error) {
        if (!(error instanceof Unsendable) || this.#isResult || !this.#isOfPackage) throw error;
        [failure, this.path.length] = [error, depth];
        return [];
      }
    });
    if (failure && schemas.every((schema) => schema.type === "null")) throw failure;
    return unionOf(schemas.map(withoutFilling));
  }

  #member(property: TypeSymbol, type: Type, outer: Behind | undefined): Member[] {
    const { name, flags, declarations } = property;
    if (!presentTypes(type).length) return [];
    // A class's getter is not among the properties that a result is sent with.
    const isUnsure = flags & (SymbolFlags.Optional | (this.#isResult ? SymbolFlags.Accessor : 0));
    const isOptional = !!isUnsure || mayBeAbsent(type);
    if (isOptional && !this.#isResult && isTransportOption(property)) return [];
    const file = declarations[0]?.path ?? "";
    const declaration = isLibraryFile(file) ? undefined : declarations[0]?.resolve();
    const field = outer && this.#parsed.fieldOf(outer, name);
    if (this.#looksForSchemas && !outer?.own?.length && isFieldOfSchema(this.#checker, declaration))
      this.#remark("unchecked-schema", `is not checked, because it ${OUT_OF_REACH}`);
    this.path.push(name);
    checkName(name);
    const wasOfPackage = this.#isOfPackage;
    this.#isOfPackage = isFromPackage(this.#checker, file);
    let schema: JsonSchema | undefined;
    try {
      schema = this.unlessLeftOut(isOptional, () => {
        if (field) return this.schemaOf(type, field);
        const isOfRecord = outer?.items && !typeNodeOf(declaration);
        return isOfRecord ? this.schemaOf(type, outer.items?.[0]) : this.declaredSchema(type, declaration, outer);
      });
    } finally {
      this.#isOfPackage = wasOfPackage;
    }
    schema &&= this.docs.apply(
      schema,
      declarations.length ? declaration : this.docs.columnOf(this.#written, name),
      name,
    );
    this.path.pop();
    return schema ? [{ name, schema, isOptional: isOptional || fillsGap(schema) }] : [];
  }

  #membersOf(properties: readonly TypeSymbol[], behind?: Behind): Member[] {
    // Names that are symbols cannot be sent, and mostly serve as brands.
    const unsent = this.#isResult ? /^(__|\uFFFD)[@#]|^#/ : /^(__|\uFFFD)@/;
    const sent = properties.filter(({ name }) => !unsent.test(name));
    const types = sent.length ? this.#checker.getTypeOfSymbol(sent) : [];
    return sent.flatMap((property, index) => this.#member(property, types[index] as Type, behind));
  }

  #object(type: Type, behind: Behind | undefined): JsonSchema {
    // A brand, such as `string & { __brand: "Id" }`, exists only for the checker.
    const pieces = type.isIntersectionType() ? type.getTypes() : [];
    const parts = behind ? this.#parsed.partsOf(type, behind) : [];
    if (this.#looksForSchemas && !parts.length && pieces.some(isSchemaBrand))
      throw new Problem("unchecked-schema", `has a brand that nothing would check: it ${OUT_OF_REACH}`);
    const branded = pieces.find(
      (piece) =>
        piece.flags & PRIMITIVE ||
        this.#checker.isArrayLikeType(piece) ||
        NATIVE_CLASS.test(this.#libraryName(piece) ?? ""),
    );
    if (branded) return this.schemaOf(branded, behind);
    if (type.isTupleType()) return this.#tuple(type, behind);
    const builtIn = this.#builtIn(type, behind?.items?.[0]);
    if (builtIn) return builtIn;
    if (type.getCallSignatures().length || type.getConstructSignatures().length) this.#unsupported(type);
    const indexes = type.getIndexInfos();
    if (indexes[0] && this.#checker.isArrayLikeType(type)) return this.#list(indexes[0].valueType, behind?.items?.[0]);

    if (hasUnresolvedBase(this.#checker, type)) this.#refuse(UNRESOLVED);
    const properties = type.getProperties();
    const rest = properties.filter(({ name }) => !parts.some(({ schema }) => schema.output.getProperty(name)));
    const members = [
      ...parts.flatMap(({ schema }) => this.#inSchema(() => this.#membersOf(schema.input.getProperties()))),
      ...this.#membersOf(rest, behind),
    ];
    const parsers = parts.map(({ parser }) => parser);
    const schema = withParsers(objectOf(members), parsers);
    const index = indexes.find(({ keyType }) => keyType.flags & TypeFlags.String) ?? indexes[0];
    // An SDK adds such a signature for its own use, and whatever was left out could come back through it.
    if (!index || properties.some(isTransportOption))
      return members.length || properties.length ? schema : { type: "object", additionalProperties: true };
    const leftOut = rest.map(({ name }) => name).filter((name) => !members.some((member) => member.name === name));
    return {
      ...(members.length ? schema : { type: "object" }),
      ...this.#indexed(index, behind),
      ...(leftOut.length && !this.#isResult && { propertyNames: { not: { enum: leftOut } } }),
    };
  }

  #indexed({ keyType, valueType, declaration }: IndexInfo, behind: Behind | undefined): JsonSchema {
    const node = declaration && !isLibraryFile(declaration.path) ? typeNodeOf(declaration.resolve()) : undefined;
    return this.#keyed(keyType, valueType, () =>
      behind?.items ? this.schemaOf(valueType, behind.items[0]) : this.writtenSchema(valueType, node, behind),
    );
  }

  #libraryName(type: Type): string | undefined {
    const symbol = type.getSymbol();
    return symbol?.declarations.some(({ path }) => isLibraryFile(path)) && !symbol.name.includes("type")
      ? symbol.name
      : undefined;
  }

  #builtIn(type: Type, behindItems: Behind | undefined): JsonSchema | undefined {
    const name = this.#libraryName(type);
    if (name === undefined) return undefined;
    if (name === "Object") return { type: "object", additionalProperties: true };
    if (name === "Date") return native(name, { type: "string", format: "date-time" });
    if (name === "URL") return native(name, { type: "string", format: "uri" });
    const collection = /^(?:Readonly)?(Array|Set|Map)$/.exec(name)?.[1];
    if (!collection)
      return type.getProperties().some(({ flags }) => flags & SymbolFlags.Method) ? this.#unsupported(type) : undefined;
    const [first, second] = this.#checker.getTypeArguments(type as TypeReference) as [Type, Type];
    if (collection === "Array") return this.#list(first, behindItems);
    if (collection === "Set") return native("Set", this.#list(first, behindItems));
    const keys = presentTypes(first).flatMap((key) => (key.isIntersectionType() ? key.getTypes().slice(0, 1) : [key]));
    const isNumeric = keys.every(({ flags }) => flags & TypeFlags.NumberLike);
    if (!isNumeric && !keys.every(({ flags }) => flags & (TypeFlags.StringLike | TypeFlags.Any))) {
      throw new Unsendable("a Map whose keys are neither all strings nor all numbers");
    }
    const entries = this.#keyed(first, second, () => this.schemaOf(second, behindItems));
    return native(isNumeric ? "NumberMap" : "Map", { type: "object", ...entries });
  }

  #keyed(key: Type, value: Type, readValue: () => JsonSchema): JsonSchema {
    if (!presentTypes(value).length) return { additionalProperties: false };
    const { type, pattern, ...keys } = this.schemaOf(key);
    const choices = keys.enum ?? ("const" in keys ? [keys.const] : undefined);
    const keyPattern = type === "number" ? `^${NUMBER_PATTERN}$` : pattern;
    const propertyNames = choices ? { enum: choices.map(String) } : keyPattern ? { pattern: keyPattern } : undefined;
    return { additionalProperties: readValue(), ...(propertyNames && { propertyNames }) };
  }

  #list(item: Type, behind: Behind | undefined): JsonSchema {
    // A gap in a list is sent as null.
    if (this.#isResult && item.isUnionType() && mayBeAbsent(item))
      return { type: "array", items: unionOf([this.schemaOf(item), { type: "null" }]) };
    if (!presentTypes(item).length) return { type: "array", maxItems: 0 };
    return { type: "array", items: this.schemaOf(item, behind) };
  }

  #tuple(type: TupleTypeReference, behind: Behind | undefined): JsonSchema {
    const { elementFlags } = type.getTarget();
    const items = this.#checker
      .getTypeArguments(type)
      .slice(0, elementFlags.length)
      .map((item, index) => this.schemaOf(item, behind?.items?.[index]));
    const minItems = elementFlags.filter((flags) => flags & ElementFlags.Required).length;
    const rest = elementFlags.findIndex((flags) => flags & ElementFlags.Variable);
    if (rest >= 0 && rest < items.length - 1)
      throw new Unsendable("a tuple with members after its rest element, which JSON Schema cannot express");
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
