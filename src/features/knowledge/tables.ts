// A document lives in the one shard that its row names. A shard never changes, so it may also hold documents that have
// been replaced or deleted since, until it is written again. An empty `tenant` stands for none.
import { erasureOf, erasureWhere, type FeatureTables } from "../../engine/store/tables.ts";

const TABLES = `
  CREATE TABLE knowledge_documents (
    key TEXT PRIMARY KEY,
    tenant TEXT NOT NULL,
    id TEXT NOT NULL,
    details TEXT NOT NULL,
    label TEXT NOT NULL,
    shard TEXT NOT NULL,
    passages INTEGER NOT NULL,
    updated_at INTEGER NOT NULL,
    UNIQUE (tenant, id)
  );
  CREATE INDEX knowledge_documents_by_shard ON knowledge_documents (shard, id);
  CREATE TABLE knowledge_texts (document TEXT PRIMARY KEY, text TEXT NOT NULL);
  CREATE TABLE knowledge_passages (
    document TEXT NOT NULL,
    position INTEGER NOT NULL,
    passage TEXT NOT NULL,
    model TEXT,
    vector BLOB,
    PRIMARY KEY (document, position)
  );
  CREATE TABLE knowledge_shards (
    id TEXT PRIMARY KEY,
    tenant TEXT NOT NULL,
    passages INTEGER NOT NULL,
    removed INTEGER NOT NULL
  );
  CREATE INDEX knowledge_shards_by_tenant ON knowledge_shards (tenant);
  CREATE INDEX knowledge_shards_stale ON knowledge_shards (tenant) WHERE removed > 0;
  CREATE TABLE knowledge_indexes (shard TEXT PRIMARY KEY, data BLOB NOT NULL);`;

/** How many of a shard's passages are those of documents that are gone. */
export const COUNT_REMOVED = `UPDATE knowledge_shards SET removed = passages -
  (SELECT coalesce(sum(passages), 0) FROM knowledge_documents WHERE shard = knowledge_shards.id)`;

export const tables: FeatureTables = {
  migrations: {
    3: {
      shared: TABLES,
      sqlite: erasureOf("knowledge_texts") + erasureWhere("knowledge_shards", "WHEN old.removed > 0"),
      // Compressing an index takes longer than sending it.
      postgres: "ALTER TABLE knowledge_indexes ALTER data SET STORAGE EXTERNAL;",
    },
  },
  deletedIn: { document: ["knowledge_documents.key", "knowledge_texts.document", "knowledge_passages.document"] },
  restored: (tx) => tx.run(COUNT_REMOVED),
};
