import { Shard } from "../../core/knowledge/shard.ts";
import { newId } from "../../core/system/ids.ts";
import type { Reader, Sql, Writer } from "../../engine/store/tables.ts";
import { COUNT_REMOVED } from "./tables.ts";

export interface ShardRow {
  id: string;
  tenant: string;
  passages: number;
  /** How many of those belong to documents that are gone. */
  removed: number;
}

export interface ListedShard extends ShardRow {
  data: Uint8Array | null;
}

/** In passages. */
export const SMALL = 1024;

export interface NewShard {
  data: Uint8Array;
  passages: number;
}

/** For whatever changes which of a tenant's existing shards a document lives in. */
export const lockShards = (tx: Writer, tenant: string): void => tx.exclude(`knowledge ${tenant}`);

export const listShards = (db: Reader, tenants: string[]): Promise<ShardRow[]> =>
  db.all("SELECT * FROM knowledge_shards WHERE tenant = ANY(?) ORDER BY id", tenants);

export async function tenantsWithRemovals(db: Reader): Promise<string[]> {
  const rows = await db.all<ShardRow>("SELECT DISTINCT tenant FROM knowledge_shards WHERE removed > 0");
  return rows.map(({ tenant }) => tenant);
}

/**
 * As `listShards`, with the bytes of the small ones that are not `known`. While documents are being added, those are
 * merged away too soon to be read by a second query.
 */
export function listWithSmall(db: Reader, tenants: string[], known: string[]): Promise<ListedShard[]> {
  const sql = `SELECT *, CASE WHEN passages <= ${SMALL} AND NOT (id = ANY(?2))
    THEN (SELECT data FROM knowledge_indexes WHERE shard = id) END AS data
    FROM knowledge_shards WHERE tenant = ANY(?1) ORDER BY id`;
  return db.all(sql, tenants, known);
}

/** By id. One that is gone is left out. */
export async function readShards(db: Reader, ids: string[]): Promise<Map<string, Shard>> {
  const sql = "SELECT * FROM knowledge_indexes WHERE shard = ANY(?)";
  const rows = await db.all<{ shard: string; data: Uint8Array }>(sql, ids);
  return new Map(rows.map(({ shard, data }) => [shard, new Shard(data)]));
}

/** The ids of the documents that live in each shard, at one instant. A shard that is gone is left out. */
export async function liveDocuments(db: Reader, shards: string[]): Promise<Map<string, Set<string>>> {
  const sql = `SELECT s.id AS shard, d.id FROM knowledge_shards s LEFT JOIN knowledge_documents d ON d.shard = s.id
    WHERE s.id = ANY(?)`;
  const live = new Map<string, Set<string>>();
  for (const { shard, id } of await db.all<{ shard: string; id: string | null }>(sql, shards)) {
    if (!live.has(shard)) live.set(shard, new Set());
    if (id !== null) live.get(shard)?.add(id);
  }
  return live;
}

/** Returns its id. */
export function insertShard(tx: Writer, tenant: string, { data, passages }: NewShard): string {
  const id = newId("shard");
  tx.run("INSERT INTO knowledge_shards VALUES (?, ?, ?, 0)", id, tenant, passages);
  tx.run("INSERT INTO knowledge_indexes VALUES (?, ?)", id, data);
  return id;
}

/** Changes nothing if another process has replaced one of them first. */
export function replaceShards(db: Sql, tenant: string, ids: string[], merged: NewShard): Promise<void> {
  return db.write(false, async (tx) => {
    lockShards(tx, tenant);
    if ((await tx.all("SELECT 1 FROM knowledge_shards WHERE id = ANY(?)", ids)).length < ids.length) return;
    if (merged.passages) {
      const id = insertShard(tx, tenant, merged);
      tx.run("UPDATE knowledge_documents SET shard = ? WHERE shard = ANY(?)", id, ids);
      // A document may have gone while the shard was being made.
      tx.run(`${COUNT_REMOVED} WHERE id = ?`, id);
    }
    tx.run("DELETE FROM knowledge_shards WHERE id = ANY(?)", ids);
    tx.run("DELETE FROM knowledge_indexes WHERE shard = ANY(?)", ids);
  });
}
