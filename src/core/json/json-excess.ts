/** Below this many characters, nothing that is made from a text is large enough to matter. */
export const SHORT_JSON = 65_536;
const MOST_VALUES = 1_000_000;
/** Listing an object's keys cannot be done in pieces. */
const MOST_KEYS = 50_000;

export const nestedTooDeep = (deepest: number): string => `is nested more than ${deepest} levels deep`;

/** Whether a backslash escapes the character at this place in a string. */
export function isEscaped(text: string, at: number): boolean {
  let before = at - 1;
  while (text[before] === "\\") before--;
  return (at - before) % 2 === 0;
}

/** The place of the closing quote, or else the text's length. */
export function endOfString(text: string, start: number): number {
  for (let end = text.indexOf('"', start + 1); end >= 0; end = text.indexOf('"', end + 1))
    if (!isEscaped(text, end)) return end;
  return text.length;
}

/**
 * Takes a JSON text piece by piece, and says why it must not be parsed, as the end of a sentence. Parsed, each `[]`
 * takes thirty times its length, so a body of an allowed size could otherwise fill the heap before any limit is checked.
 */
export function excessFinder(deepest: number): (piece: string) => string | undefined {
  /** The keys so far of each list or object that is open. */
  const keys: number[] = [];
  let values = 0;
  let isInString = false;
  let endedInEscape = false;
  const skipString = (text: string, start: number): number => {
    const end = endOfString(text, start);
    isInString = end === text.length;
    endedInEscape = isInString && isEscaped(text, end);
    return end;
  };
  return (piece) => {
    const text = endedInEscape ? piece.slice(1) : piece;
    for (let at = isInString ? skipString(text, -1) + 1 : 0; at < text.length; at++) {
      const mark = text[at];
      if (mark === '"') at = skipString(text, at);
      else if (mark === "]" || mark === "}") keys.pop();
      else if (mark === ":") {
        keys.push((keys.pop() ?? 0) + 1);
        if ((keys.at(-1) as number) > MOST_KEYS) return `holds an object of more than ${MOST_KEYS} keys`;
      } else if (mark === "[" || mark === "{" || mark === ",") {
        if (mark !== "," && keys.push(0) > deepest) return nestedTooDeep(deepest);
        if (++values > MOST_VALUES) return `holds more than ${MOST_VALUES} values`;
      }
    }
    return undefined;
  };
}

export const excessIn = (text: string, deepest: number): string | undefined =>
  text.length < SHORT_JSON ? undefined : excessFinder(deepest)(text);
