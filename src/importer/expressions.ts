// BoxLang expressions as TypeScript. Types are tracked, so that plain operators serve wherever they mean the same.
import type { Expression } from "./boxlang/syntax.ts";
import { Unsupported } from "./boxlang/tokens.ts";
import type { Helper } from "./helpers.ts";

export type Kind = "string" | "number" | "boolean" | "array" | "struct" | "unknown";

export interface Code {
  text: string;
  kind: Kind;
  /** Whether it may be null, as an argument is that was not given. */
  isOptional?: boolean;
  /** Whether it needs brackets to be an operand. */
  isLoose?: boolean;
  /** A computed number with all its digits, of which `text` gives the nearest JavaScript number. */
  exact?: string;
  /** Whether it holds such a nearest number, and so may be returned but not computed with. */
  isRounded?: boolean;
}

export interface Scope {
  /** The variable that the node names, or undefined if it is no name. */
  read(node: Expression): Code | undefined;
  hasMethod(name: string): boolean;
}

type Of<Name extends Expression["kind"]> = Extract<Expression, { kind: Name }>;

export const quoted = (text: string): string =>
  JSON.stringify(text).replace(/[\u2028\u2029]/g, (mark) => `\\u${mark.charCodeAt(0).toString(16)}`);

const tight = ({ text, isLoose }: Code): string => (isLoose ? `(${text})` : text);
const loose = (text: string, kind: Kind): Code => ({ text, kind, isLoose: true });
const isSure = (code: Code, kind: Kind): boolean => code.kind === kind && !code.isOptional;
export const exactOf = ({ exact, text }: Code): string => exact ?? text;
export const holdsRounded = (codes: Code[]): boolean => codes.some(({ exact, isRounded }) => !!exact || !!isRounded);

function unrounded(code: Code, line: number): Code {
  if (code.isRounded) throw new Unsupported("it uses a computed number again after storing it", line);
  return code;
}

const ARITHMETIC: Record<string, Helper> = {
  "+": "bxAdd",
  "-": "bxSubtract",
  "*": "bxMultiply",
  "/": "bxDivide",
  "%": "bxRemainder",
  "\\": "bxDivideWhole",
};
const NUMBER_FUNCTIONS: Record<string, Helper> = { "abs/1": "bxAbs", "min/2": "bxMin", "max/2": "bxMax" };

const keyOf = (name: string): string =>
  name === "__proto__" ? '["__proto__"]' : /^[a-z_]\w*$/i.test(name) ? name : quoted(name);

/** Text that BoxLang could not take for a number or a boolean, and so compares as text. */
const plainWordIn = (node: Expression): string | undefined =>
  node.kind === "literal" &&
  typeof node.value === "string" &&
  /^(?!(true|false|yes|no|y|n) *$)[a-z][ -~]*$/i.test(node.value)
    ? node.value
    : undefined;

export class Expressions {
  readonly helpers = new Set<Helper>();
  readonly #scope: Scope;

  constructor(scope: Scope) {
    this.#scope = scope;
  }

