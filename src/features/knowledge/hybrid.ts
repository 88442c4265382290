import path from "node:path";
import type { Log } from "../../core/api/run.ts";
import type { ToolContext } from "../../core/api/tool-context.ts";
import { messageOf } from "../../core/errors/error.ts";
import type { Hit } from "../../core/knowledge/hits.ts";
import { LONGEST_QUERY, rankByWords } from "../../core/knowledge/ranking.ts";
import type { Sql } from "../../engine/store/tables.ts";
import type { FeatureSetting } from "../../loading/feature.ts";
import type { IndexedDocument } from "./document-store.ts";
import { embedInBatches, textToEmbed } from "./embed-batches.ts";
import { type Embedder, openEmbedder } from "./embedder.ts";
import { passagesOfDocument } from "./passage-store.ts";
import type { ShelfView } from "./shelf.ts";
import { keyOf } from "./vector-files.ts";
import { inFiles, inStore } from "./vector-homes.ts";
import { VectorIndex } from "./vector-index.ts";

const CANDIDATES = 30;
/** Reciprocal rank fusion's usual constant. */
const FUSION = 60;
/** How long one search, or the adding of one document, goes on sending passages. */
const EMBEDDING_MS = 10_000;
/** After a failure, nothing waits for the provider for this long. */
const REST_MS = 30_000;

function fuse(rankings: Hit<ShelfView>[][]): Hit<ShelfView>[] {
  const fused: Hit<ShelfView>[] = [];
  for (const ranking of rankings) {
    for (const [rank, { view, passage }] of ranking.entries()) {
      const score = 1 / (FUSION + rank + 1);
      const same = fused.find((hit) => hit.view === view && hit.passage === passage);
      if (same) same.score += score;
      else fused.push({ view, passage, score });
    }
  }
  return fused.sort((a, b) => b.score - a.score);
}

/** Ranks by words and by meaning together, and by words alone while the embedding model cannot help. */
export class HybridRanking {
  readonly #reference: string;
  readonly #setting: FeatureSetting;
  readonly #db: Sql | undefined;
  #opened: { embedder: Embedder; index: VectorIndex } | undefined;
  #restsUntil = 0;

  constructor(reference: string, setting: FeatureSetting, db: Sql | undefined) {
    this.#reference = reference;
    this.#setting = setting;
    this.#db = db;
  }

  async rank(views: ShelfView[], query: string, limit: number, context: ToolContext): Promise<Hit<ShelfView>[]> {
    if (!query.trim() || !views.length || Date.now() < this.#restsUntil) return rankByWords(views, query, limit);
    const near = await this.#byMeaning(views, query, context).catch((error: unknown) => {
      context.signal.throwIfAborted();
      this.#rest(error, context.log);
      return [];
    });
    return fuse([rankByWords(views, query, CANDIDATES), near]).slice(0, limit);
  }

  /** Gives the passages their vectors, as far as it can. Searches fetch the rest. */
  async embedDocument(db: Sql, tenant: string, { id, passages }: IndexedDocument): Promise<void> {
    const earlier = await passagesOfDocument(db, tenant, id);
    try {
      const { embedder } = this.#open();
      const model = embedder.identity;
      const known = new Map(
        earlier.flatMap((old) => (old.model === model ? [[textToEmbed(old.passage), old.vector]] : [])),
      );
      for (const each of passages) Object.assign(each, { model, vector: known.get(textToEmbed(each.passage)) });
      if (Date.now() < this.#restsUntil) return;
      const missing = passages.filter(({ vector }) => !vector);
      await embedInBatches(embedder, missing, { until: Date.now() + EMBEDDING_MS });
    } catch (error) {
      this.#rest(error, this.#setting.log);
    }
  }

  #rest(error: unknown, log: Log): void {
    this.#restsUntil = Date.now() + REST_MS;
    log.error(`search_knowledge ranks by full text alone for now. ${messageOf(error)}`);
  }

  #open(): { embedder: Embedder; index: VectorIndex } {
    if (this.#opened) return this.#opened;
    const embedder = openEmbedder(this.#reference, this.#setting);
    const built = inFiles(path.join(this.#setting.dataFolder, "knowledge", keyOf(embedder.identity)));
    const added = this.#db && inStore(this.#db, embedder.identity);
    const index = new VectorIndex(embedder, ({ tenant }) => (added && tenant !== undefined ? added : built));
    this.#opened = { embedder, index };
    return this.#opened;
  }

  async #byMeaning(views: ShelfView[], query: string, { signal, log }: ToolContext): Promise<Hit<ShelfView>[]> {
    const { index } = this.#open();
    const until = Date.now() + EMBEDDING_MS;
    let left = 0;
    for (const { shelf } of views) left += await index.catchUp(shelf, { signal, until });
    signal.throwIfAborted();
    if (!left) return index.nearest(views, query.slice(0, LONGEST_QUERY), CANDIDATES, signal);
    log.warn(`search_knowledge ranks by full text alone until ${left} more passages are embedded.`);
    return [];
  }
}
