import fs from "node:fs";
import path from "node:path";
import type { ToolContext } from "../../core/api/tool-context.ts";
import type { User } from "../../core/api/user.ts";
import { fillIn } from "../../core/config/resolve-settings.ts";
import { takes } from "../../core/json/takes.ts";
import type { Hit } from "../../core/knowledge/hits.ts";
import type { KnowledgeConfig } from "../../core/knowledge/knowledge-config.ts";
import { rankByWords } from "../../core/knowledge/ranking.ts";
import { type Passage, Shard } from "../../core/knowledge/shard.ts";
import type { CreateFeature } from "../../loading/feature.ts";
import { handmade } from "../../runtime/calls/tools/toolbox.ts";
import { audiencesBy, isIn } from "./access.ts";
import { AddedShelves } from "./added-shelves.ts";
import { readPassages } from "./passage-store.ts";
import { serveDocuments } from "./serving.ts";
import { Shelf, type ShelfView } from "./shelf.ts";

const PASSAGES = 6;

const INSTRUCTIONS = `# Knowledge

You have documents. Look in them with search_knowledge before you answer what they may cover, and cite the file and its heading, page, sheet or slide.`;

export const createFeature: CreateFeature<KnowledgeConfig> = async (config, setting) => {
  const { store, settings, env, log } = setting;
  const db = config.takesDocuments ? (store?.sql ?? setting.sql) : undefined;
  const rules = config.access.map((rule) => ({ ...rule, roles: fillIn(rule.roles, env, "knowledge.access") }));
  const audienceOf = audiencesBy(rules);
  // Read now and whole, so that a later build can replace the files.
  const shards = config.shards.map((name) => new Shard(fs.readFileSync(path.join(setting.folder, name))));
  let built: Shelf[] | undefined;
  const added = db && new AddedShelves(db, audienceOf);
  const embedding = settings.toolOptions?.search_knowledge?.embedding;
  const hybrid = embedding ? new (await import("./hybrid.ts")).HybridRanking(embedding, setting, db) : undefined;

  async function viewsFor(user: User): Promise<ShelfView[]> {
    built ??= shards.map((shard) => new Shelf(shard, audienceOf));
    const shelves = [...built, ...((await added?.of(["", user.tenant ?? ""])) ?? [])];
    return shelves.flatMap((shelf) => shelf.viewFor(user) ?? []);
  }

  async function passagesAt(hits: Hit<ShelfView>[], user: User): Promise<Passage[]> {
    const ofAdded = hits.filter(({ view }) => view.shelf.tenant !== undefined);
    const addresses = ofAdded.map(({ view, passage }) => view.shelf.addressOf(passage));
    const stored = db ? await readPassages(db, addresses) : [];
    return hits.flatMap((hit) => {
      if (!ofAdded.includes(hit)) return hit.view.shard.content<Passage>(hit.passage);
      // Since it was ranked, the document may have been replaced by one for other roles.
      const found = stored[ofAdded.indexOf(hit)];
      return found && isIn(audienceOf({ name: found.passage.file, roles: found.roles }), user) ? found.passage : [];
    });
  }

  async function search(query: string, context: ToolContext): Promise<Passage[]> {
    const views = await viewsFor(context.user);
    const hits = hybrid ? await hybrid.rank(views, query, PASSAGES, context) : rankByWords(views, query, PASSAGES);
    return passagesAt(hits, context.user);
  }

  const tool = handmade({
    name: "search_knowledge",
    description: "Search your documents. Returns the best passages, each with its file and its place there.",
    inputSchema: takes({ query: { type: "string", description: "Words that the passage may hold, in its language." } }),
    idempotent: true,
    async execute({ query }, context) {
      const passages = await search(query, context);
      return passages.length ? passages : "No passage matches. Try other words.";
    },
  });
  return {
    tools: [tool],
    instructions: INSTRUCTIONS,
    ...(store && added && serveDocuments(store, log, added, hybrid)),
  };
};
