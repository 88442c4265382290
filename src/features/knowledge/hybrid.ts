import path from "node:path";
import type { ToolContext } from "../../core/api/tool-context.ts";
import { messageOf } from "../../core/errors/error.ts";
import type { Passage, Shard } from "../../core/knowledge/shard.ts";
import type { FeatureSetting } from "../../loading/feature.ts";
import { openEmbedder } from "./embedder.ts";
import { LONGEST_QUERY, type Ranking } from "./ranking.ts";
import { keyOf } from "./vector-files.ts";
import { VectorIndex } from "./vector-index.ts";

const CANDIDATES = 30;
/** Reciprocal rank fusion's usual constant. */
const FUSION = 60;
/** After a failure, searches do not wait for the provider for this long. */
const REST_MS = 30_000;

function fuse(rankings: Passage[][]): Passage[] {
  const fused = new Map<string, { passage: Passage; score: number }>();
  for (const ranking of rankings) {
    for (const [rank, passage] of ranking.entries()) {
      const key = JSON.stringify(passage);
      fused.set(key, { passage, score: (fused.get(key)?.score ?? 0) + 1 / (FUSION + rank + 1) });
    }
  }
  return [...fused.values()].sort((a, b) => b.score - a.score).map(({ passage }) => passage);
}

/** Ranks by words and by meaning together, and by words alone while the embedding model cannot help. */
export function createHybridRanking(
  byWords: Ranking,
  shards: Shard[],
  reference: string,
  setting: FeatureSetting,
): (query: string, limit: number, context: ToolContext) => Promise<Passage[]> {
  let opening: Promise<VectorIndex> | undefined;
  let restsUntil = 0;

  async function open(): Promise<VectorIndex> {
    const embedder = openEmbedder(reference, setting);
    return VectorIndex.open(shards, embedder, path.join(setting.dataFolder, "knowledge", keyOf(embedder.identity)));
  }

  async function byMeaning(query: string, context: ToolContext): Promise<Passage[]> {
    opening ??= open().catch((error: unknown) => {
      opening = undefined;
      throw error;
    });
    const index = await opening;
    const left = await index.catchUp(context.signal);
    context.signal.throwIfAborted();
    if (!left) return index.nearest(query.slice(0, LONGEST_QUERY), CANDIDATES, context.signal);
    context.log.warn(`search_knowledge ranks by full text alone until ${left} more passages are embedded.`);
    return [];
  }

  return async (query, limit, context) => {
    if (!query.trim() || Date.now() < restsUntil) return byWords(query, limit);
    const near = await byMeaning(query, context).catch((error: unknown) => {
      context.signal.throwIfAborted();
      restsUntil = Date.now() + REST_MS;
      context.log.error(`search_knowledge ranks by full text alone for now. ${messageOf(error)}`);
      return [];
    });
    return fuse([byWords(query, CANDIDATES), near]).slice(0, limit);
  };
}
