// A backup holds what has been deleted or revoked since. Whatever the store that it replaces knows of that holds.

import { recordDeletion } from "../../engine/store/tables.ts";
import { FEATURE_TABLES } from "../../features/list.ts";
import type { SessionKey } from "../../runtime/store/store.ts";
import type { Database, Reader, Transaction } from "../database.ts";
import { digestOf, SESSION_IDENTITY } from "../deletion-records.ts";
import { clearSome, deleteSessions, SESSIONS_AT_ONCE, unclearedSessions } from "../session-deletion.ts";
import { keepClosed } from "../token-store.ts";
import { createUserStore } from "../user-store.ts";

export interface DeletionRecord {
  kind: string;
  id: string;
  at: number;
}

/** How many of each kind were kept from coming back. */
export type Upheld = Record<string, number> & { token: number };

/** What would be lost with the replaced store's rows. Its other records stay in their table. */
export interface Remembered {
  /** A name can come into use again, so these count only against a backup that lacks them. */
  byName: DeletionRecord[];
  hadTokens: boolean;
}

export const REVOKED_TOKENS = `SELECT 'token' AS kind, hash AS id, revoked_at AS at FROM tokens
  WHERE revoked_at IS NOT NULL AND hash <> ''`;

/** Those who may have nothing that `owners` lists. */
const OTHER_OWNERS = [
  ...["gateway_jobs", ...FEATURE_TABLES.flatMap(({ namesUsers = [] }) => namesUsers)].map(
    (table) => `SELECT owner FROM ${table}`,
  ),
  "SELECT name FROM usage WHERE kind = 'user'",
].join(" UNION ");

const recorded = (kind: string): string => `(SELECT id FROM deletions WHERE kind = '${kind}')`;

/** Call it before the store is emptied. */
export async function rememberDeletions(tx: Transaction): Promise<Remembered> {
  for (const { kind, id, at } of await tx.all<DeletionRecord>(REVOKED_TOKENS)) recordDeletion(tx, kind, id, at);
  return {
    byName: await tx.all("DELETE FROM deletions WHERE kind IN ('user', 'credential') RETURNING kind, id, at"),
    hadTokens: !!(await tx.get("SELECT 1 FROM tokens LIMIT 1")),
  };
}

async function unknownToBackup(db: Reader, records: DeletionRecord[]): Promise<DeletionRecord[]> {
  const sql = "SELECT 1 FROM deletions WHERE kind = ? AND id = ? AND at >= ?";
  const unknown: DeletionRecord[] = [];
  for (const record of records) if (!(await db.get(sql, record.kind, record.id, record.at))) unknown.push(record);
  return unknown;
}

const timesOf = (records: DeletionRecord[], wanted: string): Map<string, number> =>
  new Map(records.filter(({ kind }) => kind === wanted).map(({ id, at }) => [id, at]));

async function deleteUsers(db: Database, tx: Transaction, times: Map<string, number>): Promise<number> {
  if (!times.size) return 0;
  const users = createUserStore({
    ...db,
    get: (...query) => tx.get(...query),
    all: (...query) => tx.all(...query),
    write: async (_durable, work) => work(tx),
    writeAside: undefined,
    keepUp: undefined,
    eraseHistory: async () => {},
  });
  const owners = new Set(await users.owners({ limit: Number.MAX_SAFE_INTEGER }));
  for (const { owner } of await tx.all<{ owner: string | null }>(OTHER_OWNERS)) if (owner) owners.add(owner);
  let count = 0;
  for (const owner of owners) {
    const at = times.get(digestOf(owner));
    // Someone who was active later is another store's user of that name.
    if (!at || (await tx.get("SELECT 1 FROM sessions WHERE owner = ? AND updated_at > ?", owner, at))) continue;
    await users.delete(owner, {});
    count++;
  }
  return count;
}

async function deleteCredentials(tx: Transaction, times: Map<string, number>): Promise<number> {
  const rows = await tx.all<{ owner: string; name: string; at: number }>(
    "SELECT owner, name, updated_at AS at FROM credentials",
  );
  const gone = rows.filter(({ owner, name, at }) => at <= (times.get(digestOf(owner, name)) ?? -1));
  for (const { owner, name } of gone) tx.run("DELETE FROM credentials WHERE owner = ? AND name = ?", owner, name);
  return gone.length;
}

/** Call it once the backup's rows are in the tables. */
export async function upholdDeletions(db: Database, tx: Transaction, remembered: Remembered): Promise<Upheld> {
  const count = async (sql: string): Promise<number> => (await tx.all(`${sql} RETURNING 1`)).length;
  const byName = await unknownToBackup(tx, remembered.byName);
  const user = await deleteUsers(db, tx, timesOf(byName, "user"));
  const credential = await deleteCredentials(tx, timesOf(byName, "credential"));
  // Last, since deleting a user has just recorded the present time.
  for (const { kind, id, at } of byName) recordDeletion(tx, kind, id, at);

  const sql = `SELECT key FROM sessions WHERE ${SESSION_IDENTITY} IN ${recorded("session")}`;
  const sessions = (await tx.all<{ key: SessionKey }>(sql)).map(({ key }) => key);
  await deleteSessions(tx, sessions);
  for (let some: SessionKey[]; (some = await unclearedSessions(tx, SESSIONS_AT_ONCE)).length; )
    await clearSome(tx, some);
  tx.run("DELETE FROM file_parts WHERE file IN (SELECT file FROM loose_files)");
  tx.run("DELETE FROM loose_files");
  if (remembered.hadTokens && !(await tx.get("SELECT 1 FROM tokens LIMIT 1"))) keepClosed(tx);
  const ofFeatures: Record<string, number> = {};
  for (const [kind, columns] of FEATURE_TABLES.flatMap(({ deletedIn = {} }) => Object.entries(deletedIn)))
    for (const column of columns) {
      const deleted = await count(`DELETE FROM ${column.split(".")[0]} WHERE ${column} IN ${recorded(kind)}`);
      ofFeatures[kind] ??= deleted;
    }
  for (const { restored } of FEATURE_TABLES) restored?.(tx);
  return {
    token: await count(`UPDATE tokens SET revoked_at = (SELECT at FROM deletions WHERE kind = 'token' AND id = hash)
      WHERE revoked_at IS NULL AND hash IN ${recorded("token")}`),
    user,
    session: sessions.length,
    ...ofFeatures,
    credential,
  };
}
