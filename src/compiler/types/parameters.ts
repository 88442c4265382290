import {
  isIdentifier,
  isObjectBindingPattern,
  type Node,
  type ObjectBindingPattern,
  type ParameterDeclaration,
} from "typescript/ast";
import type { Checker, Type } from "typescript/sync";
import type { Binding, SchemaSource, ToolDefinition } from "../../core/config/definition.ts";
import { isRecord, type JsonSchema } from "../../core/json/json-schema.ts";
import { collapseWarning } from "./collapse.ts";
import { constantOf, initializerOf } from "./constant.ts";
import { applyDoc } from "./constraints.ts";
import { type ContextName, contextNameOf } from "./contexts.ts";
import { type Doc, NO_DOC, namedDocs } from "./doc-comment.ts";
import type { Instantiation } from "./inherited.ts";
import { fillsGap, PARSERS, parsersOf, withoutFilling, withParsers } from "./parsed-types.ts";
import { mayBeAbsent } from "./present-types.ts";
import { NATIVE } from "./primitives.ts";
import { Problem } from "./problem.ts";
import { checkName, type Member, objectOf, SchemaBuilder } from "./schema-builder.ts";
import { keyOf, nameOf, textOf, unwrap } from "./syntax.ts";
import { Trail } from "./trail.ts";
import { shapeOf } from "./type-shape.ts";

type Signature = Pick<
  ToolDefinition,
  "inputSchema" | "bindings" | "natives" | "parsers" | "computedDefaults" | "isWorkflow"
>;

/** The checker types `{ a, b = 1 } = {}` by its default, which leaves `a` out. */
function withEveryName(schema: JsonSchema, names: string[]): JsonSchema {
  const missing = names.filter((name) => name && !Object.hasOwn(schema.properties ?? {}, name));
  if (!missing.length || schema.type !== "object" || isRecord(schema.additionalProperties)) return schema;
  const properties = { ...Object.fromEntries(missing.map((name) => [name, {}])), ...schema.properties };
  return { ...schema, properties, additionalProperties: false };
}

/** The paths of the defaults in a nested pattern, such as `cents` in `{ order: { cents = 900 } }`. */
function defaultsWithin(pattern: Node | undefined, path: string[]): string[][] {
  const { elements = [] } = (pattern ?? {}) as Partial<ObjectBindingPattern>;
  return elements.flatMap(({ propertyName, name, initializer }, index) => {
    const key = isObjectBindingPattern(pattern as Node) ? keyOf(propertyName ?? name) : undefined;
    const inner = [...path, key ?? String(index)];
    return [...(initializer ? [inner] : []), ...defaultsWithin(name, inner)];
  });
}

/** Makes a sentence of a problem with a type. */
function about(subject: string, error: unknown, node: Node): unknown {
  if (!(error instanceof Problem)) return error;
  const detail = error.code === "invalid-constraint" ? `has a tag that cannot apply: ${error.message}` : error.message;
  return new Problem(error.code, `${subject} ${detail.replace(/[^?]$/, "$&.")}`, node);
}

/** Reads the parameters of one function. */
class ParameterReader {
  readonly bindings: Binding[] = [];
  readonly trail: Trail;
  readonly #members: Member[] = [];
  readonly #warnings: Problem[] = [];
  /** Those of destructured parameters, each of which parses some of the arguments together. */
  readonly #parsers: SchemaSource[] = [];
  readonly #computedDefaults: string[][] = [];
  readonly #checker: Checker;
  readonly #builder: SchemaBuilder;
  readonly #instantiation: Instantiation | undefined;
  readonly #docs: Map<string, Doc>;
  /** The schema of a destructured union or record, which has no fixed list of properties. */
  #whole: JsonSchema | undefined;
  #context: ContextName | undefined;

  constructor(checker: Checker, doc: Doc, instantiation?: Instantiation) {
    this.#instantiation = instantiation;
    this.#checker = checker;
    this.trail = new Trail(doc.tags.flatMap(({ name, text }) => (name === "omit" ? text.split(/[\s,]+/) : [])));
    this.#builder = new SchemaBuilder(checker, "arguments", this.trail);
    this.#docs = namedDocs(doc);
  }

