import { AgentfoldError } from "../core/errors/error.ts";
import { innermost, isForPerson, type Logged, startEntry, toPending, type WaitOpened } from "../runtime/log/entries.ts";
import { currentEntry } from "../runtime/log/stored-entry.ts";
import {
  type Claim,
  type Commit,
  type Committed,
  type Lease,
  type SessionKey,
  SUSPECT_CRASHES,
  tokensOf,
} from "../runtime/store/store.ts";
import type { Database, Holders, Reader, Transaction } from "./database.ts";
import { appendToLog, type RunRow, readInbox, runRow, scheduleQueue, today, toRunRecord } from "./rows.ts";
import { nextPosition } from "./submit.ts";
import { addMeasures } from "./usage-store.ts";

interface DueSession {
  key: SessionKey;
  open_run: string | null;
  epoch: number;
  crashes: number;
  is_background: number;
}

const RETRY_AFTER_FAILURE_MS = 1000;

export function dueSessions(db: Reader, { kind, limit, only }: Claim, locking = ""): Promise<DueSession[]> {
  const ofKind =
    kind === "suspect"
      ? `crashes > 0 AND crashes = ${SUSPECT_CRASHES}`
      : `is_background = ${Number(kind === "background")} AND crashes <> ${SUSPECT_CRASHES}`;
  return db.all(
    `SELECT key, open_run, epoch, crashes, is_background FROM sessions
      WHERE ${ofKind} AND wake_at <= ?1 ${only ? "AND key = ANY(?3)" : ""} ORDER BY wake_at LIMIT ?2${locking}`,
    Date.now(),
    limit,
    ...(only ? [only] : []),
  );
}

async function startQueuedRun(tx: Transaction, session: SessionKey): Promise<{ id: string; started: Logged }> {
  const { id, request } = (await tx.get(
    "SELECT id, request FROM runs INDEXED BY runs_queued WHERE session = ? AND request IS NOT NULL ORDER BY start_at, rowid LIMIT 1",
    session,
  )) as { id: string; request: string };
  const position = await nextPosition(tx, session);
  const started = { position, at: Date.now(), entry: currentEntry(startEntry(id, JSON.parse(request))) };
  appendToLog(tx, session, started);
  tx.run("UPDATE runs SET request = NULL, first_position = ? WHERE id = ?", position, id);
  return { id, started };
}

async function lease(tx: Transaction, holder: string, due: DueSession): Promise<Lease> {
  const { key: session, open_run, epoch, crashes, is_background } = due;
  const { id, started } = open_run ? { id: open_run, started: undefined } : await startQueuedRun(tx, session);
  tx.run("UPDATE runs SET status = 'running' WHERE id = ?", id);
  const sql = "UPDATE sessions SET holder = ?, epoch = epoch + 1, open_run = ?, wake_at = NULL WHERE key = ?";
  tx.run(sql, holder, id, session);
  tx.touch(session);
  const [row, inbox] = await Promise.all([runRow(tx, id), readInbox(tx, session)]);
  const run = toRunRecord(row as RunRow);
  return { session, epoch: epoch + 1, run, started, inbox, isBackground: !!is_background, crashes };
}

export async function claim(tx: Transaction, holders: Holders, wanted: Claim): Promise<Lease[]> {
  const due = await dueSessions(tx, wanted, " FOR UPDATE SKIP LOCKED");
  const leases = await Promise.all(due.map((session) => lease(tx, holders.enlist(), session)));
  const started = leases.filter(({ started }) => started).length;
  if (started) tx.run("UPDATE counters SET queued = queued - ?", started);
  return leases;
}

/** The columns `kind`, `deciders` and `details`. A wait that nobody decides is in nobody's list. */
function describeWait(wait: WaitOpened): [string, string, string] {
  if (isForPerson(wait))
    return [wait.on.kind ?? "approval", JSON.stringify(wait.on.deciders), JSON.stringify(toPending(wait))];
  return [wait.on === "time" ? "time" : "signal", '{"keys":[]}', JSON.stringify(wait.on === "time" ? {} : wait.on)];
}

