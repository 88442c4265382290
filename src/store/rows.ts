// Queries that several parts of the store share.

import type { RunStatus } from "../core/api/run.ts";
import type { InboxEntry, Logged } from "../runtime/log/entries.ts";
import type { InboxItem, RunRecord, SessionKey } from "../runtime/store/store.ts";
import type { Reader, Transaction } from "./database.ts";
import { withoutSideMark } from "./side-session.ts";
import { parseEntry } from "./stored-entry.ts";

export interface RunRow {
  id: string;
  session: SessionKey;
  session_id: string;
  caller: string;
  status: RunStatus;
  start_at: number;
  first_position: number | null;
  last_position: number | null;
  open_run: string | null;
  wake_at: number | null;
}

const RUN_ROWS = `SELECT r.id, r.session, s.id AS session_id, r.caller, r.status, r.start_at, r.first_position,
  r.last_position, s.open_run, s.wake_at FROM runs r JOIN sessions s ON s.key = r.session`;
const RUN_BY_ID = `${RUN_ROWS} WHERE r.id = ?`;
export const RUN_BY_KEY = `${RUN_ROWS} WHERE r.owner = ? AND r.idempotency_key = ?`;

/** For going through many runs `r`. To reach the column itself, SQLite would read all of each queued message. */
export const START_AT = `CASE WHEN r.request IS NULL THEN r.start_at
  ELSE (SELECT start_at FROM runs INDEXED BY runs_queued_starts WHERE id = r.id AND request IS NOT NULL) END`;

export const CURRENT_RUN = `${RUN_ROWS} WHERE r.id = (SELECT coalesce(open_run,
  (SELECT id FROM runs r WHERE session = sessions.key AND (is_immediate = 1 OR ${START_AT} <= ?) ORDER BY rowid DESC LIMIT 1))
   FROM sessions WHERE id = ? AND owner = ?)`;

export const runRow = (db: Reader, id: string): Promise<RunRow | undefined> => db.get<RunRow>(RUN_BY_ID, id);

export const lockSession = (tx: Transaction, session: SessionKey): Promise<unknown> =>
  tx.get("SELECT 1 FROM sessions WHERE key = ? FOR UPDATE", session);

export async function setTitle(tx: Transaction, session: SessionKey, title: string): Promise<void> {
  if (!(await lockSession(tx, session))) return;
  await tx.search.retitle(tx, session, title);
  tx.run("UPDATE sessions SET title = ?, is_title_indexed = 1 WHERE key = ?", title, session);
}

/** Locks the session that a row of the table belongs to. */
export const lockSessionOf = (tx: Pick<Transaction, "run">, table: "runs" | "waits", id: string): void =>
  tx.run(`SELECT 1 FROM sessions WHERE key = (SELECT session FROM ${table} WHERE id = ?) FOR UPDATE`, id);

export const toRunRecord = (row: RunRow): RunRecord => ({
  id: row.id,
  session: row.session,
  sessionId: withoutSideMark(row.session_id),
  caller: JSON.parse(row.caller),
  status: row.status,
  startAt: row.start_at,
});

export function appendToLog(tx: Transaction, session: SessionKey, { position, at, entry }: Logged): void {
  const sql = "INSERT INTO log (session, position, at, type, entry) VALUES (?, ?, ?, ?, ?)";
  tx.run(sql, session, position, at, entry.type, JSON.stringify(entry));
  tx.search.add(tx, session, { position, at, entry });
  tx.touch(session);
}

export const toInboxItem = (row: { id: number; session: SessionKey; entry: string }): InboxItem => ({
  id: row.id,
  session: row.session,
  entry: parseEntry(row.entry) as InboxEntry,
});

export async function readInbox(db: Reader, session: SessionKey): Promise<InboxItem[]> {
  // With ORDER BY, SQLite plans this again for every commit.
  const rows = await db.all<never>("SELECT id, session, entry FROM inbox WHERE session = ?", session);
  return rows.map(toInboxItem).sort((a, b) => a.id - b.id);
}

/** Leaves an entry for the session's holder, or for whoever claims it next. */
export function postToInbox(tx: Transaction, run: RunRow, entry: InboxEntry): void {
  tx.run("INSERT INTO inbox (session, entry) VALUES (?, ?)", run.session, JSON.stringify(entry));
  tx.touch(run.session);
  // A message alone does not end a wait for approval.
  if (entry.type === "steered") return;
  tx.run("UPDATE runs SET status = 'running' WHERE id = ?", run.id);
  // It goes to the front, and a cancellation does not wait for a place among the background runs.
  const sql = "UPDATE sessions SET wake_at = 0, is_background = is_background * ? WHERE key = ? AND holder IS NULL";
  tx.run(sql, Number(entry.type !== "cancelled"), run.session);
}

/** Sets when a session with no open run next has work, and returns that time. */
export async function scheduleQueue(tx: Transaction, session: SessionKey): Promise<number | undefined> {
  const next = await tx.get<{ start_at: number | null; is_background: number | null }>(
    "SELECT min(start_at) AS start_at, min(is_background) AS is_background FROM runs INDEXED BY runs_queued WHERE session = ? AND request IS NOT NULL",
    session,
  );
  const startAt = next?.start_at ?? null;
  tx.run(
    "UPDATE sessions SET wake_at = ?1, is_background = ?2 WHERE key = ?3 AND open_run IS NULL AND coalesce(wake_at, ?1) IS NOT NULL",
    startAt,
    next?.is_background ?? 0,
    session,
  );
  if (startAt === null) return undefined;
  tx.run(
    `UPDATE sessions SET (deployment, abilities) = (SELECT deployment, abilities FROM runs INDEXED BY runs_queued
      WHERE session = ?1 AND request IS NOT NULL ORDER BY start_at, rowid LIMIT 1) WHERE key = ?1 AND open_run IS NULL`,
    session,
  );
  return startAt;
}
