// Glyphs become lines, in the order in which they were drawn, which is nearly always the order of reading.
import { joinSpans, type Span } from "../markdown.ts";
import { inUnicode } from "../office/symbols.ts";
import type { Glyph, Rule } from "./frame.ts";
import { inReadingOrder, isRightToLeft, RIGHT_TO_LEFT } from "./right-to-left.ts";

/** Words with no wide gap between them. */
export interface Phrase {
  text: string;
  left: number;
  right: number;
  y: number;
  size: number;
  /** If it has gaps that are more than spaces: what stands between them. They may be the cells of a crowded row. */
  parts?: Phrase[];
}

export interface Line {
  /** From left to right. */
  phrases: Phrase[];
  y: number;
  size: number;
  angle: number;
}

/** As shares of the type's size. */
const [SPACE, WIDE_GAP, SAME_LINE] = [0.13, 0.9, 0.6];
/** The least gap between cells, where nothing else tells it from a space. A typewriter's space is 0.6. */
const [CELL_GAP, CELL_GAP_WITH_SPACE] = [0.5, 0.65];
/** Of a page's glyphs. Some programs draw no spaces, and only leave room. */
const LEAST_SPACES = 0.02;
/** TeX draws an accent as a glyph of its own, over its letter. */
const ACCENTS: Record<string, string> = {
  ...{ "`": "\u0300", "´": "\u0301", ˆ: "\u0302", "˜": "\u0303", "¯": "\u0304", "˘": "\u0306" },
  ...{ "˙": "\u0307", "¨": "\u0308", "˚": "\u030a", "˝": "\u030b", ˇ: "\u030c", "¸": "\u0327" },
};
/** Word leaves the signs of Symbol and Wingdings in one private range. These are the bullets and boxes among them. */
const WINGDINGS = /[\uf06e-\uf076\uf0a7\uf0a8\uf0d8\uf0fb-\uf0fe]/;

/** Word draws the space after such a word on its other side. */
const LATIN_THEN_RIGHT_TO_LEFT = new RegExp(`[A-Za-z](?=${RIGHT_TO_LEFT.source})`, "gu");

/** Ligatures, joined and vertical forms, and radicals become ordinary letters. Raised digits must not. */
function lettersOf(text: string): string {
  if (text.length === 1 && text >= " " && text <= "~") return text;
  return text
    .replace(/[\ufb00-\ufdff\ufe10-\ufe19\ufe30-\ufe4f\ufe70-\ufefe\u2f00-\u2fdf]/g, (form) =>
      form.normalize("NFKC").trim(),
    )
    .replace(/[\uf020-\uf0ff]/g, (sign) => inUnicode(sign, WINGDINGS.test(sign) ? "Wingdings" : "Symbol"))
    .replace(/\s/g, " ")
    .replace(/[\p{Cc}\p{Co}]/gu, "");
}

function shiftOf(glyph: Glyph, base: Glyph): Span["shift"] {
  const drop = (glyph.y - base.y) / base.size;
  if (glyph.size >= base.size * 0.85) return drop < -0.3 && /\d/.test(glyph.text) ? "up" : undefined;
  if (drop < -0.2) return "up";
  return drop > 0.08 ? "down" : undefined;
}

function phraseOf(glyphs: Glyph[]): Phrase {
  const first = glyphs[0] as Glyph;
  const spans: Span[] = [];
  // A footnote begins with its raised number.
  let base = glyphs.slice(0, 4).find(({ size, y }) => size * 0.85 > first.size && y - first.y > size * 0.2) ?? first;
  let [before, right] = [first, first.left];
  for (const glyph of glyphs) {
    const [text, last, shift] = [lettersOf(glyph.text), spans.at(-1), shiftOf(glyph, base)];
    if (!shift && text.trim()) base = glyph;
    const isOver = glyph.left < (before.left + before.right) / 2;
    if (last && isOver && ACCENTS[last.text]) last.text = (text.replace("ı", "i") + ACCENTS[last.text]).normalize();
    else if (last && glyph.left < before.right - 1 && ACCENTS[text])
      last.text = (last.text + ACCENTS[text]).normalize();
    else {
      if (glyph.left - right > Math.max(glyph.size, before.size) * SPACE)
        spans.push({ text: " ", isStruck: glyph.isStruck && before.isStruck });
      if (text) spans.push({ text, isStruck: glyph.isStruck, shift });
    }
    [before, right] = [glyph, Math.max(right, glyph.right)];
  }
  const text = joinSpans(inReadingOrder(spans)).replace(LATIN_THEN_RIGHT_TO_LEFT, "$& ").replace(/ +/g, " ").trim();
  return { text, left: first.left, right, y: base.y, size: base.size };
}

