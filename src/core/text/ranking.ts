import MiniSearch from "minisearch";
import { FILLERS, fold, isAscii, stem, wordsOf } from "./words.ts";

const STOP_WORDS = new Set(FILLERS.split(" "));
const LONGEST_QUERY = 2000;

const segmenter = new Intl.Segmenter("en", { granularity: "word" });

/** Splits names such as `getHTTPStatus` and `find_order` too, and text in scripts without spaces. */
function tokenize(text: string): string[] {
  const spaced = text.replace(/(?<=\p{Ll})(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})/gu, " ");
  return wordsOf(fold(spaced)).flatMap((run) =>
    isAscii(run) ? run : Array.from(segmenter.segment(run), ({ segment }) => segment),
  );
}

/** Ranks a small collection by BM25 over `fields`, in memory. The result gives ids, best first. */
export function rankerOf<Item extends { id: string }>(
  items: Item[],
  fields: (keyof Item & string)[],
  { withNumbers = false } = {},
): (query: string) => string[] {
  const toTerm = (word: string): string | null =>
    STOP_WORDS.has(word) || (!withNumbers && /^\d+$/.test(word)) ? null : stem(word);
  const index = new MiniSearch<Item>({ fields, tokenize, processTerm: toTerm });
  index.addAll(items);
  // A number that is nearly the same is another number.
  const isWordOver = (length: number, term: string): boolean => term.length > length && !/^\d+$/.test(term);
  return (query) =>
    index
      .search(query.slice(0, LONGEST_QUERY), {
        prefix: (term) => isWordOver(3, term),
        fuzzy: (term) => (isWordOver(5, term) ? 1 : false),
      })
      // MiniSearch multiplies a score by the number of words that matched, which favours wordy texts.
      .map(({ id, score, queryTerms }) => ({ id, score: id === query.trim() ? Infinity : score / queryTerms.length }))
      .sort((a, b) => b.score - a.score)
      .map(({ id }) => id);
}
