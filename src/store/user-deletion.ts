// Deleting a user reaches into every table. The test of it fails for a table that it does not account for.
// While it goes on in pieces, a row in `deleted_users` lets any process finish it.

import { recordDeletion } from "../engine/store/tables.ts";
import type { UserDeletion } from "../engine/store/user-store.ts";
import { FEATURE_TABLES } from "../features/list.ts";
import { partsOfOwner } from "../runtime/access/rules.ts";
import type { SessionKey } from "../runtime/store/store.ts";
import type { Database, Transaction } from "./database.ts";
import { digestOf } from "./deletion-records.ts";
import { abandonUploads } from "./file-parts.ts";
import { deleteSomeFilesOf, emptyLargeFiles } from "./file-store.ts";
import { deleteJobsOf } from "./job-store.ts";
import { inPieces } from "./pieces.ts";
import { clearSessions, deleteSessions, finishClearing, SESSIONS_AT_ONCE } from "./session-deletion.ts";
import { deleteTokens } from "./token-store.ts";
import { anonymiseUsage, createUsageStore } from "./usage-store.ts";

/** The rows that simply go. `?1` is the owner. */
const ROWS = [
  "credentials WHERE owner = ?1",
  "credentials WHERE expires_at IS NOT NULL AND concerns = ?1",
  ...FEATURE_TABLES.flatMap(({ ofUser = [] }) => ofUser),
];
// A shard follows the owner after a space, which sorts just before "!".
const SPENDING = "spending WHERE owner >= ?1 AND owner < ?1 || '!'";

const SESSIONS = "SELECT key FROM sessions WHERE owner = ? AND updated_at > 0 LIMIT ?";

/** All but sessions and files, of which there can be any amount. Resolves to whether there was anything. */
async function deleteRows(tx: Transaction, owner: string, keepsSpending: boolean): Promise<boolean> {
  const { source, tenant, id } = partsOfOwner(owner);
  for (const { lock } of FEATURE_TABLES) if (lock) tx.exclude(lock);
  const found = [
    await deleteJobsOf(tx, owner),
    await anonymiseUsage(tx, owner),
    source === "token" && (await deleteTokens(tx, id, tenant)),
  ];
  for (const rows of keepsSpending ? ROWS : [...ROWS, SPENDING])
    found.push((await tx.all(`DELETE FROM ${rows} RETURNING 1`, owner)).length > 0);
  abandonUploads(tx, "owner", owner);
  recordDeletion(tx, "user", digestOf(owner));
  return found.includes(true);
}

/** Deletes what is left of the user. Resolves to their sessions, which are still to be cleared. */
async function finish(
  db: Database,
  owner: string,
  onSessionDeleted?: UserDeletion["onSessionDeleted"],
  deadline?: number,
): Promise<SessionKey[]> {
  const deleted = new Set<SessionKey>();
  let latest: SessionKey[] = [];
  // Without the row another process has finished, and whatever is stored now is a new user's.
  const requestIn = (tx: Transaction): Promise<{ keeps_spending: number } | undefined> =>
    tx.get("SELECT keeps_spending FROM deleted_users WHERE owner = ? FOR UPDATE", owner);
  async function deleteSomeSessions(tx: Transaction): Promise<boolean> {
    const some = (await requestIn(tx)) ? await tx.all<{ key: SessionKey }>(SESSIONS, owner, SESSIONS_AT_ONCE) : [];
    latest = await deleteSessions(
      tx,
      some.map(({ key }) => key),
    );
    return some.length > 0;
  }
  async function deleteSomeOfTheRest(tx: Transaction): Promise<boolean> {
    // Sessions and rows again, for what has been stored meanwhile.
    if (await deleteSomeSessions(tx)) return true;
    const request = await requestIn(tx);
    if (!request) return false;
    if (await deleteSomeFilesOf(tx, owner)) return true;
    await deleteRows(tx, owner, !!request.keeps_spending);
    tx.run("DELETE FROM deleted_users WHERE owner = ?", owner);
    return false;
  }
  const afterCommit = (): void => {
    for (const session of latest) {
      deleted.add(session);
      onSessionDeleted?.(session);
    }
  };
  if (await inPieces(db, deleteSomeSessions, { deadline, afterCommit })) {
    await emptyLargeFiles(db, "SELECT id FROM files WHERE owner = ?", owner);
    await inPieces(db, deleteSomeOfTheRest, { afterCommit });
  }
  return [...deleted];
}

export async function deleteUser(db: Database, owner: string, options: UserDeletion): Promise<boolean> {
  const { keepsSpending = false, onSessionDeleted } = options;
  // Or the next transaction would have to sum every run that has ended since.
  await createUsageStore(db).catchUp();
  const hadAny = await db.write(true, async (tx) => {
    const found = [
      await deleteRows(tx, owner, keepsSpending),
      await tx.get(SESSIONS, owner, 1),
      await tx.get("SELECT 1 FROM files WHERE owner = ? LIMIT 1", owner),
    ].some(Boolean);
    if (found) tx.run("INSERT INTO deleted_users VALUES (?, ?) ON CONFLICT DO NOTHING", owner, Number(keepsSpending));
    return found;
  });
  if (!hadAny) return false;
  await clearSessions(db, await finish(db, owner, onSessionDeleted));
  // Housekeeping may have deleted some of the sessions meanwhile, and not yet their rows.
  await finishClearing(db, Infinity);
  await db.eraseHistory();
  return true;
}

/** Goes on with deletions that have broken off. Their sessions are left to `finishClearing`. */
export async function finishDeletingUsers(db: Database, deadline: number): Promise<void> {
  for (const { owner } of await db.all<{ owner: string }>("SELECT owner FROM deleted_users"))
    await finish(db, owner, undefined, deadline);
}
