// How every format writes what carries meaning. Bold and italics are left out, since they would split words.
import { isOwnAddress } from "../core/text/links.ts";

export interface Marks {
  isStruck?: boolean;
  shift?: "up" | "down";
}

export interface Span extends Marks {
  text: string;
}

const PLAIN = "0123456789+-−=()";
const SHIFTED = { up: "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁼⁽⁾", down: "₀₁₂₃₄₅₆₇₈₉₊₋₋₌₍₎" };
/** These read the same on the line. */
const NEEDS_NO_SHIFT = /^(st|nd|rd|th|\[.*\]|[^\p{L}\p{N}]+)$/u;
const ROMAN = Object.entries({
  M: 1000,
  CM: 900,
  D: 500,
  CD: 400,
  C: 100,
  XC: 90,
  L: 50,
  XL: 40,
  X: 10,
  IX: 9,
  V: 5,
  IV: 4,
  I: 1,
});

/** Changes a text between the spaces at its ends. */
function inside(text: string, change: (core: string) => string): string {
  const core = text.trim();
  return core ? text.replace(core, () => change(core)) : text;
}

function shifted(text: string, shift: "up" | "down"): string {
  const characters = Array.from(text, (character) => SHIFTED[shift][PLAIN.indexOf(character)]);
  if (characters.every(Boolean)) return characters.join("");
  return NEEDS_NO_SHIFT.test(text) ? text : `${shift === "up" ? "^" : "_"}(${text})`;
}

export function marked(text: string, { isStruck, shift }: Marks): string {
  const placed = shift ? inside(text, (core) => shifted(core, shift)) : text;
  if (!isStruck) return placed;
  return placed.replace(/[^\n]+/g, (line) => inside(line, (core) => `~~${core.replaceAll("~~", "")}~~`));
}

/** Programs cut a word into runs at will, so neighbours with the same marks are marked as one. */
export function joinSpans(spans: Span[]): string {
  const joined: Span[] = [];
  for (const span of spans) {
    const last = joined.at(-1);
    if (last && !last.isStruck === !span.isStruck && last.shift === span.shift) last.text += span.text;
    else if (span.text) joined.push({ ...span });
  }
  return joined.map((span) => marked(span.text, span)).join("");
}

export const oneLine = (text: string): string => text.replace(/\s+/g, " ").trim();

export const heading = (level: number, text: string): string =>
  text.trim() && `${"#".repeat(Math.min(Math.max(level, 1), 6))} ${oneLine(text)}`;

/** Keeps a line from being taken for a heading or a fence. */
export const paragraph = (text: string): string => text.trim().replace(/^(?=#{1,6} |```|~~~)/gm, "\\");

export const listItem = (depth: number, label: string, text: string): string =>
  `${"  ".repeat(Math.min(depth, 8))}${label && `${label} `}${text.trim()}`.trimEnd();

export const joinBlocks = (blocks: string[]): string => blocks.filter((block) => block.trim()).join("\n\n");

export const tickBox = (isTicked: boolean): string => (isTicked ? "☒" : "☐");

export const picture = (description = ""): string => description.trim() && `[Image: ${oneLine(description)}]`;

export const comment = (author: string | undefined, text: string): string =>
  text.trim() && `[Comment${author ? ` by ${author}` : ""}: ${oneLine(text)}]`;

/** A page's header or footer. A page number alone says nothing. */
export const margin = (kind: string, text: string): string =>
  /\p{L}|\d{4}/u.test(text) ? `[${kind}: ${oneLine(text)}]` : "";

export const formula = (latex: string): string => latex.trim() && `$${oneLine(latex)}$`;

/** Only an address that leads somewhere from outside the file is kept. */
export const linked = (text: string, address = ""): string =>
  /^(https?|mailto|tel):/i.test(address) && text.trim() && !isOwnAddress(text, address)
    ? inside(text, (core) => `${core} [${address}]`)
    : text;

/** `style` is how the first number looks: "1", "a", "A", "i" or "I". */
export function numeral(number: number, style = "1"): string {
  if (!/^[ai]$/i.test(style) || number < 1 || number > 3999) return String(number);
  let [rest, written] = [number, ""];
  if (/a/i.test(style)) written = String.fromCharCode(65 + ((number - 1) % 26)).repeat(Math.ceil(number / 26));
  else for (const [letters, value] of ROMAN) for (; rest >= value; rest -= value) written += letters;
  return style === style.toLowerCase() ? written.toLowerCase() : written;
}
