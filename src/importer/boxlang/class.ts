// Finds a class's functions. Bodies stay tokens, so that one which is not understood costs only itself.
import { Cursor, type Token, tokenize } from "./tokens.ts";

export interface Parameter {
  name: string;
  /** In lower case. */
  type: string;
  isRequired: boolean;
  hint?: string;
  fallback?: Token[];
}

export interface Method {
  name: string;
  line: number;
  /** Such as "private", and the return type, in lower case. */
  modifiers: string[];
  hint?: string;
  /** By lower-case name. One without a value has no tokens. */
  annotations: Map<string, Token[] | undefined>;
  parameters: Parameter[];
  body: Token[];
  /** The text of the body. */
  source: string;
}

export interface BoxClass {
  /** By lower-case name. */
  methods: Map<string, Method>;
  hasParent: boolean;
  /** The first line that is part of no function: a property, or code that runs when the class is made. */
  otherLine?: number;
  mentionsVariables: boolean;
}

/** The opening text under "", and each `@tag` by its lower-case name. */
function readDoc(doc = ""): Map<string, string> {
  const lines = doc.split("\n").map((line) => line.trim().replace(/^\*+\s*/, ""));
  const [opening = "", ...tags] = `\n${lines.join("\n")}`.split("\n@");
  const entries = tags.map((tag) => /^(?:param\s+)?(\S*)(.*)/s.exec(tag)?.slice(1) ?? []);
  return new Map(
    [["", opening], ...entries].flatMap(([name = "", text = ""]) =>
      text.trim() ? [[name.toLowerCase().replace(/\.hint$/, ""), text.replace(/\s+/g, " ").trim()]] : [],
    ),
  );
}

const alone = (token: Token): Token[] => [token, { ...token, kind: "end", key: "" }];
const plainText = (tokens: Token[] | undefined): string | undefined =>
  tokens?.[0]?.parts?.length === 1 ? String(tokens[0].parts[0]) : undefined;

/** Those after a signature: `name="value"`, or a name alone. */
function readAttributes(cursor: Cursor, into: Method["annotations"] = new Map()): Method["annotations"] {
  while (cursor.peek().kind === "word") into.set(cursor.word().key, cursor.accept("=", ":") && alone(cursor.next()));
  return into;
}

function readParameter(tokens: Token[], doc: Map<string, string>): Parameter {
  // `hint="…"` may stand after the name or after the default.
  const hintAt = tokens.findIndex(
    ({ key }, at) => key === "hint" && tokens[at + 1]?.key === "=" && at > 0 && !isType(tokens[at - 1] as Token),
  );
  const cursor = new Cursor(hintAt < 0 ? tokens : tokens.toSpliced(hintAt, 3));
  const isRequired = cursor.peek(1).kind === "word" && !!cursor.accept("required");
  const words = cursor.until("=").slice(0, -1);
  const { text: name, key } = new Cursor(alone(words.pop() ?? cursor.refuse())).word();
  return {
    name,
    type: words.map((word) => word.key).join("") || "any",
    isRequired,
    hint:
      (hintAt < 0 ? undefined : plainText(tokens.slice(hintAt + 2))) ?? doc.get(key) ?? readDoc(tokens[0]?.doc).get(""),
    fallback: cursor.accept("=") && cursor.until(),
  };
}

const isType = ({ key }: Token): boolean => /^(required|any|string|numeric|boolean|array|struct)$/.test(key);

function readMethod(
  cursor: Cursor,
  source: string,
  head: Pick<Method, "annotations" | "modifiers">,
  comment?: string,
): Method {
  const doc = readDoc(comment);
  const { text: name, line } = cursor.word();
  const list = new Cursor(cursor.enclosed("("));
  const parameters: Parameter[] = [];
  while (!list.isAtEnd) {
    parameters.push(readParameter(list.until(","), doc));
    list.accept(",");
  }
  readAttributes(cursor, head.annotations);
  const from = cursor.peek().start + 1;
  const body = cursor.enclosed("{");
  // A tag in the doc comment is an annotation too, and its text is the tool's description.
  if (/(^|\n)[\s*]*@aitool\b/i.test(comment ?? "") && !head.annotations.has("aitool"))
    head.annotations.set("aitool", undefined);
  const hint =
    doc.get("aitool")?.replace(/^"(.*)"$/, "$1") ??
    doc.get("") ??
    doc.get("hint") ??
    plainText(head.annotations.get("hint"));
  return { ...head, name, line, hint, parameters, body, source: source.slice(from, body.at(-1)?.start) };
}

/** Whether the words from here lead up to `function NAME`. */
function startsMethod(cursor: Cursor): boolean {
  for (let ahead = 0; ahead < 16; ahead++) {
    const { kind, key, line } = cursor.peek(ahead);
    if (key === "function") return cursor.peek(ahead + 1).kind === "word";
    if ((kind !== "word" && key !== ".") || line !== cursor.peek().line) break;
  }
  return false;
}

export function readClass(source: string): BoxClass {
  const tokens = tokenize(source);
  const file = new Cursor(tokens);
  const before = file.until("class");
  file.expect("class");
  const hasParent = [...before, ...file.until("{")].some(({ key }) => key === "extends");
  const cursor = new Cursor(file.enclosed("{"));
  const found: BoxClass = {
    methods: new Map(),
    hasParent,
    mentionsVariables: tokens.some(({ key }) => key === "variables"),
  };
  while (!cursor.isAtEnd) {
    let { doc } = cursor.peek();
    const annotations: Method["annotations"] = new Map();
    while (cursor.accept("@")) {
      const { key } = cursor.word();
      const value = cursor.is("{") ? cursor.until("function") : undefined;
      annotations.set(key, cursor.is("(") ? cursor.enclosed("(") : cursor.peek().parts ? alone(cursor.next()) : value);
      doc = cursor.peek().doc ?? doc;
    }
    if (startsMethod(cursor)) {
      const modifiers = cursor
        .until("function")
        .slice(0, -1)
        .map(({ key }) => key);
      cursor.next();
      const method = readMethod(cursor, source, { annotations, modifiers }, doc);
      found.methods.set(method.name.toLowerCase(), method);
    } else if (annotations.has("aitool")) cursor.refuse();
    else if (!cursor.accept(";")) {
      found.otherLine ??= cursor.peek().line;
      if (cursor.is("(", "[", "{")) cursor.enclosed(cursor.peek().key);
      else cursor.next();
    }
  }
  return found;
}
