import { FILLERS } from "../text/words.ts";
import { BestHits, type Hit, type View } from "./hits.ts";
import { COUNT_BITS } from "./shard.ts";
import { Tally, type Weighted } from "./tally.ts";
import { termsOf } from "./terms.ts";
import { formsOf } from "./word-forms.ts";

export const LONGEST_QUERY = 2000;
const MOST_TERMS = 64;
const FILLER_TERMS = new Set(termsOf(FILLERS));

function queryTerms(query: string): string[] {
  const terms = [...new Set(termsOf(query.slice(0, LONGEST_QUERY)))];
  const telling = terms.filter((term) => !FILLER_TERMS.has(term));
  return (telling.length ? telling : terms).slice(0, MOST_TERMS);
}

function countVisible(postings: Uint32Array, isVisible: Uint8Array | undefined): number {
  if (!isVisible) return postings.length;
  let count = 0;
  for (let index = 0; index < postings.length; index++)
    count += isVisible[(postings[index] as number) >>> COUNT_BITS] as number;
  return count;
}

/** By view, the term's forms there. */
function weigh(term: string, views: View[], passages: number): Weighted[][] {
  const rarity = (matches: number): number => Math.log((passages + 1) / (Math.min(matches, passages) + 0.5));
  let [ofTerm, ofAll] = [0, 0];
  const forms = views.map(({ shard, isVisible }) =>
    formsOf(term, shard).filter(({ postings, likeness }) => {
      const matches = countVisible(postings, isVisible);
      ofAll += matches;
      if (likeness === 1) ofTerm += matches;
      return matches;
    }),
  );
  // Other forms are as common as all forms together, so that a rare one does not outrank the term.
  return forms.map((inView) =>
    inView.map(({ postings, likeness }) => ({ postings, weight: likeness * rarity(likeness === 1 ? ofTerm : ofAll) })),
  );
}

/** Ranks by BM25, with the statistics of all views together. */
export function rankByWords<Seen extends View>(views: Seen[], query: string, limit: number): Hit<Seen>[] {
  const passages = views.reduce((total, view) => total + view.passages, 0);
  const averageLength = views.reduce((total, { terms }) => total + terms, 0) / passages;
  const largest = views.reduce((most, { shard }) => Math.max(most, shard.lengths.length), 0);
  const terms = queryTerms(query).map((term) => weigh(term, views, passages));
  const best = new BestHits<Seen>(limit);
  const tally = new Tally(largest, averageLength);
  for (const [place, view] of views.entries()) {
    const inView = terms.map((byView) => byView[place] as Weighted[]);
    tally.offer(view, inView, best);
  }
  return best.hits;
}