  /** With `isSafe`, a missing key is null, as it is on the left of `?:`. */
  of(node: Expression, isSafe = false): Code {
    const variable = this.#scope.read(node);
    if (variable) return variable;
    switch (node.kind) {
      case "literal": {
        const { value } = node;
        if (value === null) return { text: "null", kind: "unknown", isOptional: true };
        if (typeof value === "string") return { text: quoted(value), kind: "string" };
        return { text: `${value}`, kind: typeof value as Kind, isLoose: Number(value) < 0 };
      }
      case "join":
        return { text: `\`${node.parts.map((part) => this.#inTemplate(part)).join("")}\``, kind: "string" };
      case "array": {
        const items = node.items.map((item) => this.of(item));
        return { text: `[${items.map(({ text }) => text).join(", ")}]`, kind: "array", isRounded: holdsRounded(items) };
      }
      case "struct": {
        const values = node.entries.map(({ value }) => this.of(value));
        const entries = node.entries.map(({ name }, index) => `${keyOf(name)}: ${values[index]?.text}`);
        const text = entries.length ? `{ ${entries.join(", ")} }` : "{}";
        return { text, kind: "struct", isRounded: holdsRounded(values) };
      }
      case "member":
        return this.#member(node, isSafe || node.isSafe);
      case "unary":
        return node.operator === "!"
          ? loose(`!${tight(this.as("boolean", node.operand))}`, "boolean")
          : this.#compute("bxSubtract", { text: "0", kind: "number" }, this.as("number", node.operand));
      case "binary":
        return this.#binary(node);
      case "choice": {
        const [test, yes, no] = [this.as("boolean", node.test), this.of(node.yes), this.of(node.no)];
        return this.#either(yes, no, yes.isOptional || no.isOptional, (a, b) => `${tight(test)} ? ${a} : ${b}`);
      }
      case "call":
        return this.#call(node);
      default:
        throw new Unsupported("it holds a closure", node.line);
    }
  }

  /** Converted as BoxLang would. */
  as(kind: "string" | "number" | "boolean", node: Expression, code = this.of(node)): Code {
    if (kind !== "boolean") unrounded(code, node.line);
    if (isSure(code, kind)) return code;
    if (code.kind === kind)
      return loose(`${tight(code)} ?? ${{ string: '""', number: 0, boolean: false }[kind]}`, kind);
    const isCollection = code.kind === "array" || code.kind === "struct";
    if ((kind !== "boolean" && isCollection) || (kind === "number" && code.kind === "boolean"))
      throw new Unsupported(`it uses a value of the type ${code.kind} as a ${kind}`, node.line);
    if (kind === "number") return this.#compute("bxNumber", code);
    return this.#helper(kind === "string" ? "bxText" : "bxBoolean", kind, code);
  }

  /** A number that `exact` gives as text or as a JavaScript number. */
  decimal(exact: string): Code {
    return { ...this.#helper("bxValue", "number", { text: exact, kind: "number" }), exact };
  }

  #compute(name: Helper, ...given: Code[]): Code {
    return this.decimal(this.#helper(name, "number", ...given).text);
  }

  #either(a: Code, b: Code, isOptional: boolean | undefined, write: (a: string, b: string) => string): Code {
    const kind = a.kind === b.kind ? a.kind : "unknown";
    if (kind === "number" && !isOptional && (a.exact || b.exact) && !a.isRounded && !b.isRounded)
      return this.decimal(`(${write(a.exact ?? tight(a), b.exact ?? tight(b))})`);
    return { ...loose(write(tight(a), tight(b)), kind), isOptional, isRounded: holdsRounded([a, b]) };
  }

