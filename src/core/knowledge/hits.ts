import type { Shard } from "./shard.ts";

/** What one searcher may see of a shard. Nothing else counts, not even for how rare a word is. */
export interface View {
  shard: Shard;
  /** By passage, 1 or 0. Absent if all are visible. */
  isVisible?: Uint8Array;
  /** How many passages are visible, and how many terms those have together. */
  passages: number;
  terms: number;
}

export interface Hit<Seen> {
  view: Seen;
  passage: number;
  score: number;
}

export const wholeView = (shard: Shard): View => ({ shard, passages: shard.lengths.length, terms: shard.totalLength });

/** Keeps the hits with the highest scores, best first. */
export class BestHits<Seen> {
  readonly hits: Hit<Seen>[] = [];
  /** What a hit has to beat. */
  lowest = 0;
  readonly #limit: number;

  constructor(limit: number) {
    this.#limit = limit;
  }

  add(hit: Hit<Seen>): void {
    this.hits.splice(this.hits.findLastIndex(({ score }) => score >= hit.score) + 1, 0, hit);
    if (this.hits.length > this.#limit) this.hits.pop();
    this.lowest = this.hits[this.#limit - 1]?.score ?? 0;
  }
}
