import { hasEnded } from "../core/api/run.ts";
import { AgentfoldError } from "../core/errors/error.ts";
import { SMALL_BYTES } from "../core/system/byte-budget.ts";
import type { RunStore } from "../engine/store/store.ts";
import { today } from "../engine/store/tables.ts";
import type { InboxEntry, RunRequest } from "../runtime/log/entries.ts";
import { collect } from "../runtime/store/log-store.ts";
import type { RunRecord, Spending, StoredRun } from "../runtime/store/store.ts";
import type { Database, Reader, Transaction } from "./database.ts";
import { NOBODY } from "./deployments/identity.ts";
import { Workers } from "./deployments/workers.ts";
import { claim, commit, lookForWork, reap, release } from "./leases.ts";
import { IS_STEERING, readLog } from "./log-store.ts";
import { retry } from "./retry.ts";
import {
  CURRENT_RUN,
  lockSessionOf,
  postToInbox,
  type RunRow,
  readInbox,
  runRow,
  scheduleQueue,
  toInboxItem,
  toRunRecord,
} from "./rows.ts";
import { nextPosition, submit } from "./submit.ts";

/** A run is held in memory whole, so what steers it is bounded as a whole. */
async function checkRoomToSteer(tx: Transaction, run: RunRow, text: string, most: number): Promise<void> {
  const sql = `SELECT coalesce(sum(octet_length(entry)), 0) AS bytes FROM (SELECT entry FROM inbox WHERE session = ?1
    UNION ALL SELECT entry FROM log WHERE session = ?1 AND position > ?2 AND type = 'steered') AS steers`;
  const { bytes } = (await tx.get(sql, run.session, run.first_position)) as { bytes: number };
  if (bytes + Buffer.byteLength(text) <= most) return;
  const message = `The messages that steer one run may hold ${most} bytes together (limits.messageBytes). Send this one as a new run.`;
  throw new AgentfoldError("too-large", message);
}

async function wasSteeredWith(tx: Transaction, run: RunRow, key: string): Promise<boolean> {
  if (run.first_position === null) return false;
  const sql = `SELECT entry FROM inbox WHERE session = ?1 AND ${IS_STEERING}
    UNION ALL SELECT entry FROM log WHERE session = ?1 AND position > ?2 AND position <= ?3 AND type = 'steered'`;
  const end = run.last_position ?? Number.MAX_SAFE_INTEGER;
  const rows = await tx.all<{ entry: string }>(sql, run.session, run.first_position, end);
  return rows.some(({ entry }) => JSON.parse(entry).key === key);
}

async function wasCancelled(tx: Transaction, run: RunRow): Promise<boolean> {
  const sql = "SELECT 1 FROM log WHERE session = ? AND position > ? AND type = 'cancelled'";
  return !!(await tx.get(sql, run.session, run.first_position));
}

async function checkMayWithdraw(tx: Transaction, runId: string): Promise<void> {
  const { request } = (await tx.get("SELECT request FROM runs WHERE id = ?", runId)) as { request: string };
  if (!(JSON.parse(request) as RunRequest).isFromOthers) return;
  const message = "This turn brings somebody else's reply. Only an admin can cancel it before it starts, with force.";
  throw new AgentfoldError("forbidden", message);
}

async function wake(tx: Transaction, runId: string, callId: string): Promise<RunRecord | undefined> {
  lockSessionOf(tx, "runs", runId);
  const run = await runRow(tx, runId);
  if (!run || hasEnded(run.status)) return undefined;
  postToInbox(tx, run, { type: "call.woken", callId });
  return toRunRecord(run);
}

async function post(tx: Transaction, runId: string, entry: InboxEntry, steeredBytes = Infinity): Promise<void> {
  lockSessionOf(tx, "runs", runId);
  const run = await runRow(tx, runId);
  const isCancel = entry.type === "cancelled";
  if (run && entry.type === "steered" && entry.key && (await wasSteeredWith(tx, run, entry.key))) return;
  if (!run || hasEnded(run.status)) {
    if (!isCancel) throw new AgentfoldError("run-ended", "The run has ended. Send the message as a new run.");
  } else if (run.status !== "queued") {
    // A second click must not cut off what the run does to tidy up.
    if (isCancel && !entry.force && (await wasCancelled(tx, run))) return;
    if (isCancel) tx.run("UPDATE waits SET is_pending = 0 WHERE session = ? AND is_pending = 1", run.session);
    if (entry.type === "steered") await checkRoomToSteer(tx, run, entry.text, steeredBytes);
    postToInbox(tx, run, entry);
  } else if (isCancel) {
    if (!entry.force) await checkMayWithdraw(tx, runId);
    tx.run("UPDATE runs SET status = 'cancelled', request = NULL WHERE id = ?", runId);
    tx.run("UPDATE counters SET queued = queued - 1");
    tx.touch("all");
    await scheduleQueue(tx, run.session);
  } else throw new AgentfoldError("run-not-started", "The run is still queued. Steer it once it has started.");
}

