import fs from "node:fs";
import path from "node:path";
import { takes } from "../../core/json/takes.ts";
import { type KnowledgeConfig, Shard } from "../../core/knowledge/shard.ts";
import type { CreateFeature } from "../../loading/feature.ts";
import { handmade } from "../../runtime/calls/tools/toolbox.ts";
import { createRanking } from "./ranking.ts";

const PASSAGES = 6;

const INSTRUCTIONS = `# Knowledge

You have documents. Look in them with search_knowledge before you answer what they may cover, and cite the file and its heading or page.`;

export const createFeature: CreateFeature<KnowledgeConfig> = async (config, setting) => {
  // Read now and whole, so that a later build can replace the files.
  const shards = config.shards.map((name) => new Shard(fs.readFileSync(path.join(setting.folder, name))));
  const byWords = createRanking(shards);
  const embedding = setting.settings.toolOptions?.search_knowledge?.embedding;
  const rank = embedding
    ? (await import("./hybrid.ts")).createHybridRanking(byWords, shards, embedding, setting)
    : byWords;
  const search = handmade({
    name: "search_knowledge",
    description: "Search your documents. Returns the best passages, each with its file and its heading or page.",
    inputSchema: takes({ query: { type: "string", description: "Words that the passage may hold, in its language." } }),
    idempotent: true,
    async execute({ query }, context) {
      const passages = await rank(query, PASSAGES, context);
      return passages.length ? passages : "No passage matches. Try other words.";
    },
  });
  return { tools: [search], instructions: INSTRUCTIONS };
};
