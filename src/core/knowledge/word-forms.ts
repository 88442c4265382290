import type { Shard } from "./shard.ts";
import { isUnspaced } from "./terms.ts";

export interface Form {
  postings: Uint32Array;
  /** 1 for the term itself, and less the more a form differs from it. */
  likeness: number;
}

const LONGEST_ENDING = 3;
const OTHER_FORM = 0.6;
/** In each direction from the term, which bounds the time of a search. */
const NEIGHBOURS = 40;

function sharedLength(one: string, other: string): number {
  let length = 0;
  while (length < one.length && one[length] === other[length]) length++;
  return length;
}

/** How much of its start another form must share. Numbers and codes have no other forms. */
function rootLength(term: string): number | undefined {
  if (term.length < 3 || /\p{N}/u.test(term) || isUnspaced(term)) return undefined;
  const shortest = /^[a-z]+$/.test(term) ? 4 : 3;
  return Math.min(term.length, Math.max(shortest, term.length - LONGEST_ENDING));
}

/** The term, and those that differ from it only in a short ending. That stands in for a stemmer in any language. */
export function formsOf(term: string, shard: Shard): Form[] {
  const place = shard.seek(term);
  const isThere = shard.termAt(place) === term;
  const forms = isThere ? [{ postings: shard.postingsAt(place), likeness: 1 }] : [];
  const root = rootLength(term);
  if (!root) return forms;
  const collect = (start: number, step: number): void => {
    for (let at = start; at >= 0 && Math.abs(at - start) < NEIGHBOURS; at += step) {
      const other = shard.termAt(at);
      const shared = sharedLength(term, other);
      if (shared < root) return;
      if (other.length - shared > LONGEST_ENDING) continue;
      const likeness = (OTHER_FORM * shared) / Math.max(term.length, other.length);
      forms.push({ postings: shard.postingsAt(at), likeness });
    }
  };
  collect(place - 1, -1);
  collect(isThere ? place + 1 : place, 1);
  return forms;
}
