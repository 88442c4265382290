/** Below this many characters, nothing that is made from a text is large enough to matter. */
export const SHORT_JSON = 65_536;
const MOST_VALUES = 1_000_000;

export const nestedTooDeep = (deepest: number): string => `is nested more than ${deepest} levels deep`;

function endOfString(text: string, start: number): number {
  for (let end = text.indexOf('"', start + 1); end >= 0; end = text.indexOf('"', end + 1)) {
    let before = end - 1;
    while (text[before] === "\\") before--;
    if ((end - before) % 2) return end;
  }
  return text.length;
}

/**
 * Why a long JSON text must not be parsed, as the end of a sentence. Parsed, each `[]` takes thirty times its length,
 * so a body of an allowed size could otherwise fill the heap before any limit is checked.
 */
export function excessIn(text: string, deepest: number): string | undefined {
  if (text.length < SHORT_JSON) return undefined;
  let depth = 0;
  let values = 0;
  for (let at = 0; at < text.length; at++) {
    const mark = text[at];
    if (mark === '"') at = endOfString(text, at);
    else if (mark === "]" || mark === "}") depth--;
    else if (mark === "[" || mark === "{" || mark === ",") {
      if (mark !== "," && ++depth > deepest) return nestedTooDeep(deepest);
      if (++values > MOST_VALUES) return `holds more than ${MOST_VALUES} values`;
    }
  }
  return undefined;
}
