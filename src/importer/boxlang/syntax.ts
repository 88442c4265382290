// The part of BoxLang's grammar that an import can use. Precedence is that of its BoxGrammar.g4.
import { Cursor, DEEPEST, type Token, Unsupported } from "./tokens.ts";

export interface Entry {
  name?: string;
  value: Expression;
}

export type Expression = { line: number } & (
  | { kind: "literal"; value: string | number | boolean | null }
  | { kind: "join"; parts: Expression[] }
  | { kind: "name"; name: string }
  | { kind: "array"; items: Expression[] }
  | { kind: "struct"; entries: Required<Entry>[] }
  | { kind: "member"; of: Expression; key: Expression; isSafe: boolean }
  | { kind: "call"; of?: Expression; name: string; given: Entry[] }
  | { kind: "unary"; operator: string; operand: Expression }
  | { kind: "binary"; operator: string; left: Expression; right: Expression }
  | { kind: "choice"; test: Expression; yes: Expression; no: Expression }
  | { kind: "closure"; body: Statement[] }
);

export type Statement = { line: number } & (
  | { kind: "return"; value?: Expression }
  | { kind: "if"; test: Expression; yes: Statement[]; no: Statement[] }
  | { kind: "assign"; target: Expression; value: Expression; isDeclared: boolean }
  | { kind: "expression"; value: Expression }
);

/** From the loosest. Each operator is listed with its other spellings. */
const LEVELS = [
  ["|| or"],
  ["&& and"],
  ["?:"],
  ["== eq is equal"],
  ["!= neq <>", "< lt", "<= lte le", "> gt", ">= gte ge"],
  ["contains"],
  ["&"],
  ["+", "-"],
  ["*", "/", "% mod", "\\"],
];
const OPERATORS = new Map(
  LEVELS.flatMap((operators, level) =>
    operators.flatMap((each) => each.split(" ").map((key, _, [operator = key]) => [key, { operator, level }] as const)),
  ),
);
const LOGICAL_LEVELS = 2;
const CONSTANTS = new Map([
  ["true", true],
  ["false", false],
  ["null", null],
]);
const OTHER_STATEMENTS = ["for", "while", "do", "switch", "try", "import", "include", "new"];

class Parser extends Cursor {
  #depth: number;

  constructor(tokens: Token[], depth = 0) {
    super(tokens);
    this.#depth = depth;
  }

