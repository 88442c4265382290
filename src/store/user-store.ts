// Deleting a user reaches into every table. The test of it fails for a table that it does not account for.

import { ownerFrom, partsOfOwner } from "../runtime/access/rules.ts";
import type { SessionKey, UserStore } from "../runtime/store/store.ts";
import type { Database, Reader, Transaction } from "./database.ts";
import { digestOf, recordDeletion } from "./deletion-records.ts";
import { deleteFilesOf } from "./file-store.ts";
import { deleteGatewayRowsOf } from "./gateway-store.ts";
import { deleteSessions } from "./session-store.ts";
import { deleteTokens } from "./token-store.ts";
import { anonymiseUsage } from "./usage-store.ts";

/** The tables by which users are listed. */
const OWNED = ["sessions", "file_totals", "notes", "credentials", "timers"];

/** The rows that simply go. `?1` is the owner. */
const ROWS = [
  "firings WHERE timer IN (SELECT id FROM timers WHERE owner = ?1)",
  "timers WHERE owner = ?1",
  "notes WHERE owner = ?1",
  "credentials WHERE owner = ?1",
  "credentials WHERE expires_at IS NOT NULL AND concerns = ?1",
  "sign_ins WHERE owner = ?1",
  "tickets WHERE owner = ?1",
  "allowances WHERE name = ?1",
  "guest_addresses WHERE owner = ?1",
];
// A shard follows the owner after a space, which sorts just before "!".
const SPENDING = "spending WHERE owner >= ?1 AND owner < ?1 || '!'";

async function sessionsOf(db: Reader, owner: string, limit: number): Promise<SessionKey[]> {
  const sql = "SELECT key FROM sessions WHERE owner = ? AND updated_at > 0 LIMIT ?";
  return (await db.all<{ key: SessionKey }>(sql, owner, limit)).map(({ key }) => key);
}

async function deleteUser(tx: Transaction, owner: string, keepsSpending?: boolean): Promise<SessionKey[] | undefined> {
  const { source, tenant, id } = partsOfOwner(owner);
  tx.exclude("timers");
  const sessions = await sessionsOf(tx, owner, Number.MAX_SAFE_INTEGER);
  await deleteSessions(tx, sessions);
  recordDeletion(tx, "user", digestOf(owner));
  const found = [
    sessions.length > 0,
    await deleteFilesOf(tx, owner),
    await deleteGatewayRowsOf(tx, owner),
    await anonymiseUsage(tx, owner),
    source === "token" && (await deleteTokens(tx, id, tenant)),
  ];
  for (const rows of keepsSpending ? ROWS : [...ROWS, SPENDING])
    found.push((await tx.all(`DELETE FROM ${rows} RETURNING 1`, owner)).length > 0);
  return found.includes(true) ? sessions : undefined;
}

export const createUserStore = (db: Database): UserStore => ({
  async owners({ ending = "", after = "", limit }) {
    // What the agent itself keeps in the vault has an owner with no slash.
    const page = `WHERE owner > ?1 AND owner LIKE '%/%' AND substr(owner, length(owner) - length(?2) + 1) = ?2
      ORDER BY owner LIMIT ?3`;
    const owners = new Set<string>();
    for (const table of OWNED) {
      const sql = `SELECT DISTINCT owner FROM ${table} ${page}`;
      for (const { owner } of await db.all<{ owner: string }>(sql, after, ending, limit)) owners.add(owner);
    }
    const tokens = await db.all<{ id: string; tenant: string }>(
      "SELECT name AS id, coalesce(tenant, '') AS tenant FROM tokens WHERE name <> ''",
    );
    for (const token of tokens) owners.add(ownerFrom({ source: "token", ...token }));
    return [...owners]
      .filter((owner) => owner > after && owner.endsWith(ending))
      .sort()
      .slice(0, limit);
  },
  someSessions: (owner, limit) => sessionsOf(db, owner, limit),
  async delete(owner, { keepsSpending }) {
    const sessions = await db.write(true, (tx) => deleteUser(tx, owner, keepsSpending));
    await db.eraseHistory();
    return sessions;
  },
});
