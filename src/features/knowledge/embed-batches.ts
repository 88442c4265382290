import type { Passage } from "../../core/knowledge/shard.ts";
import type { Embedder } from "./embedder.ts";

const BATCH = 32;
const REQUESTS_AT_ONCE = 4;
const BATCH_TIMEOUT_MS = 60_000;

export interface Embeddable {
  passage: Passage;
  vector?: Int8Array;
}

export interface Patience {
  /** The time after which no request begins. */
  until: number;
  signal?: AbortSignal;
}

export const textToEmbed = ({ title, heading, text }: Passage): string =>
  [title, heading, text].filter(Boolean).join("\n\n");

/** Sets the `vector` of as many items as there is time for. */
export async function embedInBatches<Item extends Embeddable>(
  embedder: Embedder,
  items: Item[],
  { until, signal = new AbortController().signal }: Patience,
  onEmbedded?: (batch: (Item & Required<Embeddable>)[]) => Promise<void>,
): Promise<void> {
  const missing = [...items];
  const work = async (): Promise<void> => {
    while (missing.length && Date.now() < until) {
      const batch = missing.splice(0, BATCH);
      const texts = batch.map(({ passage }) => textToEmbed(passage));
      const vectors = await embedder.embed(texts, signal, BATCH_TIMEOUT_MS);
      const embedded = batch.map((item, index) => Object.assign(item, { vector: vectors[index] as Int8Array }));
      await onEmbedded?.(embedded);
    }
  };
  // All of them end before a failure is thrown, so that no request outlives the search.
  const outcomes = await Promise.allSettled(Array.from({ length: REQUESTS_AT_ONCE }, work));
  // That one search was cancelled is no failure of the others that wait for this.
  for (const outcome of outcomes) if (outcome.status === "rejected" && !signal.aborted) throw outcome.reason;
}
