import { isDeepStrictEqual } from "node:util";
import type { DocumentInfo } from "../../core/api/knowledge.ts";
import { newId } from "../../core/system/ids.ts";
import { fold } from "../../core/text/words.ts";
import { type Reader, recordDeletion, type Sql, type Writer } from "../../engine/store/tables.ts";
import { insertPassages, passageRows, type StoredPassage } from "./passage-store.ts";
import { insertShard, lockShards, type NewShard } from "./shard-store.ts";

export type Details = Pick<DocumentInfo, "title" | "roles" | "fileName">;

export interface IndexedDocument {
  id: string;
  details: Details;
  text: string;
  passages: StoredPassage[];
  shard: NewShard;
  /** Its roles are those of the document that it replaces, as they were when it was indexed. */
  keepsRoles: boolean;
}

interface Row {
  key: string;
  id: string;
  details: string;
  shard: string;
  passages: number;
  updated_at: number;
}

const BY_ID = "FROM knowledge_documents WHERE tenant = ? AND id = ?";

const infoOf = ({ id, details, passages, updated_at }: Omit<Row, "key" | "shard">): DocumentInfo => ({
  id,
  ...(JSON.parse(details) as Details),
  passages,
  updatedAt: new Date(updated_at).toISOString(),
});

/** Resolves to the document's key, if there was one. */
async function remove(tx: Writer, tenant: string, id: string): Promise<string | undefined> {
  // New documents, which touch no shard but their own, do not wait for each other.
  if (!(await tx.get(`SELECT 1 ${BY_ID}`, tenant, id))) return undefined;
  lockShards(tx, tenant);
  const row = await tx.get<Row>(`DELETE ${BY_ID} RETURNING *`, tenant, id);
  if (!row) return undefined;
  tx.run("DELETE FROM knowledge_texts WHERE document = ?", row.key);
  tx.run("DELETE FROM knowledge_passages WHERE document = ?", row.key);
  tx.run("UPDATE knowledge_shards SET removed = removed + ? WHERE id = ?", row.passages, row.shard);
  return row.key;
}

export async function rolesOf(db: Reader, tenant: string, id: string): Promise<string[] | undefined> {
  const row = await db.get<Pick<Row, "details">>(`SELECT details ${BY_ID}`, tenant, id);
  return row && (JSON.parse(row.details) as Details).roles;
}

/** Durable. Stores nothing, and gives undefined, if the roles that the document keeps have changed meanwhile. */
export async function storeDocument(
  db: Sql,
  tenant: string,
  document: IndexedDocument,
): Promise<DocumentInfo | undefined> {
  const { id, passages } = document;
  const text = JSON.stringify(document.text);
  const rows = await passageRows(passages);
  const details = JSON.stringify(document.details);
  const label = fold(`${id}\n${document.details.title ?? ""}`);
  return db.write(true, async (tx) => {
    tx.exclude(`document ${JSON.stringify([tenant, id])}`);
    if (document.keepsRoles && !isDeepStrictEqual(await rolesOf(tx, tenant, id), document.details.roles))
      return undefined;
    // The key outlasts a replacement, so that a later deletion also holds for the versions in older backups.
    const key = (await remove(tx, tenant, id)) ?? newId("document");
    const [shard, now] = [insertShard(tx, tenant, document.shard), Date.now()];
    const sql = "INSERT INTO knowledge_documents VALUES (?, ?, ?, ?, ?, ?, ?, ?)";
    tx.run(sql, key, tenant, id, details, label, shard, passages.length, now);
    tx.run("INSERT INTO knowledge_texts VALUES (?, ?)", key, text);
    insertPassages(tx, key, rows);
    return infoOf({ id, details, passages: passages.length, updated_at: now });
  });
}

/** Durable. Resolves to whether there was such a document. */
export const deleteDocument = (db: Sql, tenant: string, id: string): Promise<boolean> =>
  db.write(true, async (tx) => {
    const key = await remove(tx, tenant, id);
    if (key) recordDeletion(tx, "document", key);
    return key !== undefined;
  });

export async function getDocument(
  db: Reader,
  tenant: string,
  id: string,
): Promise<(DocumentInfo & { text: string }) | undefined> {
  const sql = `SELECT *, (SELECT text FROM knowledge_texts WHERE document = key) AS text ${BY_ID}`;
  const row = await db.get<Row & { text: string }>(sql, tenant, id);
  return row && { ...infoOf(row), text: JSON.parse(row.text) };
}

export async function listDocuments(
  db: Reader,
  tenant: string,
  { search, after, limit }: { search: string; after: string; limit: number },
): Promise<DocumentInfo[]> {
  const sql = `SELECT * FROM knowledge_documents WHERE tenant = ?1 AND id > ?2
    AND (?3 = '' OR replace(label, ?3, '') <> label) ORDER BY id LIMIT ?4`;
  return (await db.all<Row>(sql, tenant, after, fold(search), limit)).map(infoOf);
}
