// A guard sees one part of a long text at a time, and would not know half of an address or a card's number. So a part
// begins and ends between values, as far as the text shows where those are.

/** How far a cut may move, in characters. */
export const REACH = 1000;

/** A separator or a space, but no space after a digit or a capital, as in "GB82 WEST 1234". */
const GAP = /[\n\t;"<>|、。，；]|,(?!\d)|(?<![\d\p{Lu})-]) /gu;

/** The places up to `at` that follow a gap, of those that are within reach and above `lowest`. */
function placesUpTo(text: string, at: number, lowest: number): number[] {
  const from = Math.max(lowest, at - REACH);
  // With the next character, on which it depends whether a comma is a gap.
  const gaps = [...text.slice(from, at + 1).matchAll(GAP)];
  return gaps.map(({ index }) => from + index + 1).filter((place) => place <= at);
}

/** Where to end a part that begins at `start` and should not go beyond `at`. The end of a line is best. */
export function endBetweenValues(text: string, at: number, start = 0): number {
  if (at >= text.length) return at;
  const places = placesUpTo(text, at, start);
  return places.findLast((place) => text[place - 1] === "\n") ?? places.at(-1) ?? at;
}

/** Where to begin a part that should hold the character at `at`. Where another part has ended, that is `at` itself. */
export function startBetweenValues(text: string, at: number): number {
  if (at >= text.length) return at;
  return placesUpTo(text, at, 0).at(-1) ?? (at <= REACH ? 0 : at);
}

/** A page never ends between the halves of a character. It is exactly what was asked for unless a guard sees it. */
export function boundsOfPage(text: string, offset: number, length: number, isGuarded: boolean): [number, number] {
  const start = isGuarded ? startBetweenValues(text, offset) : offset;
  const wanted = Math.max(start + length, offset + 1);
  const end = wanted + Number((text.codePointAt(wanted - 1) ?? 0) > 0xffff);
  return [start, isGuarded ? endBetweenValues(text, end, offset) : end];
}