/** Whether the queued run is behind one that waits or is postponed, or that only another deployment can take up. */
async function isBlocked(db: Reader, runId: string): Promise<boolean> {
  // A wait that has expired blocks nothing, even if no process has taken its run up yet.
  const sql = `SELECT 1 FROM runs r JOIN sessions s ON s.key = r.session LEFT JOIN runs ahead ON ahead.id = s.open_run
    WHERE r.id = ? AND (ahead.id IS NOT NULL AND s.wake_at > ? OR s.holder IS NULL AND s.deployment <> r.deployment)`;
  return (await db.get(sql, runId, Date.now())) !== undefined;
}

async function read(db: Database, runId: string): Promise<StoredRun | undefined> {
  const found = await db.read(async (reader) => {
    const row = await runRow(reader, runId);
    if (!row) return undefined;
    const { session, first_position, last_position, open_run, wake_at, status } = row;
    const isPostponed = status === "running" && (wake_at ?? 0) > Date.now();
    const run = {
      ...toRunRecord(row),
      undrained: open_run === runId ? (await readInbox(reader, session)).map(({ entry }) => entry) : [],
      isBlocked: status === "queued" ? await isBlocked(reader, runId) : isPostponed,
    };
    if (first_position === null) return { run, after: 0, upTo: 0 };
    return { run, after: first_position - 1, upTo: last_position ?? (await nextPosition(reader, session)) - 1 };
  });
  if (!found) return undefined;
  // Outside the snapshot, which must not pause. Entries never change, unless they are deleted with their session.
  const { run, after, upTo } = found;
  const entries = upTo ? await collect(readLog(db, run.session, { after, upTo })) : [];
  return entries.length === upTo - after ? { ...run, entries } : undefined;
}

// A shard starts with a space, which sorts just before "!". The owner "" is everyone.
const spentBy = (owner: string): string =>
  `SELECT coalesce(sum(tokens), 0) AS tokens, coalesce(sum(cost), 0) AS cost FROM spending
    WHERE day = ?1 AND owner >= ${owner} AND owner < ${owner} || '!'`;
const SPENDING = `${spentBy("?2")} UNION ALL ${spentBy("''")}`;

const nameOfSession = ({ caller, sessionId }: Pick<RunRecord, "caller" | "sessionId">): string =>
  `${caller.owner} ${sessionId}`;

export function createRunStore(db: Database, workers: Workers = new Workers(db, NOBODY)): RunStore {
  const { holders } = db;
  const { self } = workers;
  /** By session, where transactions would otherwise overtake each other. */
  const lastSubmissions = new Map<string, Promise<unknown>>();
  return {
    submit(run, options) {
      const session = nameOfSession(run);
      // The room for queued runs and for files is counted across sessions.
      const isOwnAffair = options.start && !run.uploads.length;
      const write = (): ReturnType<RunStore["submit"]> =>
        db.write(true, (tx) => submit(tx, holders, self, run, options), isOwnAffair ? session : undefined);
      if (db.dialect === "sqlite") return write();
      const done = lastSubmissions.get(session)?.then(write, write) ?? write();
      lastSubmissions.set(session, done);
      return done.finally(() => lastSubmissions.get(session) === done && lastSubmissions.delete(session));
    },
    async claim(wanted) {
      const among = await lookForWork(db, self, workers, wanted);
      return among.length ? db.write(false, (tx) => claim(tx, holders, self, wanted, among)) : [];
    },
    commit: (lease, batch) => db.write(batch.durable, (tx) => commit(tx, lease, batch), nameOfSession(lease.run)),
    release: (...details) => db.write(false, (tx) => release(tx, ...details)),
    async reap(only) {
      await reap(db);
      return (await lookForWork(db, self, workers, { kind: "suspect", limit: 1, only })).length > 0;
    },
    post: (...details) => db.write(true, (tx) => post(tx, ...details)),
    retry: (...details) => db.write(true, (tx) => retry(tx, ...details)),
    wakeIn: (tx, ...details) => wake(tx as Transaction, ...details),
    list: async (filter) => (await import("./run-list.ts")).listRuns(db, filter),
    async held() {
      const sql = "SELECT key, epoch FROM sessions WHERE holder = ?";
      const rows = await db.all<{ key: number; epoch: number }>(sql, holders.self);
      return new Map(rows.map(({ key, epoch }) => [key, epoch]));
    },
    async inbox() {
      const sql = `SELECT i.id, i.session, i.entry FROM inbox i CROSS JOIN sessions s
        WHERE s.key = i.session AND s.holder = ? AND octet_length(i.entry) < ${SMALL_BYTES} ORDER BY i.id`;
      return (await db.all<never>(sql, holders.self)).map(toInboxItem);
    },
    async record(runId) {
      const row = await runRow(db, runId);
      return row && toRunRecord(row);
    },
    async current(owner, sessionId) {
      const row = await db.get<RunRow>(CURRENT_RUN, Date.now(), sessionId, owner);
      return row && toRunRecord(row);
    },
    read: (runId) => read(db, runId),
    countQueued: async () => (await db.get<{ queued: number }>("SELECT queued FROM counters"))?.queued ?? 0,
    async spending(owner) {
      const [byOwner, byAll] = (await db.all(SPENDING, today(), owner)) as [Spending, Spending];
      return { byOwner, byAll };
    },
  };
}
