import { type Node, SyntaxKind } from "typescript/ast";
import {
  type Checker,
  type IndexInfo,
  SymbolFlags,
  type Type,
  TypeFlags,
  type Symbol as TypeSymbol,
} from "typescript/sync";
import { type JsonSchema, schemaAt } from "../../core/json/json-schema.ts";
import { Collections, refuseType } from "./collections.ts";
import { Definitions } from "./definitions.ts";
import { MemberDocs } from "./member-docs.ts";
import { isFromPackage } from "./own-code.ts";
import { fillsGap, ParsedTypes, withoutFilling, withParsers } from "./parsed-types.ts";
import { mayBeAbsent, presentTypes } from "./present-types.ts";
import { primitiveSchema } from "./primitives.ts";
import { Problem, Unsendable } from "./problem.ts";
import type { Behind, Written } from "./schemas-behind.ts";
import { resolveUnlessLibrary } from "./symbols.ts";
import { partsOf, typeNodeOf } from "./syntax.ts";
import { Trail } from "./trail.ts";
import { isTransportOption } from "./transport-options.ts";
import { unionOf } from "./unions.ts";
import { hasUnresolvedArgument, hasUnresolvedBase } from "./unresolved.ts";

export interface Member {
  name: string;
  schema: JsonSchema;
  isOptional: boolean;
}

const DEEPEST = 60;
const MOST_TYPES = 5000;
/** A larger result gets no schema, which would slow every build and fill a client's prompt. */
const MOST_RESULT_TYPES = 50;
const PRIMITIVE = TypeFlags.StringLike | TypeFlags.NumberLike | TypeFlags.BigIntLike | TypeFlags.BooleanLike;
const UNRESOLVED = "a type that cannot be resolved. Check its name and import, and install its package";

/** Validators pass over this one name, so its value would go unchecked. */
export function checkName(name: string): void {
  if (name === "__proto__") throw new Problem("invalid-name", "has a name that JavaScript reserves. Rename it");
}

/** Turns the types of one tool's parameters, or its return type, into JSON Schema. */
export class SchemaBuilder {
  readonly docs: MemberDocs;
  readonly #checker: Checker;
  readonly #trail: Trail;
  readonly #isResult: boolean;
  readonly #definitions = new Definitions();
  readonly #parsed: ParsedTypes;
  readonly #collections: Collections;
  /** Whether the property that is being read was declared by a package. */
  #isOfPackage = false;
  /** How the source writes the type that is being read. */
  #written: Node | undefined;

  constructor(checker: Checker, purpose: "arguments" | "result", trail = new Trail()) {
    this.#checker = checker;
    this.#trail = trail;
    this.#isResult = purpose === "result";
    this.#parsed = new ParsedTypes(checker, trail, !this.#isResult);
    this.#collections = new Collections(checker, this.#isResult, (type, behind) => this.schemaOf(type, behind));
    this.docs = new MemberDocs(checker);
  }

  get defs(): Record<string, JsonSchema> {
    return this.#definitions.schemas;
  }

  /** What a reference among the builder's schemas stands for. Any other schema is itself. */
  readonly resolve = (schema: JsonSchema): JsonSchema =>
    (schema.$ref && schemaAt({ $defs: this.defs }, schema.$ref)) || schema;

