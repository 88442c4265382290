// A page as text, in one pass and a slice at a time: building a tree of a large one would hold up every other run.
import { setImmediate } from "node:timers/promises";
import { Parser } from "htmlparser2";

const SLICE = 16_384;
/** The parser searches all open elements for each closing tag. */
const DEEPEST = 2000;
const LONGEST_BASE = 2000;

const setOf = (names: string): Set<string> => new Set(names.split(" "));
const HIDDEN = setOf("script style svg template");
const PARAGRAPHS = setOf("title p h1 h2 h3 h4 h5 h6 pre blockquote table ul ol dl hr");
const LINES = setOf(
  "div br li tr dt dd caption figcaption section article aside nav main header footer form fieldset address details summary option",
);

class PageWriter {
  readonly pieces: string[] = [];
  #base: string;
  /** For the links together, which can be far longer written out than they are in the page. */
  #room: number;
  readonly #open: { link?: string; from: number }[] = [];
  /** For each open list, its next number if it has any. */
  readonly #lists: number[] = [];
  #hidden = 0;
  #preformatted = 0;
  /** Goes before the next text. */
  #gap = "";
  #marker = "";

  constructor(base: string, room: number) {
    this.#base = base;
    this.#room = room;
  }

  onopentag(name: string, { href, start }: Record<string, string>): void {
    const link = href && !href.startsWith("#") && this.#room > 0 ? URL.parse(href, this.#base)?.href : undefined;
    this.#room -= link?.length ?? 0;
    if (this.#open.push({ link, from: this.pieces.length }) > DEEPEST)
      throw new Error(`The page nests more than ${DEEPEST} elements, which is too deep to read.`);
    if (name === "base" && link && link.length <= LONGEST_BASE) this.#base = link;
    if (name === "ul" || name === "ol") this.#lists.push(name === "ol" ? Number(start ?? 1) : Number.NaN);
    if (name === "li") this.#beginItem();
    this.#pass(name, 1);
  }

  onclosetag(name: string): void {
    const { link, from = 0 } = this.#open.pop() ?? {};
    const hasText = this.pieces.length > from;
    if (name === "a" && link && hasText && this.pieces.at(-1) !== link) this.pieces.push(` [${link}]`);
    if (name === "td" || name === "th") this.ontext(" | ");
    if (name === "ul" || name === "ol") this.#lists.pop();
    if (name === "li") this.#marker = "";
    this.#pass(name, -1);
  }

  ontext(text: string): void {
    if (this.#hidden > 0) return;
    if (this.#preformatted > 0) this.#write(text);
    else {
      const spaced = text.replace(/\s+/g, " ");
      if (spaced.startsWith(" ")) this.#gap ||= " ";
      this.#write(spaced.trim());
      if (spaced.endsWith(" ")) this.#gap ||= " ";
    }
  }

  #beginItem(): void {
    const number = this.#lists.at(-1) ?? Number.NaN;
    const depth = Math.max(this.#lists.length - 1, 0);
    if (this.#lists.length) this.#lists[depth] = number + 1;
    const indent = "  ".repeat(Math.min(depth, 4));
    this.#marker = indent + (Number.isNaN(number) ? "* " : `${number}. `);
  }

  #pass(name: string, inwards: 1 | -1): void {
    if (HIDDEN.has(name)) this.#hidden += inwards;
    if (name === "pre") this.#preformatted += inwards;
    if (this.#hidden > 0 || this.#gap === "\n\n") return;
    if (PARAGRAPHS.has(name)) this.#gap = "\n\n";
    else if (LINES.has(name)) this.#gap = "\n";
  }

  #write(text: string): void {
    if (!text) return;
    this.pieces.push((this.pieces.length ? this.#gap : "") + this.#marker, text);
    [this.#gap, this.#marker] = ["", ""];
  }
}

export async function htmlText(html: string, url: URL, signal: AbortSignal, slice = SLICE): Promise<string> {
  const writer = new PageWriter(url.href, 4 * html.length + LONGEST_BASE);
  const parser = new Parser(writer);
  for (let from = 0; from < html.length; from += slice) {
    parser.write(html.slice(from, from + slice));
    await setImmediate(undefined, { signal });
  }
  parser.end();
  return writer.pieces.join("");
}
