import { BestHits, type Hit } from "../../core/knowledge/hits.ts";
import type { Shard } from "../../core/knowledge/shard.ts";
import { pacer } from "../../core/system/pacer.ts";
import { embedInBatches, type Patience } from "./embed-batches.ts";
import type { Embedder } from "./embedder.ts";
import type { Shelf, ShelfView } from "./shelf.ts";
import type { VectorHome } from "./vector-homes.ts";

const QUERY_TIMEOUT_MS = 10_000;
/** Passages between two pauses, in which other runs get their turn. */
const SLICE = 1000;

interface Vectors {
  /** By passage. */
  known: ({ vector: Int8Array; norm: number } | undefined)[];
  /** The numbers of the passages that have none yet. */
  missing: number[];
  catchingUp?: Promise<void>;
}

function dot(one: Int8Array, other: Int8Array): number {
  let total = 0;
  for (let index = 0; index < one.length; index++) total += (one[index] as number) * (other[index] as number);
  return total;
}

/** A vector for each passage. A build needs no key or network, so searches fetch them. */
export class VectorIndex {
  readonly #embedder: Embedder;
  readonly #homeOf: (shelf: Shelf) => VectorHome;
  readonly #vectors = new WeakMap<Shard, Vectors>();

  constructor(embedder: Embedder, homeOf: (shelf: Shelf) => VectorHome) {
    this.#embedder = embedder;
    this.#homeOf = homeOf;
  }

  /** Fetches vectors for a while, and resolves to how many are left. Searches at the same time share the work. */
  async catchUp(shelf: Shelf, patience: Patience): Promise<number> {
    const vectors = this.#vectors.get(shelf.shard) ?? { known: [], missing: [...shelf.shard.lengths.keys()] };
    this.#vectors.set(shelf.shard, vectors);
    if (!vectors.missing.length) return 0;
    vectors.catchingUp ??= this.#fetch(shelf, vectors, patience).finally(() => {
      vectors.missing = vectors.missing.filter((number) => !vectors.known[number] && !shelf.isRemoved(number));
      vectors.catchingUp = undefined;
    });
    await vectors.catchingUp;
    return vectors.missing.length;
  }

  /** By cosine. */
  async nearest(views: ShelfView[], query: string, limit: number, signal: AbortSignal): Promise<Hit<ShelfView>[]> {
    const [wanted] = (await this.#embedder.embed([query], signal, QUERY_TIMEOUT_MS)) as [Int8Array];
    const best = new BestHits<ShelfView>(limit);
    const pause = pacer();
    for (const view of views) {
      for (const [passage, known] of this.#vectors.get(view.shard)?.known.entries() ?? []) {
        if (passage % SLICE === 0) await pause();
        if (!known || view.isVisible?.[passage] === 0) continue;
        if (known.vector.length !== wanted.length)
          throw new Error(`The model's vectors have changed their length. ${this.#homeOf(view.shelf).remedy}`);
        const score = dot(known.vector, wanted) / known.norm;
        if (score > best.lowest) best.add({ view, passage, score });
      }
    }
    return best.hits;
  }

  async #fetch(shelf: Shelf, { known, missing }: Vectors, patience: Patience): Promise<void> {
    const home = this.#homeOf(shelf);
    const pause = pacer();
    const learn = (number: number, vector: Int8Array): void => {
      known[number] = { vector, norm: Math.sqrt(dot(vector, vector)) || 1 };
    };
    const wanted = missing.filter((number) => !shelf.isRemoved(number));
    for (
      let from = 0;
      from < wanted.length && Date.now() < patience.until && !patience.signal?.aborted;
      from += SLICE
    ) {
      await pause();
      const numbers = wanted.slice(from, from + SLICE);
      const read = await home.read(shelf, numbers);
      const found = read.flatMap((each, index) => (each ? { ...each, number: numbers[index] as number } : []));
      for (const { number, vector } of found) if (vector) learn(number, vector);
      const unembedded = found.filter(({ vector }) => !vector);
      await embedInBatches(this.#embedder, unembedded, patience, (batch) => {
        for (const { number, vector } of batch) learn(number, vector);
        return home.keep(shelf, batch);
      });
    }
  }
}
