// A function's statements as TypeScript, or `Unsupported`.
import type { BoxClass, Method } from "./boxlang/class.ts";
import { type Expression, parseStatements, type Statement } from "./boxlang/syntax.ts";
import { Unsupported } from "./boxlang/tokens.ts";
import { type Code, Expressions, exactOf, holdsRounded, type Kind, type Scope } from "./expressions.ts";
import { type Helper, isHelper } from "./helpers.ts";

const RESERVED =
  /^(arguments|await|break|case|catch|class|const|continue|debugger|default|delete|do|else|enum|eval|export|extends|false|finally|for|function|if|implements|import|in|instanceof|interface|let|new|null|package|private|protected|public|return|static|super|switch|this|throw|true|try|typeof|undefined|var|void|while|with|yield|Math|Error)$/;
/** Without "arguments." or "local." these mean BoxLang's own scopes. */
const SCOPES =
  /^(arguments|local|variables|this|super|static|application|session|request|server|url|form|cgi|cookie|thread)$/;

export const TYPES: Record<Kind, string> = {
  string: "string",
  number: "number",
  boolean: "boolean",
  array: "unknown[]",
  struct: "Record<string, unknown>",
  unknown: "unknown",
};

export const KINDS = new Map<string, Kind>([
  ...["numeric", "number", "integer", "float", "double"].map((type): [string, Kind] => [type, "number"]),
  ...(["string", "boolean", "array", "struct"] as const).map((kind): [string, Kind] => [kind, kind]),
]);

/** One "_" more also for a name that could be the result, so that no two names meet. */
export function identifierOf(name: string): string {
  const stem = name.replace(/_+$/, "");
  return RESERVED.test(stem) || isHelper(stem) ? `${name}_` : name;
}

export const indent = (lines: string[]): string[] => lines.map((line) => line && `  ${line}`);

interface Reference {
  name: string;
  key: string;
  scope?: string;
}

function referenceIn(node: Expression): Reference | undefined {
  if (node.kind === "name") return { name: node.name, key: node.name.toLowerCase() };
  if (node.kind !== "member" || node.of.kind !== "name" || node.key.kind !== "literal") return undefined;
  const [scope, name] = [node.of.name.toLowerCase(), String(node.key.value)];
  return scope === "arguments" || scope === "local" ? { name, key: name.toLowerCase(), scope } : undefined;
}

class Body implements Scope {
  readonly expressions = new Expressions(this);
  /** Declarations of what a branch sets first. BoxLang's variables last for the whole function. */
  readonly hoisted: string[] = [];
  readonly #owner: BoxClass;
  readonly #returns: string;
  readonly #parameters: Map<string, Code>;
  readonly #locals = new Map<string, Code>();
  /** The locals that are certain to be set here. Undefined where no path leads. */
  #set: Set<string> | undefined = new Set();

  constructor(owner: BoxClass, { modifiers }: Method, parameters: Map<string, Code>) {
    this.#owner = owner;
    this.#parameters = parameters;
    this.#returns =
      modifiers.filter((word) => !/^(public|private|remote|package|static|final)$/.test(word)).join("") || "any";
  }

  hasMethod(name: string): boolean {
    return this.#owner.methods.has(name.toLowerCase());
  }

