// Some programs write Chinese and Japanese downwards by placing each upright glyph on its own.
import type { DrawnGlyph } from "./pen.ts";

export const WIDE_LETTER = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}]/u;
const DOWNWARDS = 270;
/** Of the type's size, how far such a glyph reaches above its baseline. */
const ASCENT = 0.88;

/** With some play, since a comma is moved to the corner of its square. */
function isUnder(glyph: DrawnGlyph | undefined, above: DrawnGlyph | undefined): boolean {
  if (!glyph || !above || glyph.angle || above.angle) return false;
  const [aside, drop] = [Math.abs(glyph.at[0] - above.at[0]) / above.size, (above.at[1] - glyph.at[1]) / above.size];
  return aside < 0.75 && drop > 0.2 && drop < 2.2;
}

/** On a page that is mostly written so, they become like the glyphs of a vertical font. */
export function withColumnsTurned(glyphs: DrawnGlyph[]): DrawnGlyph[] {
  const wide = glyphs.flatMap(({ text }, index) => (WIDE_LETTER.test(text) ? index : []));
  if (wide.filter((index) => isUnder(glyphs[index], glyphs[index - 1])).length * 2 <= wide.length) return glyphs;
  let column = 0;
  return glyphs.map((glyph, index) => {
    const { at, width, size } = glyph;
    if (!isUnder(glyph, glyphs[index - 1])) {
      if (!isUnder(glyphs[index + 1], glyph)) return glyph;
      column = at[0] + width / 2;
    }
    return { ...glyph, at: [column, at[1] + size * ASCENT], width: size * 1.2, angle: DOWNWARDS };
  });
}