  schemaOf(type: Type, behind?: Behind): JsonSchema {
    const whole = behind && this.#parsed.wholeOf(type, behind);
    if (whole) {
      const sent = this.#parsed.inSchema(() => this.schemaOf(whole.sent));
      return withParsers(sent, [whole.parser]);
    }
    if (behind?.choices && !(type.flags & TypeFlags.StructuredType)) return this.#union(type, behind);
    if (!(type.flags & TypeFlags.StructuredType)) return this.#simple(type, behind);
    const [only, another] = presentTypes(type);
    if (only && only !== type && !another) return this.schemaOf(only, behind);
    const isCut = this.#trail.hasOmissionBelow;
    const schemas = behind?.all.map(({ place }) => JSON.stringify(place)).sort();
    const key = `${type.id} ${this.#parsed.isLooking} ${schemas} ${isCut && this.#trail.place}`;
    return this.#definitions.of(type, key, !behind && !isCut, () => {
      const { depth, count } = this.#definitions;
      if (depth > DEEPEST + 1 || count > (this.#isResult ? MOST_RESULT_TYPES : MOST_TYPES) + depth) {
        // The error names only the start of so long a path.
        this.#trail.path.splice(4);
        this.#refuse(
          `a type that is over ${DEEPEST} levels deep or made of over ${MOST_TYPES} types. Use a smaller one`,
        );
      }
      return type.isUnionType() || behind?.choices ? this.#union(type, behind) : this.#object(type, behind);
    });
  }

  /** The schema of a type as `node` writes it, which tells of the schemas behind it. */
  #writtenSchema(type: Type, node: Node | undefined, outer?: Behind): JsonSchema {
    if (hasUnresolvedArgument(this.#checker, node)) this.#refuse(UNRESOLVED);
    const around = this.#written;
    this.#written = node;
    try {
      return this.#checked(type, this.#parsed.behind(node, outer));
    } finally {
      this.#written = around;
    }
  }

  /** An `any` that nobody wrote is a string, and a default of `null` or `[]` says nothing of what else may come. */
  declaredSchema(type: Type, declaration: Node | undefined, outer?: Behind): JsonSchema {
    const node = typeNodeOf(declaration);
    const isUntyped = declaration && !node && "dotDotDotToken" in declaration;
    if (!isUntyped || type.isErrorType() || declaration.getSourceFile().isDeclarationFile)
      return this.#writtenSchema(type, node, outer);
    const behind = this.#parsed.behindUntyped(declaration);
    const schema =
      type.flags & (TypeFlags.Any | TypeFlags.Undefined) ? { type: "string" } : this.#checked(type, behind);
    const initializer = partsOf(declaration).initializer?.kind;
    if (initializer === SyntaxKind.NullKeyword && (schema.type === "null" || type.flags & TypeFlags.Any))
      return { type: ["string", "null"] };
    return initializer && schema.maxItems === 0 ? { type: "array", items: {} } : schema;
  }

  #checked(type: Type, behind: Behind | undefined): JsonSchema {
    const schema = this.schemaOf(type, behind);
    this.#parsed.checkUsed(behind);
    return schema;
  }

  #refuse(what: string): never {
    throw new Problem("unsupported-type", `has ${what}`);
  }

  #simple(type: Type, behind: Behind | undefined): JsonSchema {
    if (type.isErrorType()) this.#refuse(UNRESOLVED);
    if (!(type.flags & TypeFlags.Instantiable) || type.flags & TypeFlags.StringLike)
      return primitiveSchema(type) ?? refuseType(this.#checker, type);
    const constraint = this.#checker.getBaseConstraintOfType(type);
    return constraint && constraint.id !== type.id ? this.schemaOf(constraint, behind) : {};
  }

  #union(type: Type, behind: Behind | undefined): JsonSchema {
    const members: Written[] = behind?.choices
      ? this.#parsed.choicesOf(type, behind)
      : presentTypes(type).map((member) => ({ type: member, behind }));
    // In an SDK's `string | Readable`, the text is still of use.
    const depth = this.#trail.path.length;
    let failure: unknown;
    const schemas = members.flatMap((member): JsonSchema[] => {
      try {
        return [this.schemaOf(member.type, member.behind)];
      } catch (error) {
        if (!(error instanceof Unsendable) || this.#isResult || !this.#isOfPackage) throw error;
        [failure, this.#trail.path.length] = [error, depth];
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
    const declaration = resolveUnlessLibrary(declarations[0]);
    const field = this.#parsed.fieldOf(outer, name, declaration);
    this.#trail.path.push(name);
    checkName(name);
    const wasOfPackage = this.#isOfPackage;
    this.#isOfPackage = isFromPackage(this.#checker, declarations[0]?.path ?? "");
    let schema: JsonSchema | undefined;
    try {
      schema = this.#trail.unlessLeftOut(isOptional && !this.#isResult, () => {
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
    this.#trail.path.pop();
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
    const parts = this.#parsed.partsOf(type, behind);
    const branded = pieces.find((piece) => piece.flags & PRIMITIVE || this.#collections.isBuiltIn(piece));
    if (branded) return this.schemaOf(branded, behind);
    const builtIn = this.#collections.schemaOf(type, behind);
    if (builtIn) return builtIn;

    if (hasUnresolvedBase(this.#checker, type)) this.#refuse(UNRESOLVED);
    const properties = type.getProperties();
    const rest = properties.filter(({ name }) => !parts.some(({ schema }) => schema.output.getProperty(name)));
    const members = [
      ...parts.flatMap(({ schema }) => this.#parsed.inSchema(() => this.#membersOf(schema.input.getProperties()))),
      ...this.#membersOf(rest, behind),
    ];
    const parsers = parts.map(({ parser }) => parser);
    const schema = withParsers(objectOf(members), parsers);
    const indexes = type.getIndexInfos();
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
    const node = typeNodeOf(resolveUnlessLibrary(declaration));
    return this.#collections.keyed(keyType, valueType, () =>
      behind?.items ? this.schemaOf(valueType, behind.items[0]) : this.#writtenSchema(valueType, node, behind),
    );
  }
}

export function objectOf(members: Member[]): JsonSchema {
  const required = members.filter(({ isOptional }) => !isOptional).map(({ name }) => name);
  const properties = Object.fromEntries(members.map(({ name, schema }) => [name, schema]));
  return { type: "object", properties, ...(required.length && { required }), additionalProperties: false };
}