  #helper(name: Helper, kind: Kind, ...given: Code[]): Code {
    this.helpers.add(name);
    return { text: `${name}(${given.map(exactOf).join(", ")})`, kind };
  }

  #inTemplate(node: Expression): string {
    if (node.kind === "literal" && typeof node.value === "string")
      return quoted(node.value).slice(1, -1).replaceAll('\\"', '"').replace(/[`{]/g, "\\$&");
    const code = this.of(node);
    return `\${${(isSure(code, "boolean") ? code : this.as("string", node, code)).text}}`;
  }

  #member({ of, key, line }: Of<"member">, isSafe: boolean): Code {
    const from = this.of(of, isSafe);
    if (!["array", "struct", "unknown"].includes(from.kind))
      throw new Unsupported(`it looks into a ${from.kind}`, line);
    const index = unrounded(this.of(key), line);
    if (from.kind === "array" && key.kind === "literal" && index.kind !== "number")
      throw new Unsupported("it reads a property of an array", line);
    const flags: Code[] = isSafe ? [{ text: "true", kind: "boolean" }] : [];
    return { ...this.#helper("bxAt", "unknown", from, index, ...flags), isOptional: true, isRounded: from.isRounded };
  }

  #binary(node: Of<"binary">): Code {
    const { operator, left, right, line } = node;
    const both = (kind: "string" | "number" | "boolean"): [Code, Code] => [this.as(kind, left), this.as(kind, right)];
    if (operator === "&") return this.of({ kind: "join", parts: [left, right], line });
    if (operator === "&&" || operator === "||")
      return loose(both("boolean").map(tight).join(` ${operator} `), "boolean");
    if (operator === "?:") {
      const [value, fallback] = [this.of(left, true), this.of(right)];
      if (!value.isOptional && value.kind !== "unknown") return value;
      return this.#either(value, fallback, fallback.isOptional, (a, b) => `${a} ?? ${b}`);
    }
    if (operator === "contains") {
      const [whole, part] = [this.of(left), this.of(right)];
      if (!isSure(whole, "string") || !isSure(part, "string"))
        throw new Unsupported('"contains" is used on what may not be text', line);
      return { text: `${tight(whole)}.toLowerCase().includes(${tight(part)}.toLowerCase())`, kind: "boolean" };
    }
    const helper = ARITHMETIC[operator];
    return helper ? this.#compute(helper, ...both("number")) : this.#comparison(node);
  }

  #comparison({ operator, left, right, line }: Of<"binary">): Code {
    const [a, b] = [unrounded(this.of(left), line), unrounded(this.of(right), line)];
    if ([a, b].some(({ kind }) => kind === "array" || kind === "struct"))
      throw new Unsupported("it compares an array or a struct", line);
    const isEquality = operator === "==" || operator === "!=";
    const sign = isEquality ? `${operator}=` : operator;
    if (isSure(a, "number") && isSure(b, "number") && !holdsRounded([a, b]))
      return loose(`${tight(a)} ${sign} ${tight(b)}`, "boolean");
    const word = isEquality && a.kind === "string" ? plainWordIn(right) : undefined;
    if (word)
      return loose(
        `${tight(a)}${a.isOptional ? "?" : ""}.toLowerCase() ${sign} ${quoted(word.toLowerCase())}`,
        "boolean",
      );
    return loose(`${this.#helper("bxCompare", "number", a, b).text} ${sign} 0`, "boolean");
  }

  #call({ of, name, given, line }: Of<"call">): Code {
    const refuse = (): never => {
      throw new Unsupported(`it calls ${name.slice(0, 40)}()`, line);
    };
    if (given.some((each) => each.name !== undefined) || (!of && this.#scope.hasMethod(name))) refuse();
    const [first, ...rest] = [...(of ? [of] : []), ...given.map(({ value }) => value)];
    const called = `${name.toLowerCase()}/${first ? rest.length + 1 : 0}`;
    if (!first || !/^((isnull|len|arraylen|ucase|lcase|trim|abs)\/1|(min|max)\/2)$/.test(called)) return refuse();
    if (called === "isnull/1") return of ? refuse() : loose(`${tight(this.of(first, true))} == null`, "boolean");
    const value = this.of(first);
    if (value.kind !== "array" && value.kind !== "struct") unrounded(value, line);
    if (called === "len/1" && !of && !isSure(value, "string")) return this.#helper("bxLength", "number", value);
    const subject = value.isOptional ? this.#helper("bxGiven", value.kind, value) : value;
    // Which method a value has depends on its type.
    if (of && value.kind !== "string" && value.kind !== "array") refuse();
    if (called === "len/1" || (called === "arraylen/1" && value.kind === "array"))
      return { text: `${tight(subject)}.length`, kind: "number" };
    const method = { "ucase/1": "toUpperCase()", "lcase/1": "toLowerCase()" }[called];
    if (method) return { text: `${tight(this.as("string", first, subject))}.${method}`, kind: "string" };
    if (called === "trim/1") return this.#helper("bxTrim", "string", this.as("string", first, subject));
    const helper = (!of && NUMBER_FUNCTIONS[called]) || refuse();
    return this.#compute(helper, this.as("number", first, subject), ...rest.map((each) => this.as("number", each)));
  }
}
