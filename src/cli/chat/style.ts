import { styleText } from "node:util";
import type { MarkdownTheme, SelectListTheme } from "@earendil-works/pi-tui";
import { printable } from "../../core/text/terminal.ts";

export type Paint = (text: string) => string;

// `hasColors` heeds NO_COLOR and FORCE_COLOR.
const hasColors = process.stdout.hasColors?.() ?? false;

const paint =
  (format: Parameters<typeof styleText>[0], mark = ""): Paint =>
  (text) =>
    hasColors ? styleText(format, text) : mark + text + mark;

export const plain: Paint = (text) => text;
export const bold: Paint = paint("bold");
export const dim: Paint = paint("dim");
export const accent: Paint = paint("cyan");
export const good: Paint = paint("green");
export const warning: Paint = paint("yellow");
export const bad: Paint = paint("red");

/** Without colours, emphasis keeps its Markdown marks. */
export const MARKDOWN_THEME: MarkdownTheme = {
  heading: accent,
  link: accent,
  linkUrl: dim,
  code: paint("cyan", "`"),
  codeBlock: good,
  codeBlockBorder: dim,
  quote: plain,
  quoteBorder: dim,
  hr: dim,
  listBullet: accent,
  bold,
  italic: paint("italic"),
  strikethrough: paint("strikethrough", "~~"),
  underline: paint("underline"),
  // A link's words must not hide where it leads.
  showLinkUrls: true,
  resolveLink: (href) => (/^https?:\/\/[\x21-\x7e]+$/i.test(href) ? href : undefined),
};

export const LIST_THEME: SelectListTheme = {
  selectedPrefix: accent,
  selectedText: accent,
  description: dim,
  scrollInfo: dim,
  noMatch: dim,
};

/** Anyone's text, made fit for one row. */
export const oneLine = (text: string): string => printable(text.slice(0, 1000).replace(/\s+/g, " ").trim());
