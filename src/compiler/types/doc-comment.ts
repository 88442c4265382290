// The checker drops comments that share a line with code and loses tags after a lone backtick, so they are read here.
import type { Node } from "typescript/ast";

export interface DocTag {
  /** In lower case. */
  name: string;
  text: string;
}

export interface Doc {
  text: string;
  tags: DocTag[];
}

export interface Comment {
  start: number;
  text: string;
}

/** The options that govern a tool's calls. None may stand where it has no effect. */
export const POLICY_TAGS = [
  "approval",
  "approvers",
  "roles",
  "idempotent",
  "hidden",
  "background",
  "concurrency",
  "timeout",
];
export const OPTION_TAGS = ["name", ...POLICY_TAGS];
export const CONSTRAINT_TAGS = [
  "integer",
  "minimum",
  "maximum",
  "minLength",
  "maxLength",
  "pattern",
  "format",
  "minItems",
  "maxItems",
];

const INLINE_TAGS = new Set(
  [
    "aitool",
    "param",
    "omit",
    "description",
    "returns",
    "default",
    "example",
    "deprecated",
    ...OPTION_TAGS,
    ...CONSTRAINT_TAGS,
  ].map((name) => name.toLowerCase()),
);

const LINE_START = /(?<=(?:^|\n)[^\S\n]*)/y;
const MASKED_AT = "\u0001";
const OWN_TAG = new RegExp(`(?<=\\s)@(?=(${[...CONSTRAINT_TAGS, ...OPTION_TAGS].join("|")})\\b)`, "gi");

/**
 * In JavaScript, the checker ends a list of `@property` or `@param a.b` tags at the first tag that it does not know.
 * It is given this text instead, in which it sees none of our tags and `parseDoc` still does.
 */
export const maskOwnTags = (source: string): string =>
  source.replace(/\/\*\*[\s\S]*?\*\//g, (comment) =>
    /@(prop|(param|arg).*\.)/.test(comment) ? comment.replace(OWN_TAG, MASKED_AT) : comment,
  );

export const isInlineTag = (name: string): boolean => INLINE_TAGS.has(name);

export const NO_DOC: Doc = { text: "", tags: [] };

export const isDocComment = ({ text }: Comment): boolean => text.startsWith("/**") && text !== "/**/";

/** Any `@word` that starts a line is a tag. Within a line only a known one is, so "ask @sales" stays text. */
export function parseDoc(comment: string, isKnown: (name: string) => boolean = isInlineTag): Doc {
  const body = comment
    .replaceAll(MASKED_AT, "@")
    .replace(/^\/\*+|\*+\/$/g, "")
    .replace(/\r\n?/g, "\n")
    .replace(/\n[^\S\n]*(\*+[ \u00a0]?)?/g, "\n");
  const startsLine = (index: number): boolean => {
    LINE_START.lastIndex = index;
    return LINE_START.test(body);
  };
  const starts = [...body.matchAll(/(?<=^|\s)@([A-Za-z][\w-]*)(?![\w/@-]|\.\w)/g)].filter(
    ({ index, 1: name = "" }) => isKnown(name.toLowerCase()) || startsLine(index),
  );
  const tags = starts.map(({ index, 0: whole, 1: name = "" }, order) => ({
    name: name.toLowerCase(),
    text: body.slice(index + whole.length, starts[order + 1]?.index).trim(),
  }));
  return { text: body.slice(0, starts[0]?.index).trim(), tags };
}

/** Generated types often put their text after `@description`. */
export const descriptionOf = ({ text, tags }: Doc): string =>
  [text, ...tags.filter(({ name }) => name === "description").map((tag) => tag.text)].filter(Boolean).join("\n");

export const joinDocs = (docs: Doc[]): Doc => ({
  text: docs.findLast(({ text }) => text)?.text ?? "",
  tags: docs.flatMap(({ tags }) => tags),
});

/** The comments from `start` up to the next token. */
export function commentsFrom(source: string, start: number): Comment[] {
  const trivia = /\s+|\/\/.*|\/\*[\s\S]*?\*\/|#!.*/y;
  const comments: Comment[] = [];
  trivia.lastIndex = start;
  for (let match = trivia.exec(source); match; match = trivia.exec(source)) {
    if (match[0][0] === "/") comments.push({ start: match.index, text: match[0] });
  }
  return comments;
}

const restOfLine = (source: string, from: number): string => {
  const line = /.*/y;
  line.lastIndex = from;
  return line.exec(source)?.[0] ?? "";
};

const endsLine = (source: string, { start, text }: Comment): boolean =>
  /^\s*([,;)}]|$)/.test(restOfLine(source, start + text.length));

/** The doc comment of a parameter, property or type: before it, or after it at the end of its line. */
export function docOfMember(node: Node): Doc {
  const source = node.getSourceFile().text;
  const followsSibling = node.pos > 0 && !"({[".includes(source[node.pos - 1] ?? "");
  const isOnLineOf = (position: number, { start }: Comment): boolean => !source.slice(position, start).includes("\n");
  const before = commentsFrom(source, node.pos)
    .filter(isDocComment)
    .filter((comment) => !(followsSibling && isOnLineOf(node.pos, comment) && endsLine(source, comment)));
  const end = node.end + Number(source[node.end] === ",");
  const after = commentsFrom(source, end).filter(
    (comment) => isDocComment(comment) && isOnLineOf(end, comment) && endsLine(source, comment),
  );
  const comment = before.at(-1) ?? after[0];
  return comment ? parseDoc(comment.text) : NO_DOC;
}

/** Skips `{type}`, whose braces may nest. */
function afterType(text: string): string {
  let depth = 0;
  for (let index = 0; text[0] === "{" && index < text.length; index++) {
    depth += Number(text[index] === "{") - Number(text[index] === "}");
    if (!depth) return text.slice(index + 1).trim();
  }
  return text;
}

/** The `@param` or `@property` tags by name, each with the constraint tags that follow it. */
export function namedDocs({ tags }: Doc): Map<string, Doc> {
  const docs = new Map<string, Doc>();
  let current: Doc | undefined;
  for (const tag of tags) {
    if (["param", "arg", "argument", "property", "prop"].includes(tag.name)) {
      const [, optional, plain, text = ""] =
        /^(?:\[\s*([^\]=\s]+)(?:=\S*|[^\]]*)\]|([^\s:]+):?)\s*(?:-\s+)?(.*)$/s.exec(afterType(tag.text)) ?? [];
      current = { text, tags: [] };
      docs.set(optional ?? plain ?? "", current);
    } else if (isConstraint(tag)) current?.tags.push(tag);
    else current = undefined;
  }
  return docs;
}

export const isConstraint = ({ name }: DocTag): boolean => CONSTRAINT_TAGS.some((tag) => tag.toLowerCase() === name);