  read(parameter: ParameterDeclaration): void {
    const { name } = parameter;
    this.trail.path = isIdentifier(name) ? [name.text] : [];
    try {
      const type = this.#instantiation?.types.get(parameter) ?? this.#checker.getTypeAtLocation(parameter);
      const context = contextNameOf(type);
      if (context) this.#readContext(context);
      else if (isIdentifier(name)) this.#readNamed(parameter, name.text, type);
      else if (isObjectBindingPattern(name)) this.#readDestructured(parameter, name, type);
      else
        throw new Problem(
          "unsupported-type",
          "has no name for the model to use. Give it one, and take it apart inside",
        );
      if (this.#whole && this.bindings.filter(({ from }) => from !== "context").length > 1) {
        throw new Problem(
          "unsupported-type",
          "cannot stand beside a destructured union or record. Give that one a name",
        );
      }
    } catch (error) {
      const subject = this.trail.place || textOf(name);
      throw about(`The parameter "${subject}"`, error, parameter);
    }
  }

  /** Reads a type as if it were that of the required parameter `value`. `call` is how the source writes its use. */
  readValue(typeNode: Node, call: string): void {
    const builder = this.#builder;
    try {
      const type = this.#checker.getTypeAtLocation(typeNode);
      const declared = builder.declaredSchema(type, { type: typeNode } as never);
      this.#add({ name: "value", schema: builder.docs.applyWritten(declared, typeNode), isOptional: false });
    } catch (error) {
      throw about(this.trail.place ? `"${this.trail.place}" in ${call}` : call, error, typeNode);
    }
  }

