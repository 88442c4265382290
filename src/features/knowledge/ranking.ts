import { COUNT_BITS, HIGHEST_COUNT, type Passage, type Shard } from "../../core/knowledge/shard.ts";
import { termsOf } from "../../core/knowledge/terms.ts";
import { FILLERS } from "../../core/text/words.ts";
import { type Form, formsOf } from "./word-forms.ts";

// BM25's usual constants.
const K1 = 1.2;
const B = 0.75;
export const LONGEST_QUERY = 2000;
const MOST_TERMS = 64;
const FILLER_TERMS = new Set(termsOf(FILLERS));

export type Ranking = (query: string, limit: number) => Passage[];

interface Tally {
  shard: Shard;
  /** By passage: the part of BM25 that depends on its length. */
  damping: Float32Array;
  scores: Float32Array;
  /** By passage: what the current term has added. Only its best form counts. */
  added: Float32Array;
}

const sum = (numbers: number[]): number => numbers.reduce((total, number) => total + number, 0);
const matchesOf = (forms: Form[]): number => sum(forms.map(({ postings }) => postings.length));

function queryTerms(query: string): string[] {
  const terms = [...new Set(termsOf(query.slice(0, LONGEST_QUERY)))];
  const telling = terms.filter((term) => !FILLER_TERMS.has(term));
  return (telling.length ? telling : terms).slice(0, MOST_TERMS);
}

function addScores({ damping, scores, added }: Tally, postings: Uint32Array, weight: number): void {
  for (let index = 0; index < postings.length; index++) {
    const posting = postings[index] as number;
    const passage = posting >>> COUNT_BITS;
    const count = posting & HIGHEST_COUNT;
    const score = (weight * count) / (count + (damping[passage] as number));
    const gain = score - (added[passage] as number);
    if (gain <= 0) continue;
    added[passage] = score;
    scores[passage] = (scores[passage] as number) + gain;
  }
}

function best(tallies: Tally[], limit: number): Passage[] {
  const top: { shard: Shard; passage: number; score: number }[] = [];
  let lowest = 0;
  for (const { shard, scores } of tallies) {
    for (let passage = 0; passage < scores.length; passage++) {
      const score = scores[passage] as number;
      if (score <= lowest) continue;
      top.push({ shard, passage, score });
      top.sort((a, b) => b.score - a.score).splice(limit);
      lowest = top[limit - 1]?.score ?? 0;
    }
  }
  return top.map(({ shard, passage }) => shard.passage(passage));
}

/** Ranks by BM25, with the statistics of all shards together. */
export function createRanking(shards: Shard[]): Ranking {
  const passages = sum(shards.map(({ lengths }) => lengths.length));
  const average = sum(shards.map(({ lengths }) => lengths.reduce((total, length) => total + length, 0))) / passages;
  const rarity = (matches: number): number => Math.log((passages + 1) / (Math.min(matches, passages) + 0.5));
  const tallies = shards.map((shard) => ({
    shard,
    damping: new Float32Array(shard.lengths).map((length) => K1 * (1 - B + (B * length) / average)),
    scores: new Float32Array(shard.lengths.length),
    added: new Float32Array(shard.lengths.length),
  }));
  return (query, limit) => {
    for (const { scores } of tallies) scores.fill(0);
    for (const term of queryTerms(query)) {
      const found = tallies.map((tally) => ({ tally, forms: formsOf(term, tally.shard) }));
      const all = found.flatMap(({ forms }) => forms);
      const ofTerm = rarity(matchesOf(all.filter(({ likeness }) => likeness === 1)));
      // Other forms are as common as all forms together, so that a rare one does not outrank the term.
      const ofOthers = rarity(matchesOf(all));
      for (const { tally, forms } of found) {
        tally.added.fill(0);
        for (const { postings, likeness } of forms)
          addScores(tally, postings, likeness === 1 ? ofTerm : likeness * ofOthers);
      }
    }
    return best(tallies, limit);
  };
}
