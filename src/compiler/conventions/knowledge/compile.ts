import type { Settings } from "../../../core/config/settings.ts";
import { FORMATS, formatByName } from "../../../core/documents/document.ts";
import { messageOf } from "../../../core/errors/error.ts";
import { chooseEmbedding } from "../../../core/knowledge/embedding-model.ts";
import type { KnowledgeConfig } from "../../../core/knowledge/knowledge-config.ts";
import type { ProjectFile } from "../../project/files.ts";
import { hashFile, sha256 } from "../../project/hash.ts";
import { settingsFileOf } from "../../project/project.ts";
import { Cache } from "../cache.ts";
import type { Convention, FeatureDiagnostic } from "../convention.ts";
import { compileAccess } from "./access.ts";
import { indexShard, type KnowledgeFile, warning } from "./index-shard.ts";

const DOCUMENTS_A_SHARD = 250;
/** Each shard adds a little to every search. */
const MOST_SHARDS = 16;

function identify(file: ProjectFile, cache: Cache): KnowledgeFile | FeatureDiagnostic {
  const format = formatByName(file.name);
  if (!format) {
    const message = `This is left out. Convert it to one of ${Object.keys(FORMATS).join(", ")}, or move it.`;
    return warning(file.name, "unknown-format", message);
  }
  try {
    const { hash } = hashFile(file.real);
    const isQuick = format === "markdown" || format === "text";
    return { ...file, hash, textFile: isQuick ? undefined : cache.place(format, hash) };
  } catch (error) {
    const message = `This cannot be read: ${messageOf(error)}. Check its permissions.`;
    return { ...warning(file.name, "unreadable-file", message), severity: "error" };
  }
}

/** By name, so that adding or editing a document leaves the others where they are. */
function intoShards(documents: KnowledgeFile[]): KnowledgeFile[][] {
  let count = 1;
  while (count < MOST_SHARDS && count * DOCUMENTS_A_SHARD < documents.length) count *= 2;
  const shards = Array.from({ length: count }, (): KnowledgeFile[] => []);
  for (const document of documents)
    shards[Number.parseInt(sha256(document.name).slice(0, 4), 16) % count]?.push(document);
  return shards;
}

function checkEmbedding({ toolOptions, providers }: Settings, file: string): FeatureDiagnostic[] {
  const reference = toolOptions?.search_knowledge?.embedding;
  try {
    // A provider that comes from a variable is known only at start.
    if (reference && !/^[^/]*\$\{/.test(reference)) chooseEmbedding(reference, providers);
    return [];
  } catch (error) {
    const key = ["toolOptions", "search_knowledge", "embedding"];
    return [{ severity: "error", code: "unknown-model", message: messageOf(error), file, line: 1, key }];
  }
}

export const compile: Convention = async (files, settings, root, agent) => {
  const cache = new Cache(root, agent.base, "knowledge");
  const identified = files.map((file) => identify(file, cache));
  let diagnostics = identified.filter((each) => "code" in each);
  const copies = new Map<string, string>();
  for (const [number, documents] of intoShards(identified.filter((each) => "hash" in each)).entries()) {
    const shard = await indexShard(documents, cache);
    diagnostics = diagnostics.concat(shard.diagnostics);
    if (shard.passages) copies.set(`knowledge/${number}.index`, shard.file);
  }
  cache.prune();
  diagnostics.sort((a, b) => (a.file < b.file ? -1 : 1));
  const { knowledge } = settings;
  const file = settingsFileOf(agent);
  const access = compileAccess((typeof knowledge === "object" && knowledge.access) || {}, files, file);
  diagnostics.push(...access.diagnostics, ...checkEmbedding(settings, file));
  const takesDocuments = !agent.base;
  if (!copies.size && !(takesDocuments && knowledge)) return { name: "knowledge", diagnostics };
  const config: KnowledgeConfig = { shards: [...copies.keys()], access: access.rules, takesDocuments };
  return { name: "knowledge", config, copies, tools: ["search_knowledge"], diagnostics };
};
