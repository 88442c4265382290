// A session is deleted by one short transaction, after which nothing finds it. That leaves a row in `deleted_sessions`,
// from which any process clears the rest in pieces, also after a crash.
import { existsSync } from "node:fs";
import { removeTree } from "../core/system/remove-tree.ts";
import { FEATURE_TABLES } from "../features/list.ts";
import type { SessionKey } from "../runtime/store/store.ts";
import type { Database, Reader, Transaction } from "./database.ts";
import { recordSessionDeletion } from "./deletion-records.ts";
import { deleteLooseParts } from "./file-parts.ts";
import { emptyLargeFiles, unlinkSomeFiles } from "./file-store.ts";
import { fitting, inPieces } from "./pieces.ts";
import { lockSession } from "./rows.ts";
import { SIDE_MARK } from "./side-session.ts";
import { draftsOf } from "./workspace-rows.ts";

export const SESSIONS_AT_ONCE = 50;
const ROWS_AT_ONCE = 400;

/** A tool may ignore its signal and make the workspace again, and other nodes have copies of one that was in use. */
const RECENT_USE_MS = 15 * 60_000;
const WATCHED_MS = 24 * 60 * 60_000;
const MOST_WATCHED = 1000;

/** Returns the sessions with their side sessions. Pass them to `clearSessions` after the commit. */
export async function deleteSessions(tx: Transaction, given: SessionKey[]): Promise<SessionKey[]> {
  if (!given.length) return [];
  const sessions = new Set(given);
  const sideOf =
    "SELECT s.key FROM sessions m JOIN sessions s ON s.id = m.id || ? AND s.owner = m.owner WHERE m.key = ?";
  for (const session of sessions) {
    // Another deletion may have been first, and has then counted its queued runs off.
    if (!(await lockSession(tx, session))) sessions.delete(session);
    const side = await tx.get<{ key: SessionKey }>(sideOf, SIDE_MARK, session);
    if (side) sessions.add(side.key);
  }
  await tx.search.remove(tx, [...sessions]);
  const now = Date.now();
  for (const session of sessions) {
    const queued = "SELECT count(*) FROM runs INDEXED BY runs_queued WHERE session = ?1 AND request IS NOT NULL";
    tx.run(`UPDATE counters SET queued = queued - (${queued}) WHERE (${queued}) > 0`, session);
    tx.run("UPDATE runs SET idempotency_key = NULL WHERE session = ? AND +idempotency_key IS NOT NULL", session);
    for (const table of ["inbox", "waits"]) tx.run(`DELETE FROM ${table} WHERE session = ?`, session);
    tx.run(
      `INSERT INTO deleted_sessions SELECT key, 0, CASE WHEN holder IS NOT NULL OR updated_at > ? THEN CAST(? AS BIGINT) END
        FROM sessions WHERE key = ?`,
      now - RECENT_USE_MS,
      now + WATCHED_MS,
      session,
    );
    recordSessionDeletion(tx, session);
    tx.run("DELETE FROM sessions WHERE key = ?", session);
  }
  tx.touch("all");
  return [...sessions];
}

/** Deletes one piece of what deleted sessions have left in the tables. Resolves to whether there may be more. */
export async function clearSome(tx: Transaction, given: SessionKey[]): Promise<boolean> {
  const open = "SELECT session FROM deleted_sessions WHERE session = ANY(?) AND +is_cleared = 0 ORDER BY session";
  const sessions = keysOf(await tx.all(`${open} FOR UPDATE`, given));
  if (!sessions.length) return false;
  if (await unlinkSomeFiles(tx, sessions)) return true;

  const some = async <Id>(table: string, column: string): Promise<{ ids: Id[]; isAll: boolean }> => {
    const sql = `SELECT id, coalesce(octet_length(${column}), 0) AS size FROM ${table} WHERE session = ANY(?) LIMIT ?`;
    const rows = await tx.all<{ id: Id; size: number }>(sql, sessions, ROWS_AT_ONCE);
    const ids = fitting(rows).map(({ id }) => id);
    return { ids, isAll: ids.length === rows.length && rows.length < ROWS_AT_ONCE };
  };
  const log = await some<number>("log", "entry");
  if (!(await tx.search.deleteFromLog(tx, log.ids)) || !log.isAll) return true;
  const runs = await some<string>("runs", "request");
  for (const table of ["run_labels", ...FEATURE_TABLES.flatMap(({ ofRuns = [] }) => ofRuns)])
    tx.run(`DELETE FROM ${table} WHERE run = ANY(?)`, runs.ids);
  tx.run("DELETE FROM runs WHERE id = ANY(?)", runs.ids);
  if (!runs.isAll) return true;

  tx.run("DELETE FROM workspace_files WHERE session = ANY(?)", [...sessions, ...sessions.map(draftsOf)]);
  tx.run("DELETE FROM workspace_uploads WHERE session = ANY(?)", sessions);
  tx.run("UPDATE deleted_sessions SET is_cleared = 1 WHERE session = ANY(?)", sessions);
  tx.run("DELETE FROM deleted_sessions WHERE session = ANY(?) AND watched_until IS NULL", sessions);
  return false;
}

const keysOf = (rows: { session: SessionKey }[]): SessionKey[] => rows.map(({ session }) => session);

export const unclearedSessions = async (db: Reader, limit = Number.MAX_SAFE_INTEGER): Promise<SessionKey[]> =>
  keysOf(await db.all("SELECT session FROM deleted_sessions WHERE is_cleared = 0 LIMIT ?", limit));

/** Removes the workspaces and rows of deleted sessions. Resolves to false if `deadline` came first. */
export async function clearSessions(db: Database, sessions: SessionKey[], deadline?: number): Promise<boolean> {
  for (let from = 0; from < sessions.length; from += SESSIONS_AT_ONCE) {
    const some = sessions.slice(from, from + SESSIONS_AT_ONCE);
    // First, so that a crash leaves no folder that no row speaks of. One that cannot be removed must not keep the rows.
    const removals = await Promise.allSettled(some.map((session) => removeTree(db.workspaces.folderOf(session))));
    await emptyLargeFiles(db, "SELECT file FROM session_files WHERE session = ANY(?)", some);
    if (!(await inPieces(db, (tx) => clearSome(tx, some), { deadline }))) return false;
    for (const removal of removals) if (removal.status === "rejected") throw removal.reason;
  }
  return deleteLooseParts(db, deadline);
}

/** Goes on with what others have left or not waited for. Resolves to false if `deadline` came first. */
export async function finishClearing(db: Database, deadline: number): Promise<boolean> {
  for (let some: SessionKey[]; (some = await unclearedSessions(db, SESSIONS_AT_ONCE)).length; )
    if (!(await clearSessions(db, some, deadline))) return false;
  return true;
}

/** Removes the workspaces of lately deleted sessions that this machine has, or has again. */
export async function removeStrayWorkspaces(db: Database): Promise<void> {
  const sql = "SELECT session FROM deleted_sessions WHERE watched_until > ? ORDER BY watched_until DESC LIMIT ?";
  for (const session of keysOf(await db.all(sql, Date.now(), MOST_WATCHED))) {
    const folder = db.workspaces.folderOf(session);
    if (existsSync(folder)) await removeTree(folder);
  }
}

export const forgetClearedSessions = (tx: Transaction): void =>
  tx.run("DELETE FROM deleted_sessions WHERE watched_until <= ? AND +is_cleared = 1", Date.now());