  statements(): Statement[] {
    const statements: Statement[] = [];
    while (!this.isAtEnd && !this.is("}"))
      if (!this.accept(";")) statements.push(this.#nested(() => this.#statement()));
    return statements;
  }

  expression(): Expression {
    return this.#nested(() => {
      const test = this.#binary(0);
      if (!this.accept("?")) return test;
      const yes = this.expression();
      this.expect(":");
      return { kind: "choice", test, yes, no: this.expression(), line: test.line };
    });
  }

  whole<Value>(value: Value): Value {
    return this.isAtEnd ? value : this.refuse();
  }

  /** Whoever walks the tree recurses, so a long chain of operators or calls counts as deep too. */
  #deepen(): void {
    if (++this.#depth > DEEPEST) throw new Unsupported(`it is nested more than ${DEEPEST} deep`, this.peek().line);
  }

  #nested<Value>(read: () => Value): Value {
    const depth = this.#depth;
    this.#deepen();
    const value = read();
    this.#depth = depth;
    return value;
  }

  #block(): Statement[] {
    if (!this.accept("{")) return [this.#nested(() => this.#statement())];
    const statements = this.statements();
    this.expect("}");
    return statements;
  }

  #statement(): Statement {
    const { line } = this.peek();
    if (this.accept("if")) {
      this.expect("(");
      const test = this.expression();
      this.expect(")");
      return { kind: "if", test, yes: this.#block(), no: this.accept("else") ? this.#block() : [], line };
    }
    const statement = this.#simpleStatement(line);
    // Without this, an unknown operator could pass for the start of the next statement.
    const isOver = this.accept(";") || this.isAtEnd || this.is("}", "else") || this.peek().line > this.peek(-1).line;
    return isOver ? statement : this.refuse();
  }

  #simpleStatement(line: number): Statement {
    if (this.accept("return"))
      return { kind: "return", value: this.isAtEnd || this.is(";", "}") ? undefined : this.expression(), line };
    const isDeclared = !!this.accept("var");
    const target = this.expression();
    const sign = isDeclared ? this.expect("=") : this.accept("=", "+=", "-=", "*=", "/=", "&=");
    if (!sign) return { kind: "expression", value: target, line };
    const right = this.expression();
    const operator = sign.key.slice(0, -1);
    const value: Expression = operator ? { kind: "binary", operator, left: target, right, line } : right;
    return { kind: "assign", target, value, isDeclared, line };
  }

  #binary(lowest: number): Expression {
    const depth = this.#depth;
    const isNegated = this.is("!", "not");
    let left = this.#unary();
    for (
      let found = OPERATORS.get(this.peek().key);
      found && found.level >= lowest;
      found = OPERATORS.get(this.peek().key)
    ) {
      const { line, key } = this.next();
      if (isNegated && left.kind === "unary" && found.level >= LOGICAL_LEVELS)
        throw new Unsupported('it is unclear without brackets how far "not" reaches', line);
      const operator = key === "is" && this.accept("not") ? "!=" : found.operator;
      const right = this.#binary(found.level + 1);
      if (operator === "&" && left.kind === "join") left.parts.push(right);
      else {
        this.#deepen();
        left =
          operator === "&"
            ? { kind: "join", parts: [left, right], line }
            : { kind: "binary", operator, left, right, line };
      }
    }
    this.#depth = depth;
    return left;
  }

  #unary(): Expression {
    const sign = this.accept("!", "not", "-");
    if (!sign) return this.#nested(() => this.#chain());
    const operand = this.#nested(() => this.#unary());
    if (sign.key === "-" && operand.kind === "literal" && typeof operand.value === "number")
      return { ...operand, value: -operand.value };
    return { kind: "unary", operator: sign.key === "-" ? "-" : "!", operand, line: sign.line };
  }

  #chain(): Expression {
    let of = this.#primary();
    for (let step = this.accept(".", "?.", "["); step; step = this.accept(".", "?.", "[")) {
      this.#deepen();
      const { line } = step;
      const isSafe = step.key === "?.";
      if (step.key === "[") {
        of = { kind: "member", of, key: this.expression(), isSafe, line };
        this.expect("]");
        continue;
      }
      const { text: name } = this.word();
      if (isSafe && this.is("(")) this.refuse();
      of = this.accept("(")
        ? { kind: "call", of, name, given: this.#entries(")"), line }
        : { kind: "member", of, key: { kind: "literal", value: name, line }, isSafe, line };
    }
    return of;
  }

  #entries(closing: string): Entry[] {
    const entries: Entry[] = [];
    while (!this.accept(closing)) {
      const { kind, text, parts } = this.peek();
      const name = kind === "word" ? text : parts?.length === 1 ? String(parts[0]) : undefined;
      const isNamed = name !== undefined && [":", "="].includes(this.peek(1).key);
      if (isNamed) this.at += 2;
      entries.push({ name: isNamed ? name : undefined, value: this.expression() });
      if (!this.is(closing)) this.expect(",");
    }
    return entries;
  }

  #collection(closing: string, line: number): Expression {
    const entries = this.#entries(closing);
    if (closing === "]" && entries.every(({ name }) => name === undefined))
      return { kind: "array", items: entries.map(({ value }) => value), line };
    const names = new Set(entries.map(({ name }) => name?.toLowerCase()));
    if (names.has(undefined) || names.size < entries.length)
      throw new Unsupported("a key of a struct is missing or repeated", line);
    return { kind: "struct", entries: entries as Required<Entry>[], line };
  }

  #primary(): Expression {
    const { kind, key, text, line, parts } = this.peek();
    if (kind === "end" || this.is(...OTHER_STATEMENTS) || (kind === "mark" && !this.is("(", "[", "{"))) this.refuse();
    this.next();
    if (parts) return this.#string(parts, line);
    if (kind === "number") {
      if (text.replace(/e.*|\./gi, "").length > 15 || !Number.isFinite(Number(text)))
        throw new Unsupported("a number has more digits than JavaScript keeps", line);
      return { kind: "literal", value: Number(text), line };
    }
    if (key === "[" || key === "{") return this.#collection(key === "[" ? "]" : "}", line);
    if (key === "function" || (key === "(" && this.is(")"))) return this.#closure(key === "function", line);
    if (key === "(") {
      const inner = this.expression();
      this.expect(")");
      return inner;
    }
    if (CONSTANTS.has(key)) return { kind: "literal", value: CONSTANTS.get(key) ?? null, line };
    return this.accept("(")
      ? { kind: "call", name: text, given: this.#entries(")"), line }
      : { kind: "name", name: text, line };
  }

  /** Only one that takes nothing. */
  #closure(hasKeyword: boolean, line: number): Expression {
    if (hasKeyword) this.expect("(");
    this.expect(")");
    if (!hasKeyword) this.expect("=>", "->");
    return {
      kind: "closure",
      body: this.is("{") ? this.#block() : [{ kind: "return", value: this.expression(), line }],
      line,
    };
  }

  #string(pieces: NonNullable<Token["parts"]>, line: number): Expression {
    const parts = pieces
      .filter((piece) => piece !== "" || pieces.length === 1)
      .map((piece) =>
        typeof piece === "string"
          ? ({ kind: "literal", value: piece, line } as const)
          : parseExpression(piece, this.#depth),
      );
    // "#x#" with nothing around it is x itself, whatever its type.
    return parts.length === 1 ? (parts[0] as Expression) : { kind: "join", parts, line };
  }
}

export function parseExpression(tokens: Token[], depth = 0): Expression {
  const parser = new Parser(tokens, depth);
  return parser.whole(parser.expression());
}

export function parseStatements(tokens: Token[]): Statement[] {
  const parser = new Parser(tokens);
  return parser.whole(parser.statements());
}
