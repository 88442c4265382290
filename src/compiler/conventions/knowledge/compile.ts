import { FORMATS, formatByName } from "../../../core/documents/document.ts";
import { type Diagnostic, errorIn, warningIn } from "../../../core/errors/diagnostic.ts";
import { messageOf } from "../../../core/errors/error.ts";
import { chooseEmbedding } from "../../../core/knowledge/embedding-model.ts";
import type { KnowledgeConfig } from "../../../core/knowledge/knowledge-config.ts";
import type { ProjectFile } from "../../project/files.ts";
import { hashFile, sha256 } from "../../project/hash.ts";
import { Cache } from "../cache.ts";
import type { AgentInput, Convention } from "../convention.ts";
import { compileAccess } from "./access.ts";
import { indexShard, type KnowledgeFile } from "./index-shard.ts";

const DOCUMENTS_A_SHARD = 250;
/** Each shard adds a little to every search. */
const MOST_SHARDS = 16;

function identify(file: ProjectFile, cache: Cache): KnowledgeFile | Diagnostic {
  const format = formatByName(file.name);
  if (!format) {
    const message = `This is left out. Convert it to one of ${Object.keys(FORMATS).join(", ")}, or move it.`;
    return warningIn(file.name, "unknown-format", message);
  }
  try {
    const { hash } = hashFile(file.real);
    const isQuick = format === "markdown" || format === "text";
    return { ...file, hash, textFile: isQuick ? undefined : cache.place(format, hash) };
  } catch (error) {
    const message = `This cannot be read: ${messageOf(error)}. Check its permissions.`;
    return errorIn(file.name, "unreadable-file", message);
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

function checkEmbedding({ settings: { toolOptions, providers }, problem }: AgentInput): Diagnostic[] {
  const reference = toolOptions?.search_knowledge?.embedding;
  try {
    // A provider that comes from a variable is known only at start.
    if (reference && !/^[^/]*\$\{/.test(reference)) chooseEmbedding(reference, providers);
    return [];
  } catch (error) {
    return [problem("unknown-model", messageOf(error), "toolOptions", "search_knowledge", "embedding")];
  }
}

export const compile: Convention = async (files, agent) => {
  const cache = new Cache(agent.project, "knowledge");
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
  const { knowledge } = agent.settings;
  const access = compileAccess((typeof knowledge === "object" && knowledge.access) || {}, files, agent.problem);
  diagnostics.push(...access.diagnostics, ...checkEmbedding(agent));
  const takesDocuments = !agent.project.base;
  if (!copies.size && !(takesDocuments && knowledge)) return { name: "knowledge", diagnostics };
  const config: KnowledgeConfig = { shards: [...copies.keys()], access: access.rules, takesDocuments };
  return { name: "knowledge", config, copies, tools: ["search_knowledge"], diagnostics };
};
