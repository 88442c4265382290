import { AgentfoldError } from "../core/errors/error.ts";
import { today } from "../engine/store/tables.ts";
import { innermost, isForPerson, type Logged, startEntry, toPending, type WaitOpened } from "../runtime/log/entries.ts";
import {
  type Claim,
  type Commit,
  type Committed,
  type Lease,
  type SessionKey,
  SUSPECT_CRASHES,
  tokensOf,
} from "../runtime/store/store.ts";
import { fittingOneClaim } from "./claim-size.ts";
import type { Database, Holders, Reader, Transaction } from "./database.ts";
import { FORMAT, raiseFormat } from "./deployments/formats.ts";
import type { Identity } from "./deployments/identity.ts";
import type { Workers } from "./deployments/workers.ts";
import { CRASHES_OFFSET } from "./format-3.ts";
import { appendToLog, lockSession, type RunRow, readInbox, runRow, scheduleQueue, toRunRecord } from "./rows.ts";
import { addLabel, labelOf } from "./run-labels.ts";
import { currentEntry } from "./stored-entry.ts";
import { nextPosition } from "./submit.ts";
import { addMeasures } from "./usage-store.ts";

interface DueSession {
  key: SessionKey;
  open_run: string | null;
  epoch: number;
  crashes: number;
  is_background: number;
  format: number;
  abilities: string;
}

// Triggers add to these two columns, to hide a session from nodes of format 2.
const [CRASHES, IS_BACKGROUND] = [`crashes % ${CRASHES_OFFSET}`, "is_background % 2"];

const RETRY_AFTER_FAILURE_MS = 1000;

/** Those whose abilities are `among` these, or else all `except` those. */
function dueSessions(
  db: Reader,
  { deployment }: Identity,
  { kind, limit, only }: Claim,
  abilities: { among: string[] } | { except: string[] },
  locking = "",
): Promise<DueSession[]> {
  // The unary plus keeps SQLite to the index of the few sessions that have crashed.
  const ofKind =
    kind === "suspect"
      ? `+deployment = ?3 AND crashes > 0 AND ${CRASHES} = ${SUSPECT_CRASHES}`
      : `deployment = ?3 AND ${IS_BACKGROUND} = ${Number(kind === "background")} AND ${CRASHES} <> ${SUSPECT_CRASHES}`;
  return db.all(
    `SELECT key, open_run, epoch, ${CRASHES} AS crashes, ${IS_BACKGROUND} AS is_background, format, abilities FROM sessions
      WHERE ${ofKind} AND wake_at <= ?1 AND format <= ${FORMAT} AND ${"among" in abilities ? "" : "NOT"} abilities = ANY(?4)
      ${only ? "AND key = ANY(?5)" : ""} ORDER BY wake_at LIMIT ?2${locking}`,
    Date.now(),
    limit,
    deployment,
    "among" in abilities ? abilities.among : abilities.except,
    ...(only ? [only] : []),
  );
}

/** The abilities of the due sessions that this process should take. Looking first keeps an idle one from writing. */
export async function lookForWork(db: Reader, self: Identity, workers: Workers, wanted: Claim): Promise<string[]> {
  for (const except: string[] = []; ; ) {
    const found = new Set((await dueSessions(db, self, wanted, { except })).map(({ abilities }) => abilities));
    const before = except.length;
    for (const abilities of found) if (!(await workers.isBestFor(abilities))) except.push(abilities);
    if (except.length === before) return [...found];
  }
}

async function startQueuedRun(
  tx: Transaction,
  self: Identity,
  session: SessionKey,
): Promise<{ id: string; started: Logged } | undefined> {
  const { id, request, deployment } = (await tx.get(
    "SELECT id, request, deployment FROM runs INDEXED BY runs_queued WHERE session = ? AND request IS NOT NULL ORDER BY start_at, rowid LIMIT 1",
    session,
  )) as { id: string; request: string; deployment: string };
  // A node of format 2 has moved the queue on, and left the session with the deployment of the run before.
  if (deployment !== self.deployment) return void (await scheduleQueue(tx, session));
  const position = await nextPosition(tx, session);
  const started = { position, at: Date.now(), entry: currentEntry(startEntry(id, JSON.parse(request))) };
  appendToLog(tx, session, started);
  tx.run("UPDATE runs SET request = NULL, first_position = ? WHERE id = ?", position, id);
  return { id, started };
}

