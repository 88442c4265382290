/** Source that cannot be read, or cannot be translated with certainty. The message completes "because …". */
export class Unsupported extends Error {
  readonly line: number;

  constructor(message: string, line: number) {
    super(message);
    this.line = line;
  }
}

/** The value of `work`, or why there is none. */
export function attempt<Value>(work: () => Value): Value | Unsupported {
  try {
    return work();
  } catch (error) {
    if (error instanceof Unsupported) return error;
    throw error;
  }
}

export interface Token {
  kind: "word" | "number" | "string" | "mark" | "end";
  /** In lower case for a word, since BoxLang ignores case. Empty for a string. */
  key: string;
  text: string;
  start: number;
  line: number;
  /** The doc comment just before it. */
  doc?: string;
  /** A string's text, and the tokens of each `#…#` in it. */
  parts?: (string | Token[])[];
}

export const DEEPEST = 64;

const PLAIN =
  /(?<word>[\p{L}_$][\p{L}\d_$]*)|(?<number>(?:\d+(?:\.\d+)?|\.\d+)(?:e[+-]?\d+)?)|===|!==|[=!<>+*/&%-]=|<>|&&|\|\||\?[:.]|[=-]>|\+\+|--|[\s\S]/iuy;
const SPACE = /\s+|\/\/.*/y;

class Lexer {
  readonly #source: string;
  #at = 0;
  #line = 1;

  constructor(source: string) {
    this.#source = source;
  }

  /** Up to the end of the source or, inside a string, to the closing `#`. */
  read(depth: number): Token[] {
    if (depth > DEEPEST) throw new Unsupported(`strings are nested more than ${DEEPEST} deep`, this.#line);
    const tokens: Token[] = [];
    for (;;) {
      const place = { doc: this.#skip(), start: this.#at, line: this.#line };
      const first = this.#source[this.#at];
      if (first === undefined && depth) throw new Unsupported('a "#" in a string is not closed', place.line);
      if (first === undefined || (first === "#" && depth))
        return [...tokens, { kind: "end", key: "", text: "", ...place }];
      if (first === '"' || first === "'") {
        const parts = this.#string(first, depth);
        tokens.push({ kind: "string", key: "", text: this.#source.slice(place.start, this.#at), parts, ...place });
      } else if (this.#source.startsWith("```", this.#at)) {
        tokens.push({ kind: "mark", key: "```", text: this.#through("```", 3, "a template"), ...place });
      } else {
        PLAIN.lastIndex = this.#at;
        const { 0: text, groups } = PLAIN.exec(this.#source) as RegExpExecArray;
        const kind = groups?.word ? "word" : groups?.number ? "number" : "mark";
        tokens.push({ kind, key: text.toLowerCase(), text: this.#take(text.length), ...place });
      }
    }
  }

  #take(length: number): string {
    const text = this.#source.slice(this.#at, (this.#at += length));
    for (const character of text) if (character === "\n") this.#line++;
    return text;
  }

  #through(closing: string, opening: number, what: string): string {
    const end = this.#source.indexOf(closing, this.#at + opening);
    if (end < 0) throw new Unsupported(`${what} is not closed`, this.#line);
    return this.#take(end + closing.length - this.#at);
  }

  /** Passes space and comments, and returns the last doc comment among them. */
  #skip(): string | undefined {
    for (let doc: string | undefined; ; ) {
      SPACE.lastIndex = this.#at;
      const space = SPACE.exec(this.#source)?.[0];
      if (space) this.#take(space.length);
      else if (!this.#source.startsWith("/*", this.#at)) return doc;
      else doc = /^\/\*\*(.*)\*\/$/s.exec(this.#through("*/", 2, "a comment"))?.[1] ?? doc;
    }
  }

  /** A backslash means nothing. The quote and `#` stand for themselves when doubled. */
  #string(quote: string, depth: number): NonNullable<Token["parts"]> {
    const line = this.#line;
    const parts: Token["parts"] = [];
    let text = "";
    for (this.#take(1); ; ) {
      const character = this.#take(1);
      if (!character) throw new Unsupported("a string is not closed", line);
      if (character !== quote && character !== "#") text += character;
      else if (this.#source[this.#at] === character) text += this.#take(1);
      else if (character === quote) return [...parts, text];
      else {
        parts.push(text, this.read(depth + 1));
        this.#take(1);
        text = "";
      }
    }
  }
}

export const tokenize = (source: string): Token[] => new Lexer(source).read(0);

const CLOSING = new Map([
  ["(", ")"],
  ["[", "]"],
  ["{", "}"],
]);

/** A place in a list of tokens that ends with an "end". */
export class Cursor {
  readonly #tokens: Token[];
  at = 0;

  constructor(tokens: Token[]) {
    this.#tokens = tokens;
  }

  peek(ahead = 0): Token {
    return this.#tokens[Math.min(this.at + ahead, this.#tokens.length - 1)] as Token;
  }

  next(): Token {
    if (this.isAtEnd) this.refuse();
    return this.#tokens[this.at++] as Token;
  }

  get isAtEnd(): boolean {
    return this.peek().kind === "end";
  }

  is(...keys: string[]): boolean {
    return keys.includes(this.peek().key);
  }

  accept(...keys: string[]): Token | undefined {
    return this.is(...keys) ? this.next() : undefined;
  }

  expect(...keys: string[]): Token {
    return this.accept(...keys) ?? this.refuse();
  }

  word(): Token {
    return this.peek().kind === "word" ? this.next() : this.refuse();
  }

  refuse(): never {
    const { kind, text, line } = this.peek();
    // A string may be a secret.
    const what = kind === "string" ? "a string" : kind === "end" ? "the end" : `"${text.slice(0, 40)}"`;
    throw new Unsupported(`${what} is not understood here`, line);
  }

  /** Takes tokens up to one of `keys` outside any bracket, or up to the end. */
  until(...keys: string[]): Token[] {
    const from = this.at;
    const open: string[] = [];
    while (open.length || !(this.isAtEnd || this.is(...keys))) {
      if (this.is(")", "]", "}") && !this.is(open.pop() ?? "?")) this.refuse();
      const closing = CLOSING.get(this.next().key);
      if (closing) open.push(closing);
    }
    return [...this.#tokens.slice(from, this.at), { ...this.peek(), kind: "end", key: "" }];
  }

  /** Takes a bracket whole, and returns what is inside. */
  enclosed(opening: string): Token[] {
    const closing = CLOSING.get(this.expect(opening).key) as string;
    const inside = this.until(closing);
    this.expect(closing);
    return inside;
  }
}
