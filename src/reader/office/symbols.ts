import { codePoint } from "dingbat-to-unicode";

const SYMBOL_FONT = /^(symbol|webdings|wingdings( [23])?)$/i;
/** The boxes of Wingdings stand for signs that few models know. */
const BOXES: Record<string, string> = {
  "🗹": "☑",
  "🗷": "☒",
  "◻": "☐",
  "□": "☐",
  "🞏": "☐",
  "🞎": "☐",
  "❑": "☐",
  "❒": "☐",
};

/** In a font of symbols, such as Wingdings, "þ" is a ticked box. */
export function inUnicode(text: string, font = ""): string {
  if (!SYMBOL_FONT.test(font)) return text;
  return text.replace(/[!-\u00ff\uf020-\uf0ff]/g, (character) => {
    const symbol = codePoint(font, character.charCodeAt(0) & 0xff)?.string ?? character;
    return BOXES[symbol] ?? symbol;
  });
}

/** A bullet matters only if it is a box, a tick or a cross. */
export function bulletOf(character = "", font?: string): string {
  const symbol = inUnicode(character, font);
  return /^[☐☑☒✓✔✗✘]$/.test(symbol) ? `* ${symbol}` : "*";
}
