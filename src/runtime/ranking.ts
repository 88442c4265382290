import MiniSearch from "minisearch";
import { stemmer } from "stemmer";

const STOP_WORDS = new Set(
  "a an and are as at be by can could do does for from have how i if in is it me my of on or please s that the this to was we what which will with would you your".split(
    " ",
  ),
);
const LONGEST_QUERY = 2000;

const segmenter = new Intl.Segmenter("en", { granularity: "word" });

/** Splits names such as `getHTTPStatus` and `find_order` too, and text in scripts without spaces. */
function tokenize(text: string): string[] {
  const spaced = text.replace(/(?<=\p{Ll})(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})/gu, " ").toLowerCase();
  const runs =
    spaced
      .normalize("NFKD")
      .replace(/[\u0300-\u036f]/g, "")
      .normalize("NFC")
      .match(/[\p{L}\p{M}\p{N}]+/gu) ?? [];
  return runs.flatMap((run) =>
    /^\w+$/.test(run) ? run : Array.from(segmenter.segment(run), ({ segment }) => segment),
  );
}

const toTerm = (word: string): string | null => (STOP_WORDS.has(word) || /^\d+$/.test(word) ? null : stemmer(word));

/** Ranks a small collection by BM25 over `fields`, in memory. The result gives ids, best first. */
export function rankerOf<Item extends { id: string }>(
  items: Item[],
  fields: (keyof Item & string)[],
): (query: string) => string[] {
  const index = new MiniSearch<Item>({ fields, tokenize, processTerm: toTerm });
  index.addAll(items);
  const isLong = (term: string): boolean => term.length > 3;
  return (query) =>
    index
      .search(query.slice(0, LONGEST_QUERY), { prefix: isLong, fuzzy: (term) => (term.length > 5 ? 1 : false) })
      // MiniSearch multiplies a score by the number of words that matched, which favours wordy texts.
      .map(({ id, score, queryTerms }) => ({ id, score: id === query.trim() ? Infinity : score / queryTerms.length }))
      .sort((a, b) => b.score - a.score)
      .map(({ id }) => id);
}
