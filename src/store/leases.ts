import { AgentfoldError } from "../core/errors.ts";
import { innermost, type Logged, toPending } from "../runtime/log-entry.ts";
import {
  type Claim,
  type Commit,
  type Committed,
  type Lease,
  type SessionKey,
  SUSPECT_CRASHES,
  startEntry,
  tokensOf,
} from "../runtime/store.ts";
import type { Database } from "./database.ts";
import type { Holders } from "./holders.ts";
import { appendToLog, type RunRow, readInbox, runRow, scheduleQueue, today, toRunRecord } from "./rows.ts";
import { nextPosition } from "./submit.ts";

interface DueSession {
  key: SessionKey;
  open_run: string | null;
  epoch: number;
  crashes: number;
  is_background: number;
}

const RETRY_AFTER_FAILURE_MS = 1000;

export function dueSessions(db: Database, { kind, limit, only }: Claim): DueSession[] {
  const ofKind =
    kind === "suspect"
      ? `crashes > 0 AND crashes = ${SUSPECT_CRASHES}`
      : `is_background = ${Number(kind === "background")} AND crashes <> ${SUSPECT_CRASHES}`;
  const among = only ? "key IN (SELECT value FROM json_each(?3))" : "?3 IS NULL";
  return db.all(
    `SELECT key, open_run, epoch, crashes, is_background FROM sessions
      WHERE ${ofKind} AND wake_at <= ?1 AND ${among} ORDER BY wake_at LIMIT ?2`,
    Date.now(),
    limit,
    only ? JSON.stringify(only) : null,
  );
}

function startQueuedRun(db: Database, session: SessionKey): { id: string; started: Logged } {
  const { id, request } = db.get<{ id: string; request: string }>(
    "SELECT id, request FROM runs INDEXED BY runs_queued WHERE session = ? AND request IS NOT NULL ORDER BY start_at, rowid LIMIT 1",
    session,
  ) as { id: string; request: string };
  const started = { position: nextPosition(db, session), at: Date.now(), entry: startEntry(id, JSON.parse(request)) };
  appendToLog(db, session, started);
  db.run("UPDATE runs SET request = NULL, first_position = ? WHERE id = ?", started.position, id);
  db.run("UPDATE counters SET queued = queued - 1");
  return { id, started };
}

export function claim(db: Database, holders: Holders, wanted: Claim): Lease[] {
  return dueSessions(db, wanted).map(({ key: session, open_run, epoch, crashes, is_background }) => {
    const { id, started } = open_run ? { id: open_run, started: undefined } : startQueuedRun(db, session);
    db.run("UPDATE runs SET status = 'running' WHERE id = ?", id);
    const sql = "UPDATE sessions SET holder = ?, epoch = epoch + 1, open_run = ?, wake_at = NULL WHERE key = ?";
    db.run(sql, holders.enlist(), id, session);
    const run = toRunRecord(runRow(db, id) as RunRow);
    return {
      session,
      epoch: epoch + 1,
      run,
      started,
      inbox: readInbox(db, session),
      isBackground: !!is_background,
      crashes,
    };
  });
}

/** Keeps the tables that are derived from the log in step with it. */
function project(db: Database, { session, run }: Lease, { at, entry: whole }: Logged): void {
  const entry = innermost(whole);
  if ("usage" in entry && tokensOf(entry.usage)) {
    db.run(
      `INSERT INTO spending VALUES (?1, ?2, ?3, ?4), (?1, '', ?3, ?4)
        ON CONFLICT DO UPDATE SET tokens = tokens + ?3, cost = cost + ?4`,
      today(),
      run.caller.owner,
      tokensOf(entry.usage),
      entry.cost ?? 0,
    );
  } else if (entry.type === "approval.requested") {
    const { id, kind = "approval", deciders, expiresAt } = entry;
    const sql = "INSERT INTO waits VALUES (?, ?, ?, ?, 1, ?, ?, ?, ?)";
    db.run(sql, id, kind, session, run.id, JSON.stringify(deciders), at, expiresAt, JSON.stringify(toPending(entry)));
  }
}

/** Returns when the session next has work. */
function close(db: Database, { session, run }: Lease, closing: Logged): number | undefined {
  const { position, at, entry } = closing;
  appendToLog(db, session, closing);
  if (entry.type !== "run.ended") {
    db.run("UPDATE runs SET status = 'waiting' WHERE id = ?", run.id);
    const expiry = "SELECT min(expires_at) FROM waits WHERE session = ?1 AND is_pending = 1";
    db.run(`UPDATE sessions SET holder = NULL, wake_at = (${expiry}) WHERE key = ?1`, session);
    return undefined;
  }
  db.run("UPDATE runs SET status = ?, last_position = ? WHERE id = ?", entry.status, position, run.id);
  db.run("UPDATE waits SET is_pending = 0 WHERE session = ? AND is_pending = 1", session);
  db.run("UPDATE sessions SET holder = NULL, open_run = NULL WHERE key = ?", session);
  // Two indexes follow this column, so a short run does not write it a second time.
  if (at - run.startAt > 1000) db.run("UPDATE sessions SET updated_at = ? WHERE key = ?", at, session);
  return scheduleQueue(db, session);
}

export function commit(db: Database, lease: Lease, { entries, drained, closing }: Commit): Committed {
  const { session, epoch } = lease;
  const sql =
    "SELECT crashes, EXISTS (SELECT 1 FROM inbox WHERE session = ?1) AS has_mail FROM sessions WHERE key = ?1 AND epoch = ?2";
  const held = db.get<{ crashes: number; has_mail: number }>(sql, session, epoch);
  if (!held) throw new AgentfoldError("lease-lost", "The session was deleted or has passed to another process.");
  if (held.crashes && (entries.length || closing)) db.run("UPDATE sessions SET crashes = 0 WHERE key = ?", session);
  for (const logged of entries) {
    appendToLog(db, session, logged);
    project(db, lease, logged);
  }
  for (const id of drained) db.run("DELETE FROM inbox WHERE id = ?", id);
  const inbox = held.has_mail ? readInbox(db, session) : [];
  if (!closing || inbox.length) return { inbox, isClosed: false, hasMore: false };
  return { inbox, isClosed: true, hasMore: (close(db, lease, closing) ?? Infinity) <= Date.now() };
}

export function release(db: Database, { session, epoch }: Lease, asCrash: boolean): void {
  db.run(
    "UPDATE sessions SET holder = NULL, epoch = epoch + 1, crashes = crashes + ?, wake_at = ? WHERE key = ? AND epoch = ? AND holder IS NOT NULL",
    Number(asCrash),
    Date.now() + (asCrash ? RETRY_AFTER_FAILURE_MS : 0),
    session,
    epoch,
  );
}

export async function reap(db: Database, holders: Holders): Promise<void> {
  // One index lookup for each holder, however many sessions it holds.
  const after = (holder: string): string | undefined =>
    db.get<{ holder: string }>("SELECT holder FROM sessions WHERE holder > ? ORDER BY holder LIMIT 1", holder)?.holder;
  for (let holder = after(""); holder; holder = after(holder)) {
    if (holder === holders.self || holders.isAlive(holder)) continue;
    const dead = holder;
    const sql =
      "UPDATE sessions SET holder = NULL, epoch = epoch + 1, crashes = crashes + 1, wake_at = 0 WHERE holder = ?";
    await db.write(false, () => db.run(sql, dead));
    holders.forget(dead);
  }
}