/** Keeps the tables that are derived from the log in step with it. */
function project(tx: Transaction, { session, run }: Lease, { at, entry: whole }: Logged): void {
  const entry = innermost(whole);
  if ("usage" in entry && tokensOf(entry.usage)) {
    tx.run(
      `INSERT INTO spending VALUES (?1, ?2, ?3, ?4), (?1, ?5, ?3, ?4)
        ON CONFLICT (day, owner) DO UPDATE SET tokens = spending.tokens + ?3, cost = spending.cost + ?4`,
      today(),
      run.caller.owner + tx.shard,
      tokensOf(entry.usage),
      entry.cost ?? 0,
      tx.shard,
    );
  } else if (entry.type === "wait.opened") {
    const [kind, deciders, details] = describeWait(entry);
    const sql = "INSERT INTO waits VALUES (?, ?, ?, ?, 1, ?, ?, ?, ?)";
    tx.run(sql, entry.id, kind, session, run.id, deciders, at, entry.until, details);
  } else if (entry.type === "wait.resolved" && entry.outcome === "withdrawn")
    tx.run("UPDATE waits SET is_pending = 0 WHERE id = ?", entry.id);
}

/** Returns when the session next has work. */
async function close(tx: Transaction, { session, run }: Lease, closing: Logged): Promise<number | undefined> {
  const { position, at, entry } = closing;
  appendToLog(tx, session, closing);
  if (entry.type !== "run.ended") {
    tx.run("UPDATE runs SET status = 'waiting' WHERE id = ?", run.id);
    const expiry = "SELECT min(expires_at) FROM waits WHERE session = ?1 AND is_pending = 1";
    tx.run(`UPDATE sessions SET holder = NULL, wake_at = (${expiry}) WHERE key = ?1`, session);
    return undefined;
  }
  tx.run("UPDATE runs SET status = ?, last_position = ? WHERE id = ?", entry.status, position, run.id);
  tx.run("UPDATE waits SET is_pending = 0 WHERE session = ? AND is_pending = 1", session);
  tx.run("UPDATE sessions SET holder = NULL, open_run = NULL WHERE key = ?", session);
  // Two indexes follow this column, so a short run does not write it a second time.
  if (at - run.startAt > 1000) tx.run("UPDATE sessions SET updated_at = ? WHERE key = ?", at, session);
  return scheduleQueue(tx, session);
}

/** Locks the session. Throws `lease-lost` if the epoch has moved on. */
export async function checkLease(tx: Transaction, { session, epoch }: Lease): Promise<{ crashes: number }> {
  const sql = "SELECT crashes FROM sessions WHERE key = ? AND epoch = ? FOR UPDATE";
  const held = await tx.get<{ crashes: number }>(sql, session, epoch);
  if (held) return held;
  throw new AgentfoldError("lease-lost", "The session was deleted or has passed to another process.");
}

export async function commit(
  tx: Transaction,
  lease: Lease,
  { entries, drained, closing, measures }: Commit,
): Promise<Committed> {
  const { session } = lease;
  const [held, mail] = await Promise.all([checkLease(tx, lease), readInbox(tx, session)]);
  if (held.crashes && (entries.length || closing)) tx.run("UPDATE sessions SET crashes = 0 WHERE key = ?", session);
  for (const logged of entries) {
    appendToLog(tx, session, logged);
    project(tx, lease, logged);
  }
  for (const id of drained) tx.run("DELETE FROM inbox WHERE id = ?", id);
  const inbox = mail.filter(({ id }) => !drained.includes(id));
  if (!closing || inbox.length) return { inbox, isClosed: false, hasMore: false };
  if (measures) addMeasures(tx, lease.run.caller, closing.at, measures);
  return { inbox, isClosed: true, hasMore: ((await close(tx, lease, closing)) ?? Infinity) <= Date.now() };
}

export function release(tx: Transaction, { session, epoch }: Lease, asCrash: boolean): void {
  tx.run(
    "UPDATE sessions SET holder = NULL, epoch = epoch + 1, crashes = crashes + ?, wake_at = ? WHERE key = ? AND epoch = ? AND holder IS NOT NULL",
    Number(asCrash),
    Date.now() + (asCrash ? RETRY_AFTER_FAILURE_MS : 0),
    session,
    epoch,
  );
  tx.touch(session);
}

export async function reap(db: Database): Promise<void> {
  for (const holder of await db.holders.dead()) {
    await db.write(false, (tx) => {
      const sql =
        "UPDATE sessions SET holder = NULL, epoch = epoch + 1, crashes = crashes + 1, wake_at = 0 WHERE holder = ?";
      tx.run(sql, holder);
      // It may have died before it could tell others of its last commits.
      tx.touch("all");
    });
    db.holders.forget(holder);
  }
}