  read(node: Expression): Code | undefined {
    const reference = referenceIn(node);
    if (!reference) return undefined;
    const found = this.#find(reference, node.line);
    if (found && (this.#parameters.has(reference.key) || this.#set?.has(reference.key))) return found;
    throw new Unsupported(
      `"${reference.name.slice(0, 40)}" is neither an argument nor a variable that is always set`,
      node.line,
    );
  }

  block(statements: Statement[], isTop = false): string[] {
    return statements.flatMap((statement) => this.#statement(statement, isTop));
  }

  #find({ key, scope }: Reference, line: number): Code | undefined {
    if (!scope && SCOPES.test(key)) throw new Unsupported(`it uses the scope "${key}"`, line);
    return (
      (scope === "local" ? undefined : this.#parameters.get(key)) ??
      (scope === "arguments" ? undefined : this.#locals.get(key))
    );
  }

  #statement(statement: Statement, isTop: boolean): string[] {
    if (!this.#set) throw new Unsupported("code follows a return", statement.line);
    if (statement.kind === "assign") return [this.#assign(statement, isTop)];
    if (statement.kind === "if") return this.#if(statement, this.#set);
    const line = statement.kind === "return" ? this.#return(statement.value) : this.#throw(statement.value);
    this.#set = undefined;
    return [line];
  }

  #if({ test, yes, no }: Extract<Statement, { kind: "if" }>, before: Set<string>): string[] {
    const opening = `if (${this.expressions.as("boolean", test).text}) {`;
    const branch = (statements: Statement[]): [string[], Set<string> | undefined] => {
      this.#set = new Set(before);
      return [this.block(statements), this.#set];
    };
    const [[first, afterFirst], [second, afterSecond]] = [branch(yes), branch(no)];
    this.#set =
      afterFirst && afterSecond
        ? new Set([...afterFirst].filter((key) => afterSecond.has(key)))
        : (afterFirst ?? afterSecond);
    const isChain = no.length === 1 && no[0]?.kind === "if";
    const rest = isChain
      ? [`} else ${second[0]}`, ...second.slice(1)]
      : no.length
        ? ["} else {", ...indent(second), "}"]
        : ["}"];
    return [opening, ...indent(first), ...rest];
  }

  #return(value: Expression | undefined): string {
    if (!value) return "return;";
    const code = this.expressions.of(value);
    const kind = KINDS.get(this.#returns);
    if (this.#returns === "any" || (code.kind === kind && this.#returns !== "integer")) return `return ${code.text};`;
    if (
      code.isOptional ||
      this.#returns === "integer" ||
      (kind !== "string" && kind !== "number" && kind !== "boolean")
    )
      throw new Unsupported("its result may not be of the type that it declares", value.line);
    return `return ${this.expressions.as(kind, value, code).text};`;
  }

  #throw(node: Expression): string {
    const given = node.kind === "call" && !node.of && /^throw$/i.test(node.name) ? node.given : [];
    const [message, other] = given.filter(({ name }) => !/^type$/i.test(name ?? ""));
    if (message && !other && /^message$/i.test(message.name ?? "message"))
      return `throw new Error(${this.expressions.as("string", message.value).text});`;
    const what = node.kind === "call" ? `it calls ${node.name.slice(0, 40)}()` : "a statement is not understood";
    throw new Unsupported(what, node.line);
  }

  #assign({ target, value, isDeclared, line }: Extract<Statement, { kind: "assign" }>, isTop: boolean): string {
    const reference = referenceIn(target);
    if (!reference) throw new Unsupported("it changes something other than a local variable", line);
    const { name, key, scope } = reference;
    const isLocal = isDeclared || scope === "local";
    const code = this.expressions.of(value);
    let variable = this.#find(reference, line);
    const { hasParent, otherLine, mentionsVariables } = this.#owner;
    // A bare name is local only if the class has nothing of that name.
    const mayBeShared = hasParent || !!otherLine || mentionsVariables || this.hasMethod(name);
    const isKnown = this.#parameters.has(key) || this.#set?.has(key);
    const isUnclear = isLocal ? this.#parameters.has(key) : scope ? !variable : !isKnown && mayBeShared;
    if (isUnclear || !/^[\p{L}_$][\p{L}\d_$]*$/u.test(name))
      throw new Unsupported(`it is unclear which "${name.slice(0, 40)}" is set`, line);
    if (
      variable &&
      variable.kind !== "unknown" &&
      (variable.kind !== code.kind || (code.isOptional && !variable.isOptional))
    )
      throw new Unsupported(`"${name.slice(0, 40)}" changes its type`, line);
    this.#set?.add(key);
    const isNew = !variable;
    const identifier = identifierOf(name);
    const isOptional = code.isOptional || code.kind === "unknown";
    const isDecimal = code.kind === "number" && !isOptional;
    variable ??= isDecimal ? this.expressions.decimal(identifier) : { text: identifier, kind: code.kind, isOptional };
    variable.isRounded ||= variable.exact ? code.isRounded : holdsRounded([code]);
    const given = variable.exact ? exactOf(code) : code.text;
    if (!isNew) return `${exactOf(variable)} = ${given};`;
    this.#locals.set(key, variable);
    const other = isDecimal ? " | string" : code.isOptional && code.kind !== "unknown" ? " | undefined" : "";
    const declaration = `let ${identifier}: ${TYPES[code.kind]}${other}`;
    if (!isTop) this.hoisted.push(`${declaration};`);
    return `${isTop ? declaration : identifier} = ${given};`;
  }
}

/** `parameters` are by lower-case name. */
export function translateBody(
  owner: BoxClass,
  method: Method,
  parameters: Map<string, Code>,
): { lines: string[]; helpers: Set<Helper> } {
  const body = new Body(owner, method, parameters);
  const lines = body.block(parseStatements(method.body), true);
  // A number that is only computed with never becomes a JavaScript one.
  const helpers = [...body.expressions.helpers].filter((name) => lines.some((line) => line.includes(`${name}(`)));
  return { lines: [...body.hoisted, ...lines], helpers: new Set(helpers) };
}