/** Cuts where `isCut` says so about a glyph and the last visible one before it. */
function cut(glyphs: Glyph[], isCut: (before: Glyph, glyph: Glyph, hasSpace: boolean) => boolean): Glyph[][] {
  const runs: Glyph[][] = [];
  let [before, blank]: (Glyph | undefined)[] = [];
  for (const glyph of glyphs) {
    if (!glyph.text.trim()) {
      blank = glyph;
      continue;
    }
    if (!before || isCut(before, glyph, !!blank)) runs.push([]);
    else if (blank) runs.at(-1)?.push(blank);
    runs.at(-1)?.push(glyph);
    [before, blank] = [glyph, undefined];
  }
  return runs;
}

const sizeOf = (a: Glyph, b: Glyph): number => Math.max(a.size, b.size);
const isNewLine = (a: Glyph, b: Glyph): boolean =>
  a.angle !== b.angle || Math.abs(a.y - b.y) > Math.min(sizeOf(a, b) * SAME_LINE, a.size, b.size);
const isBack = (a: Glyph, b: Glyph): boolean => b.left < a.left - sizeOf(a, b) / 2;

/** Each letter with the vowel marks that stand over or under it, which come first. */
function withMarks(row: Glyph[]): Glyph[][] {
  const isMark = ({ text }: Glyph): boolean => /^\p{M}+$/u.test(text);
  const letters = row.filter((glyph) => !isMark(glyph)).map((glyph) => [glyph]);
  for (const mark of row.filter(isMark)) {
    const distance = ([first]: Glyph[]): number => Math.abs((first?.left ?? 0) - mark.left);
    const under = letters.findLast(
      ([first]) => first && first.left - 0.5 <= mark.left && mark.left < first.right - 0.5,
    );
    const letter = under ?? letters.reduce((a, b) => (distance(b) < distance(a) ? b : a));
    letter.unshift({ ...(letter[0] as Glyph), text: mark.text });
  }
  return letters;
}

export function linesOf(glyphs: Glyph[], upright: Rule[]): Line[] {
  const drawsSpaces = glyphs.filter(({ text }) => text === " ").length > glyphs.length * LEAST_SPACES;
  const mayBeCellGap = (a: Glyph, b: Glyph, hasSpace: boolean): boolean =>
    b.left - a.right > sizeOf(a, b) * (hasSpace ? CELL_GAP_WITH_SPACE : drawsSpaces ? SPACE : CELL_GAP);
  const withParts = (run: Glyph[]): Phrase => {
    const parts = cut(run, mayBeCellGap);
    return parts.length > 1 ? { ...phraseOf(run), parts: parts.map(phraseOf) } : phraseOf(run);
  };
  return cut(glyphs, isNewLine).flatMap((row) => {
    const { y, size, angle } = row[0] as Glyph;
    const borders = angle ? [] : upright.filter(({ from, to }) => from < y - size * 0.75 && to > y);
    const isApart = (a: Glyph, b: Glyph): boolean =>
      b.left - a.right > sizeOf(a, b) * WIDE_GAP ||
      (b.left - a.right > (size * SPACE) / 3 && borders.some(({ at }) => at > a.right - 1 && at < b.left + 1));
    // A line may be drawn in any order, and one that runs to the left often is, letter by letter.
    const strokes = row.some(({ text }) => RIGHT_TO_LEFT.test(text))
      ? withMarks(row)
      : cut(row, (a, b) => isBack(a, b) || isApart(a, b));
    const sorted = strokes.sort(([a], [b]) => (a?.left ?? 0) - (b?.left ?? 0)).flat();
    const phrases = cut(sorted, (a, b) => isApart(a, b) || b.left < a.left - sizeOf(a, b))
      .map(withParts)
      .filter(({ text }) => text);
    const [first] = phrases;
    return first ? [{ phrases, y: first.y, size: first.size, angle }] : [];
  });
}

export function textOfLine({ phrases }: Pick<Line, "phrases">): string {
  const texts = phrases.map(({ text }) => text);
  return (texts.filter(isRightToLeft).length * 2 >= texts.length ? texts.reverse() : texts).join(" ");
}
