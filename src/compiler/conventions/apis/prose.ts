import { textOf } from "./document.ts";

const MARKUP = /<\/?(p|a|b|i|em|strong|code|ul|ol|li|br|span|div)(\s[^<>]{0,500})?\/?>/gi;
const LINK = /\[([^[\]]{1,200})\]\([^()\s]{1,500}\)/g;

/** A description without the links and markup that a model cannot use, cut after a sentence if it is long. */
export function prose(given: unknown, longest: number): string {
  const text = textOf(given)
    .slice(0, longest * 4)
    .replace(MARKUP, (tag) => (/^<\/?(p|li|br|div)\b/i.test(tag) ? " " : ""))
    .replace(LINK, "$1")
    .replace(/\p{Cc}/gu, " ")
    .replace(/\s{2,}|[^\S ]/g, " ")
    .trim();
  if (text.length <= longest) return text.toWellFormed();
  const end = text.lastIndexOf(". ", longest);
  return (end > longest / 2 ? text.slice(0, end + 1) : `${text.slice(0, longest)}…`).toWellFormed();
}
