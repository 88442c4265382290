// A PDF holds Arabic and Hebrew as they stand on the page, from left to right.
import type { Span } from "../markdown.ts";
import type { Grid } from "../table.ts";

export const RIGHT_TO_LEFT = /(?=\p{L})[\p{sc=Arabic}\p{sc=Hebrew}\p{sc=Syriac}\p{sc=Thaana}]/u;
const MIRRORED: Record<string, string> = { "(": ")", ")": "(", "[": "]", "]": "[", "«": "»", "»": "«" };
/** What stays together when a line is reversed: Latin words, a number, or a letter with its marks. */
const UNIT = /L(?:[^R]*[L9])?|9(?:[.,:/-]?9)*%?|m*R|./gs;

export const isRightToLeft = (text: string): boolean => RIGHT_TO_LEFT.test(/\p{L}/u.exec(text)?.[0] ?? "");

/** Such a table has its first column on the right. */
export function withColumnsInOrder(grid: Grid): Grid {
  const worded = grid.flat().flatMap((cell) => (cell && /\p{L}/u.test(cell.text) ? cell.text : []));
  return worded.filter(isRightToLeft).length * 2 > worded.length ? grid.map((row) => row.toReversed()) : grid;
}

/** One character for a glyph. */
function kindOf({ text }: Span): string {
  if (RIGHT_TO_LEFT.test(text)) return "R";
  if (/\p{L}/u.test(text)) return "L";
  if (/\p{N}/u.test(text)) return "9";
  return /\p{M}/u.test(text) ? "m" : text.charAt(0);
}

/** Reverses whole glyphs, so the letters of a ligature keep their order. */
export function inReadingOrder(glyphs: Span[]): Span[] {
  if (!glyphs.some(({ text }) => RIGHT_TO_LEFT.test(text))) return glyphs;
  const kinds = glyphs.map(kindOf).join("");
  const reversed = (from: number, to: number): Span[] =>
    Array.from(kinds.slice(from, to).matchAll(UNIT), ({ 0: unit, index }) => {
      const spans = glyphs.slice(from + index, from + index + unit.length);
      if (unit.startsWith("m")) return spans.reverse();
      return unit.length === 1 ? spans.map((span) => ({ ...span, text: MIRRORED[span.text] ?? span.text })) : spans;
    })
      .reverse()
      .flat();
  if (kinds.split("R").length >= kinds.split("L").length) return reversed(0, glyphs.length);
  return Array.from(kinds.matchAll(/m*R(?:[^L]*R)?|./gs)).flatMap(({ 0: run, index }) =>
    run.includes("R") ? reversed(index, index + run.length) : glyphs.slice(index, index + 1),
  );
}