async function lease(tx: Transaction, holder: string, self: Identity, due: DueSession): Promise<Lease | undefined> {
  const { key: session, open_run, epoch, crashes, is_background } = due;
  const next = open_run ? { id: open_run, started: undefined } : await startQueuedRun(tx, self, session);
  if (!next) return undefined;
  const { id, started } = next;
  if (due.format < FORMAT) raiseFormat(tx, session);
  const running = "UPDATE runs SET status = 'running', deployment = ?, environment = ?, build = ? WHERE id = ?";
  tx.run(running, self.deployment, self.environment, self.build, id);
  const sql = `UPDATE sessions SET holder = ?, epoch = epoch + 1, leases = leases + 1, open_run = ?, wake_at = NULL,
    abilities = ? WHERE key = ?`;
  tx.run(sql, holder, id, self.abilities, session);
  tx.touch(session);
  const [row, inbox] = await Promise.all([runRow(tx, id), readInbox(tx, session)]);
  const run = toRunRecord(row as RunRow);
  return { session, epoch: epoch + 1, run, started, inbox, isBackground: !!is_background, crashes };
}

export async function claim(
  tx: Transaction,
  holders: Holders,
  self: Identity,
  wanted: Claim,
  among: string[],
): Promise<Lease[]> {
  const due = await fittingOneClaim(tx, await dueSessions(tx, self, wanted, { among }, " FOR UPDATE SKIP LOCKED"));
  const taken = await Promise.all(due.map((session) => lease(tx, holders.enlist(), self, session)));
  const leases = taken.filter((each) => each !== undefined);
  const started = leases.filter(({ started }) => started).length;
  if (started) tx.run("UPDATE counters SET queued = queued - ?", started);
  return leases;
}

/** The columns `kind`, `deciders` and `details`. A wait that nobody decides is in nobody's list. */
function describeWait(wait: WaitOpened): [string, string, string] {
  if (isForPerson(wait)) {
    const { kind = "approval", deciders, isForModel } = wait.on;
    return [kind, JSON.stringify(deciders), JSON.stringify({ ...toPending(wait), isForModel })];
  }
  return [wait.on === "time" ? "time" : "signal", '{"keys":[]}', JSON.stringify(wait.on === "time" ? {} : wait.on)];
}

/** Keeps the tables that are derived from the log in step with it. */
function project(tx: Transaction, { session, run }: Lease, { at, entry: whole }: Logged): void {
  const entry = innermost(whole);
  if ("usage" in entry && entry.usage && tokensOf(entry.usage)) {
    tx.run(
      `INSERT INTO spending VALUES (?1, ?2, ?3, ?4), (?1, ?5, ?3, ?4)
        ON CONFLICT (day, owner) DO UPDATE SET tokens = spending.tokens + ?3, cost = spending.cost + ?4`,
      today(),
      // Everyone's row first, so that two transactions cannot each hold a row that the other waits for.
      tx.shard,
      tokensOf(entry.usage),
      entry.cost ?? 0,
      run.caller.owner + tx.shard,
    );
  } else if (entry.type === "run.started" && entry.replays) {
    // `LIKE` would take the "_" of a name for a wildcard.
    const sql = "UPDATE runs SET workflows = workflows || ? WHERE id = ? AND replace(workflows, ?, '') = workflows";
    tx.run(sql, `${entry.text} `, run.id, ` ${entry.text} `);
    addLabel(tx, labelOf("workflow", entry.text), [run.id]);
  } else if (entry.type === "wait.opened") {
    const [kind, deciders, details] = describeWait(entry);
    const sql = "INSERT INTO waits VALUES (?, ?, ?, ?, 1, ?, ?, ?, ?)";
    tx.run(sql, entry.id, kind, session, run.id, deciders, at, entry.until, details);
  } else if (entry.type === "wait.resolved" && entry.outcome === "withdrawn")
    tx.run("UPDATE waits SET is_pending = 0 WHERE id = ?", entry.id);
}