  finish(): Signature {
    return {
      ...shapeOf(this.#builder.defs, this.#whole ?? withParsers(objectOf(this.#members), this.#parsers)),
      bindings: this.bindings,
      computedDefaults: this.#computedDefaults.length ? this.#computedDefaults : undefined,
      isWorkflow: this.#context === "WorkflowContext" || undefined,
    };
  }

  warningsAbout(subject: string): Problem[] {
    return [...this.#warnings, ...this.trail.warningsAbout(subject)];
  }

  #readContext(name: ContextName): void {
    if (this.#context && this.#context !== name) {
      const message = `is a ${name} beside a ${this.#context}. Remove the ToolContext: a workflow gets one in each step`;
      throw new Problem("unsupported-type", message);
    }
    this.#context = name;
    this.bindings.push({ from: "context" });
  }

  #add(member: Member, initializer?: Node, outerDefault?: unknown, isInSchema = false): void {
    if (this.#members.some(({ name }) => name === member.name)) {
      this.trail.path = [member.name];
      throw new Problem("duplicate-name", "is there twice. Rename one");
    }
    if (!initializer && outerDefault === undefined) return void this.#members.push(member);
    const value = initializer ? constantOf(this.#checker, initializer) : outerDefault;
    // A named object may be changed while the program runs, so only the function knows its value.
    const isShared = typeof value === "object" && initializer && initializerOf(this.#checker, unwrap(initializer));
    // A default in the signature is already what the function wants, and must not be transformed.
    const written = JSON.stringify([member.schema, this.#builder.defs]);
    const isKnown = value !== undefined && !isShared && !(initializer && (isInSchema || written.includes(PARSERS)));
    if (!isKnown) this.#computedDefaults.push([member.name]);
    this.#members.push({
      ...member,
      isOptional: true,
      schema: isKnown ? { ...member.schema, default: value } : withoutFilling(member.schema),
    });
  }

  #readNamed(parameter: ParameterDeclaration, name: string, type: Type): void {
    checkName(name);
    const { docs } = this.#builder;
    const isRest = parameter.dotDotDotToken !== undefined;
    const mayBeLeftOut = parameter.questionToken !== undefined || (type.isUnionType() && mayBeAbsent(type));
    const declared = this.trail.unlessLeftOut(mayBeLeftOut || !!parameter.initializer, () =>
      this.#builder.declaredSchema(type, parameter, this.#instantiation?.behind),
    );
    this.bindings.push({ from: isRest ? "rest" : "argument", name });
    if (!declared) return;
    this.#warnings.push(...collapseWarning(this.#checker, parameter, declared));
    const schema = applyDoc(docs.apply(declared, parameter, name), this.#docs.get(name) ?? NO_DOC);
    const isOptional = (isRest && !schema.minItems) || mayBeLeftOut || fillsGap(schema);
    this.#add({ name, schema: this.#withPropertyDocs(schema, name), isOptional }, parameter.initializer);
  }

  /** `@param address.city`, in TypeScript, where the tag does not declare the property itself. */
  #withPropertyDocs(schema: JsonSchema, prefix: string): JsonSchema {
    if (!schema.properties) return schema;
    const properties = Object.entries(schema.properties).map(([name, property]) => {
      const doc = property.description ? undefined : this.#docs.get(`${prefix}.${name}`);
      return [name, doc ? applyDoc(property, doc) : property];
    });
    return { ...schema, properties: Object.fromEntries(properties) };
  }

  #readDestructured(parameter: ParameterDeclaration, pattern: ObjectBindingPattern, type: Type): void {
    const builder = this.#builder;
    const given = parameter.type
      ? builder.declaredSchema(type, parameter, this.#instantiation?.behind)
      : builder.schemaOf(type);
    const { resolve } = builder;
    const elements = new Map(
      pattern.elements
        .filter((element) => !element.dotDotDotToken)
        .map((element) => [keyOf(element.propertyName ?? element.name) ?? "", element]),
    );
    for (const [name, element] of elements) this.#computedDefaults.push(...defaultsWithin(element.name, [name]));
    const schema = parameter.type ? resolve(given) : withEveryName(resolve(given), [...elements.keys()]);
    const parsers = parsersOf(given.$ref ? { ...schema, ...given } : given);
    this.#warnings.push(...collapseWarning(this.#checker, parameter, given));
    if (schema.additionalProperties !== false || !schema.properties) {
      const isObject = (option: JsonSchema): boolean => (option.type ?? "object") === "object" && !option[NATIVE];
      if (!(schema.anyOf ?? [schema]).map(resolve).every(isObject))
        throw new Problem("unsupported-type", "is destructured but is not a plain object");
      for (const [name, { initializer }] of elements) if (initializer) this.#computedDefaults.push([name]);
      this.#whole = withParsers({ type: "object", ...schema }, parsers);
      this.bindings.push({ from: "all" });
      return;
    }
    const unknown = [...elements.keys()].find(
      (name) => name && parameter.type && !type.getNonNullableType().getProperty(name),
    );
    if (unknown) {
      this.trail.path = [unknown];
      throw new Problem("unsupported-type", "is not a property of the type that it is taken from. Add it there");
    }
    const outer = parameter.initializer && constantOf(this.#checker, parameter.initializer);
    for (const [name, property] of Object.entries(schema.properties)) {
      this.trail.path = [name];
      const element = elements.get(name);
      const isUntyped = !parameter.type && !Object.keys(property).length;
      const tagged =
        this.#docs.get(name) ??
        (property.description ? undefined : [...this.#docs].find(([path]) => path.endsWith(`.${name}`))?.[1]);
      const described = applyDoc(
        builder.docs.apply(isUntyped ? { type: "string" } : property, element, name),
        tagged ?? NO_DOC,
      );
      const member = { name, schema: described, isOptional: !schema.required?.includes(name) };
      const outerDefault = isRecord(outer) && Object.hasOwn(outer, name) ? outer[name] : undefined;
      this.#add(member, element?.initializer, outerDefault, parsers.length > 0);
    }
    const keys = Object.keys(schema.properties);
    this.#parsers.push(...parsers.map((parser) => ({ keys, ...parser })));
    // A transform may give other properties than it takes.
    const parsed = parsers.length ? type.getNonNullableType().getProperties() : [];
    this.bindings.push({ from: "properties", names: [...new Set([...keys, ...parsed.map(({ name }) => name)])] });
  }
}

/** The `@param` tags that name no parameter, and whose type, text and constraints would be lost. */
export function unmatchedParamTags(parameters: readonly ParameterDeclaration[], doc: Doc): string[] {
  const names = parameters.map(nameOf);
  // A destructured parameter goes by any name.
  if (names.includes(undefined)) return [];
  return [...namedDocs(doc).keys()].filter((path) => !names.includes(/[^.[]+/.exec(path)?.[0]));
}

/** Reports a problem for each parameter that has one. */
export function readSignature(
  checker: Checker,
  parameters: readonly ParameterDeclaration[],
  doc: Doc,
  report: (problem: Problem, severity?: "warning") => void,
  instantiation?: Instantiation,
): Signature {
  const reader = new ParameterReader(checker, doc, instantiation);
  let isSound = true;
  for (const parameter of parameters) {
    try {
      reader.read(parameter);
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      report(error);
      isSound = false;
    }
  }
  for (const warning of isSound ? reader.warningsAbout("The parameter") : []) report(warning, "warning");
  for (const path of isSound ? reader.trail.unusedOmissions : []) {
    const message = `"@omit ${path}" names no optional argument or property of one. Write its path, as in "@omit params.metadata".`;
    report(new Problem("invalid-annotation", message));
  }
  return reader.finish();
}

export function readValueSignature(
  checker: Checker,
  typeNode: Node,
  call: string,
  warn: (problem: Problem) => void,
): Signature {
  const reader = new ParameterReader(checker, NO_DOC);
  reader.readValue(typeNode, call);
  for (const warning of reader.warningsAbout(call)) warn(warning);
  return reader.finish();
}
