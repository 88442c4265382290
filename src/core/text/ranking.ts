import MiniSearch, { type SearchOptions, type SearchResult } from "minisearch";
import { FILLERS, fold, isAscii, stem, wordsOf } from "./words.ts";

const STOP_WORDS = new Set(FILLERS.split(" "));
const LONGEST_QUERY = 2000;

const segmenter = new Intl.Segmenter("en", { granularity: "word" });

/** Splits names such as `getHTTPStatus` and `find_order` too, and text in scripts without spaces. */
export function tokenize(text: string): string[] {
  const spaced = text.replace(/(?<=\p{Ll})(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})/gu, " ");
  return wordsOf(fold(spaced)).flatMap((run) =>
    isAscii(run) ? run : Array.from(segmenter.segment(run), ({ segment }) => segment),
  );
}

export const wordsOfQuery = (query: string): string[] => tokenize(query.slice(0, LONGEST_QUERY));

/** A number that is nearly the same is another number. */
const isWordOver = (length: number, term: string): boolean => term.length > length && !/^\d+$/.test(term);

/** Also finds a word by its start, and with one typo. */
export const LOOSELY: SearchOptions = {
  prefix: (term) => isWordOver(3, term),
  fuzzy: (term) => (isWordOver(5, term) ? 1 : false),
};

/** MiniSearch multiplies a score by the number of words that matched, which favours wordy texts. */
export const scoreOf = ({ score, queryTerms }: SearchResult): number => score / queryTerms.length;

export const termOf = (word: string, withNumbers = false): string | null =>
  STOP_WORDS.has(word) || (!withNumbers && /^\d+$/.test(word)) ? null : stem(word);

/** A small collection in memory, scored by BM25 over `fields`. */
export function indexOf<Item extends { id: string }>(
  items: Item[],
  fields: (keyof Item & string)[],
  withNumbers = false,
): MiniSearch<Item> {
  const index = new MiniSearch<Item>({ fields, tokenize, processTerm: (word) => termOf(word, withNumbers) });
  index.addAll(items);
  return index;
}

/** The result gives ids, best first. */
export function rankerOf<Item extends { id: string }>(
  items: Item[],
  fields: (keyof Item & string)[],
  { withNumbers = false } = {},
): (query: string) => string[] {
  const index = indexOf(items, fields, withNumbers);
  return (query) =>
    index
      .search(query.slice(0, LONGEST_QUERY), LOOSELY)
      .map((result) => ({ id: result.id, score: result.id === query.trim() ? Infinity : scoreOf(result) }))
      .sort((a, b) => b.score - a.score)
      .map(({ id }) => id);
}
