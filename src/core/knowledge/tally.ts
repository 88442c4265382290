import type { BestHits, View } from "./hits.ts";
import { COUNT_BITS, HIGHEST_COUNT } from "./shard.ts";

// BM25's usual constants.
const K1 = 1.2;
const B = 0.75;

/** One form of a term in a shard. It adds less than its weight to any passage. */
export interface Weighted {
  postings: Uint32Array;
  weight: number;
}

const boundOf = (forms: Weighted[]): number => forms.reduce((most, { weight }) => Math.max(most, weight), 0);

function nextAbove(scores: Float32Array, needed: number, from: number): number {
  for (let passage = from; passage < scores.length; passage++) if ((scores[passage] as number) > needed) return passage;
  return -1;
}

function countIn(postings: Uint32Array, passage: number): number {
  let [low, high] = [0, postings.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if ((postings[middle] as number) >>> COUNT_BITS < passage) low = middle + 1;
    else high = middle;
  }
  const posting = postings[low] ?? 0;
  return posting >>> COUNT_BITS === passage ? posting & HIGHEST_COUNT : 0;
}

/** Scores the passages of one shard at a time. Of each term, only the best form in a passage counts. */
export class Tally {
  readonly #scores: Float32Array;
  /** By passage: what the current term has added. */
  readonly #added: Float32Array;
  readonly #dampingPerTerm: number;

  constructor(mostPassages: number, averageLength: number) {
    this.#scores = new Float32Array(mostPassages);
    this.#added = new Float32Array(mostPassages);
    this.#dampingPerTerm = (K1 * B) / averageLength;
  }

  /**
   * Common terms have the longest lists and the least weight. Those that together could lift no passage among the best
   * are looked up only for the passages that the other terms have brought near them. The result is the same.
   */
  offer<Seen extends View>(view: Seen, terms: Weighted[][], best: BestHits<Seen>): void {
    const { lengths } = view.shard;
    const minor: Weighted[][] = [];
    let slack = 0;
    for (const forms of terms.filter(({ length }) => length).sort((a, b) => boundOf(a) - boundOf(b))) {
      if (slack + boundOf(forms) > best.lowest / 2) this.#addTerm(forms, lengths);
      else {
        slack += boundOf(forms);
        minor.push(forms);
      }
    }
    const scores = this.#scores.subarray(0, lengths.length);
    for (let passage = -1; (passage = nextAbove(scores, best.lowest - slack, passage + 1)) >= 0; ) {
      if (view.isVisible?.[passage] === 0) continue;
      const score = (scores[passage] as number) + this.#lookUp(minor, passage, lengths[passage] as number);
      if (score > best.lowest) best.add({ view, passage, score });
    }
    scores.fill(0);
  }

  #share(count: number, length: number): number {
    return count / (count + K1 * (1 - B) + this.#dampingPerTerm * length);
  }

  #lookUp(terms: Weighted[][], passage: number, length: number): number {
    let total = 0;
    for (const forms of terms) {
      let most = 0;
      for (const { postings, weight } of forms)
        most = Math.max(most, weight * this.#share(countIn(postings, passage), length));
      total += most;
    }
    return total;
  }

  #addTerm(forms: Weighted[], lengths: Uint32Array): void {
    const [scores, added] = [this.#scores, this.#added];
    for (const { postings, weight } of forms) {
      for (let index = 0; index < postings.length; index++) {
        const posting = postings[index] as number;
        const passage = posting >>> COUNT_BITS;
        const score = weight * this.#share(posting & HIGHEST_COUNT, lengths[passage] as number);
        const gain = score - (added[passage] as number);
        if (gain <= 0) continue;
        added[passage] = score;
        scores[passage] = (scores[passage] as number) + gain;
      }
    }
    added.fill(0, 0, lengths.length);
  }
}
