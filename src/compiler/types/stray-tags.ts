// Comments that were meant to make or guard a tool, and would do neither.
import { type Comment, isDocComment, parseDoc } from "./doc-comment.ts";
import { isPolicyTag } from "./options.ts";

const LOOKS_LIKE_TAG = /(?<![`\w])@ai[-_]?tool/i;
const MID_SENTENCE = /^[^@]*\p{L} @A[Ii]Tool([.,]|'s| +\p{Ll})/u;

/** The lines of a plain comment. Those of a doc comment that was itself commented out still start with a star. */
const linesOf = ({ text }: Comment): string[] =>
  text.startsWith("//")
    ? [text.replace(/^\/+\s*/, "")]
    : text.split(/[\r\n]+/).map((line) => line.replace(/^[/*\s]+/, ""));

/** What is wrong with the way that a comment writes `@AITool`, if anything. */
export function faultInTag(comment: Comment, hasTag: boolean): string | undefined {
  if (!isDocComment(comment)) {
    const isMeant = linesOf(comment).some((line) => /^@aitool\b(?!\s*\()/i.test(line));
    return isMeant ? "@AITool counts only in a doc comment. Write /** @AITool */." : undefined;
  }
  const isUnclear = hasTag ? MID_SENTENCE.test(comment.text) : LOOKS_LIKE_TAG.test(comment.text);
  return isUnclear
    ? "It is unclear whether this is an annotation. Write @AITool on a line of its own, or in backticks to mention it."
    : undefined;
}

/** The name of a tag such as `@approval` in a comment that belongs to no tool. */
export function policyTagIn(comment: Comment): string | undefined {
  const names = isDocComment(comment)
    ? parseDoc(comment.text).tags.map(({ name }) => name)
    : linesOf(comment).map((line) => /^@([\w-]+)/.exec(line)?.[1]?.toLowerCase() ?? "");
  return names.find(isPolicyTag);
}
