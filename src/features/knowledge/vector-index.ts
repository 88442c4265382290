import { setImmediate as pause } from "node:timers/promises";
import type { Passage, Shard } from "../../core/knowledge/shard.ts";
import type { Embedder } from "./embedder.ts";
import { keyOf, readVectors, writeVectors } from "./vector-files.ts";

const BATCH = 32;
const REQUESTS_AT_ONCE = 4;
/** How long one search goes on sending passages. */
const CATCH_UP_MS = 10_000;
const BATCH_TIMEOUT_MS = 60_000;
const QUERY_TIMEOUT_MS = 10_000;
/** Passages between two pauses, in which other runs get their turn. */
const SLICE = 1000;

interface Entry {
  shard: Shard;
  number: number;
  key: string;
  vector?: Int8Array;
  norm?: number;
}

function textOf({ shard, number }: Omit<Entry, "key">): string {
  const { heading, text } = shard.passage(number);
  return heading ? `${heading}\n\n${text}` : text;
}

function dot(one: Int8Array, other: Int8Array): number {
  let total = 0;
  for (let index = 0; index < one.length; index++) total += (one[index] as number) * (other[index] as number);
  return total;
}

/** A vector for each passage. A build needs no key or network, so searches fetch them. */
export class VectorIndex {
  readonly #entries: Entry[];
  readonly #embedder: Embedder;
  readonly #folder: string;
  #catchingUp: Promise<number> | undefined;

  private constructor(entries: Entry[], embedder: Embedder, folder: string) {
    this.#entries = entries;
    this.#embedder = embedder;
    this.#folder = folder;
  }

  static async open(shards: Shard[], embedder: Embedder, folder: string): Promise<VectorIndex> {
    const stored = await readVectors(folder);
    const entries: Entry[] = [];
    for (const shard of shards) {
      for (let number = 0; number < shard.lengths.length; number++) {
        const key = keyOf(textOf({ shard, number }));
        if (entries.push({ shard, number, key, vector: stored.get(key) }) % SLICE === 0) await pause();
      }
    }
    return new VectorIndex(entries, embedder, folder);
  }

  /** Embeds passages for a while, and resolves to how many are left. Searches at the same time share the work. */
  catchUp(signal: AbortSignal): Promise<number> {
    this.#catchingUp ??= this.#embedMissing(signal).finally(() => {
      this.#catchingUp = undefined;
    });
    return this.#catchingUp;
  }

  async #embedMissing(signal: AbortSignal): Promise<number> {
    const missing = this.#entries.filter(({ vector }) => !vector);
    const deadline = Date.now() + CATCH_UP_MS;
    const work = async (): Promise<void> => {
      while (missing.length && Date.now() < deadline) {
        const batch = missing.splice(0, BATCH);
        const vectors = await this.#embedder.embed(batch.map(textOf), signal, BATCH_TIMEOUT_MS);
        for (const [index, entry] of batch.entries()) entry.vector = vectors[index];
        await writeVectors(
          this.#folder,
          batch.map(({ key, vector }) => [key, vector as Int8Array]),
        );
      }
    };
    // All of them end before a failure is thrown, so that no request outlives the search.
    const outcomes = await Promise.allSettled(Array.from({ length: REQUESTS_AT_ONCE }, work));
    // That one search was cancelled is no failure of the others that wait for this.
    for (const outcome of outcomes) if (outcome.status === "rejected" && !signal.aborted) throw outcome.reason;
    return this.#entries.filter(({ vector }) => !vector).length;
  }

  /** By cosine. Every passage must have its vector. */
  async nearest(query: string, limit: number, signal: AbortSignal): Promise<Passage[]> {
    const [wanted] = (await this.#embedder.embed([query], signal, QUERY_TIMEOUT_MS)) as [Int8Array];
    const top: { entry: Entry; score: number }[] = [];
    for (const [index, entry] of this.#entries.entries()) {
      if (index % SLICE === SLICE - 1) await pause();
      const { vector } = entry;
      if (vector?.length !== wanted.length)
        throw new Error(`The model's vectors have changed their length. Remove ${this.#folder} and restart.`);
      entry.norm ??= Math.sqrt(dot(vector, vector)) || 1;
      const score = dot(vector, wanted) / entry.norm;
      if (score <= (top[limit - 1]?.score ?? 0)) continue;
      top.push({ entry, score });
      top.sort((a, b) => b.score - a.score).splice(limit);
    }
    return top.map(({ entry }) => entry.shard.passage(entry.number));
  }
}
