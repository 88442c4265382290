// What the full-text index holds in place of text. Any change to the terms needs a migration that rebuilds the index.

import { fold, isAscii, stem, UNSPACED, wordsOf } from "../core/text/words.ts";
import { type Entry, textOf } from "../runtime/log/entries.ts";

/** Indexing blocks the event loop, so one huge message must not take long. */
const INDEXED_CHARACTERS = 250_000;

// Made on first use, because reading its Unicode properties would slow every start.
let unspacedCharacter: RegExp | undefined;

/** Every number below 36² as two digits. Joining these takes a fraction of the time of `toString(36)`. */
let pairs: string[] | undefined;
const PAIR = 36 ** 2;

/** For up to 21 bits, whose fifth digit can only be 1. */
function inBase36(number: number): string {
  if (number < 36 * PAIR) return number.toString(36);
  pairs ??= Array.from({ length: PAIR }, (_, pair) => pair.toString(36).padStart(2, "0"));
  const lowest = `${pairs[((number / PAIR) | 0) % PAIR]}${pairs[number % PAIR]}`;
  return number < PAIR ** 2 ? lowest : `1${lowest}`;
}

/** 42 bits, from two multiplicative hashes. */
function digest(word: string): string {
  let [high, low] = [0x811c9dc5, 0x9e3779b9];
  for (let index = 0; index < word.length; index++) {
    const code = word.charCodeAt(index);
    high = Math.imul(high ^ (high >>> 15) ^ code, 0x85ebca6b);
    low = Math.imul(low ^ (low >>> 13) ^ code, 0xc2b2ae35);
  }
  return inBase36(high >>> 11) + inBase36(low >>> 11);
}

const KNOWN_WORDS = 20_000;
const knownTerms = new Map<string, string>();

function termOf(word: string): string {
  // Numbers and ids have no stem and seldom come again, so they would only crowd out the words that do.
  if (/^[a-z]*\d/.test(word)) return digest(word);
  let term = knownTerms.get(word);
  if (term) return term;
  if (knownTerms.size === KNOWN_WORDS) knownTerms.clear();
  term = digest(stem(word));
  // A longer one may be a view into its whole message, which it would keep in memory.
  if (word.length < 13) knownTerms.set(word, term);
  return term;
}

/**
 * A digest of each word, whatever its case and accents. Scripts without spaces go by character.
 * The words themselves would outlive their session: even with secure-delete, FTS5 keeps the start of the term that
 * once began each page.
 */
export function termsOf(text: string): string {
  const folded = fold(text.slice(0, INDEXED_CHARACTERS));
  const spaced = isAscii(folded)
    ? folded
    : folded.replace((unspacedCharacter ??= new RegExp(`[${UNSPACED}]`, "gu")), " $& ");
  return wordsOf(spaced).map(termOf).join(" ");
}

/** The rows of the log that are searched. */
export const SAID = "type IN ('run.started', 'steered', 'step')";

export function saidIn(entry: Entry): string {
  if (entry.type === "step") return textOf(entry.parts);
  return entry.type === "run.started" || entry.type === "steered" ? entry.text : "";
}

/** What stands between two spaces is searched as a phrase. Gives the terms of each, and the choices for the last. */
export function phrasesOf(search: string, completions: string[]): string[][] {
  const words = search.split(/\s+/);
  return words
    .map((word, index) => [word, ...(index === words.length - 1 ? completions : [])].map(termsOf).filter(Boolean))
    .filter((choices) => choices.length);
}

/** Whether a position of the session's log belongs to the run `r`. */
export const isInRun = (position: string): string =>
  `${position} BETWEEN r.first_position AND coalesce(r.last_position, ${Number.MAX_SAFE_INTEGER})`;
