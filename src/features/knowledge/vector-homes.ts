import type { Passage } from "../../core/knowledge/shard.ts";
import type { Sql } from "../../engine/store/tables.ts";
import { type Embeddable, textToEmbed } from "./embed-batches.ts";
import { readWithVectors, storeVectors } from "./passage-store.ts";
import type { Shelf } from "./shelf.ts";
import { keyOf, readVectors, writeVectors } from "./vector-files.ts";

/** Where the vectors of a shelf's passages are kept. */
export interface VectorHome {
  /** The passages with these numbers, each with its vector if it has one. Undefined for one that is gone. */
  read(shelf: Shelf, numbers: number[]): Promise<(Embeddable | undefined)[]>;
  keep(shelf: Shelf, embedded: (Required<Embeddable> & { number: number })[]): Promise<void>;
  /** What to do if they no longer fit the model. */
  remedy: string;
}

/** For built documents, whose vectors outlive builds. */
export function inFiles(folder: string): VectorHome {
  let stored: Map<string, Int8Array> | undefined;
  return {
    async read({ shard }, numbers) {
      stored ??= await readVectors(folder);
      const passages = numbers.map((number) => shard.content<Passage>(number));
      return passages.map((passage) => ({ passage, vector: stored?.get(keyOf(textToEmbed(passage))) }));
    },
    keep: (_shelf, embedded) =>
      writeVectors(
        folder,
        embedded.map(({ passage, vector }) => [keyOf(textToEmbed(passage)), vector]),
      ),
    remedy: `Remove ${folder} and restart.`,
  };
}

/** For added documents, whose vectors all nodes share, and which go with the document. */
export const inStore = (db: Sql, model: string): VectorHome => ({
  async read(shelf, numbers) {
    const addresses = numbers.map((number) => shelf.addressOf(number));
    const found = await readWithVectors(db, addresses);
    return found.map(
      (each) => each && { passage: each.passage, vector: each.model === model ? each.vector : undefined },
    );
  },
  keep: (shelf, embedded) =>
    storeVectors(
      db,
      embedded.map((each) => ({ ...each, ...shelf.addressOf(each.number), model })),
    ),
  remedy: "Give the provider another name in Agent.yaml, and they are fetched again.",
});
