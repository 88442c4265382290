import type { CredentialStore, SealedCredential } from "../engine/store/credential-stores.ts";
import { recordDeletion } from "../engine/store/tables.ts";
import type { Database, Reader } from "./database.ts";
import { digestOf } from "./deletion-records.ts";

const SELECT = `SELECT owner, name, sealed, updated_at AS "updatedAt", expires_at AS "expiresAt" FROM credentials
  WHERE (expires_at IS NULL OR expires_at > ?)`;

// Every run asks this. With IN or ORDER BY, SQLite would build a table each time.
const OF_OWNERS = `${SELECT} AND owner = ? UNION ALL ${SELECT} AND owner = ? AND owner <> ?`;

const find = (reader: Reader, owner: string, name: string): Promise<SealedCredential | undefined> =>
  reader.get(`${SELECT} AND owner = ? AND name = ?`, Date.now(), owner, name);

export function createCredentialStore(db: Database): CredentialStore {
  return {
    get: (owner, name) => find(db, owner, name),
    async ofOwners(one, other) {
      const rows = await db.all<SealedCredential>(OF_OWNERS, Date.now(), one, Date.now(), other, one);
      return rows.sort((a, b) => (a.name < b.name ? -1 : 1));
    },
    page: ({ owner, name } = { owner: "", name: "" }, limit) =>
      db.all(`${SELECT} AND (owner, name) > (?, ?) ORDER BY owner, name LIMIT ?`, Date.now(), owner, name, limit),
    put: ({ owner, name, sealed, updatedAt, expiresAt, concerns }, replaces) =>
      db.write(true, async (tx) => {
        tx.exclude(`credentials ${owner} ${name}`);
        if (replaces !== undefined && ((await find(tx, owner, name))?.sealed ?? null) !== replaces) return false;
        const sql = `INSERT INTO credentials VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (owner, name)
          DO UPDATE SET sealed = excluded.sealed, updated_at = excluded.updated_at, expires_at = excluded.expires_at`;
        tx.run(sql, owner, name, sealed, updatedAt, expiresAt ?? null, concerns ?? null);
        return true;
      }),
    async delete(owner, name, sealed) {
      const sql =
        "DELETE FROM credentials WHERE owner = ? AND name = ? AND sealed = coalesce(?, sealed) RETURNING expires_at";
      const deleted = await db.write(true, async (tx) => {
        tx.exclude(`credentials ${owner} ${name}`);
        const row = await tx.get<{ expires_at: number | null }>(sql, owner, name, sealed ?? null);
        // One that expires is kept for minutes, and so is not worth a record.
        if (row && row.expires_at === null) recordDeletion(tx, "credential", digestOf(owner, name));
        return row;
      });
      if (deleted) await db.eraseHistory();
      return deleted !== undefined;
    },
  };
}