/** Returns when the session next has work. */
async function close(
  tx: Transaction,
  { session, run }: Lease,
  closing: Logged,
  hasQueue: boolean,
): Promise<number | undefined> {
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
  const free = "UPDATE sessions SET holder = NULL, open_run = NULL, wake_at = NULL";
  // Two indexes follow `updated_at`, so a short run does not write it a second time.
  if (at - run.startAt > 1000) tx.run(`${free}, updated_at = ? WHERE key = ?`, at, session);
  else tx.run(`${free} WHERE key = ?`, session);
  return hasQueue ? scheduleQueue(tx, session) : undefined;
}

interface HeldSession {
  crashes: number;
  has_mail: number | boolean;
  /** Only asked for a closing. */
  has_queue?: number | boolean;
}

const heldSession = (more = ""): string =>
  `SELECT crashes, EXISTS (SELECT 1 FROM inbox WHERE session = ?1) AS has_mail${more}
    FROM sessions WHERE key = ?1 AND epoch = ?2 FOR UPDATE`;
const HELD_SESSION = heldSession();
const CLOSING_SESSION = heldSession(
  ", EXISTS (SELECT 1 FROM runs INDEXED BY runs_queued WHERE session = ?1 AND request IS NOT NULL) AS has_queue",
);

/** Locks the session. Throws `lease-lost` if the epoch has moved on. */
export async function checkLease(tx: Transaction, { session, epoch }: Lease, sql = HELD_SESSION): Promise<HeldSession> {
  const held = await tx.get<HeldSession>(sql, session, epoch);
  if (held) return held;
  throw new AgentfoldError("lease-lost", "The session was deleted or has passed to another process.");
}

export async function commit(
  tx: Transaction,
  lease: Lease,
  { entries, drained, closing, measures }: Commit,
): Promise<Committed> {
  const { session } = lease;
  // A query sees nothing that was stored while it waited for its lock. Only a closing cannot leave that to the next commit.
  const held = closing
    ? (await Promise.all([lockSession(tx, session), checkLease(tx, lease, CLOSING_SESSION)]))[1]
    : await checkLease(tx, lease);
  const mail = held.has_mail ? await readInbox(tx, session) : [];
  if (held.crashes && (entries.length || closing)) tx.run("UPDATE sessions SET crashes = 0 WHERE key = ?", session);
  for (const logged of entries) {
    appendToLog(tx, session, logged);
    project(tx, lease, logged);
  }
  for (const id of drained) tx.run("DELETE FROM inbox WHERE id = ?", id);
  const inbox = mail.filter(({ id }) => !drained.includes(id));
  if (!closing || inbox.length) return { inbox, isClosed: false, hasMore: false };
  if (measures) addMeasures(tx, lease.run, closing.at, measures);
  return {
    inbox,
    isClosed: true,
    hasMore: ((await close(tx, lease, closing, !!held.has_queue)) ?? Infinity) <= Date.now(),
  };
}

export async function release(
  tx: Transaction,
  { session, epoch }: Lease,
  asCrash: boolean,
  resumeAt?: number,
): Promise<void> {
  const isPostponed = resumeAt && (await lockSession(tx, session)) && !(await readInbox(tx, session)).length;
  tx.run(
    "UPDATE sessions SET holder = NULL, epoch = epoch + 1, crashes = crashes + ?, wake_at = ? WHERE key = ? AND epoch = ? AND holder IS NOT NULL",
    Number(asCrash),
    isPostponed ? Math.ceil(resumeAt) : Date.now() + (asCrash ? RETRY_AFTER_FAILURE_MS : 0),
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
