import { hasEnded } from "../core/api/run.ts";
import { AgentfoldError } from "../core/errors/error.ts";
import type { InboxEntry } from "../runtime/log/entries.ts";
import type { RunStore, Spending, StoredRun } from "../runtime/store/store.ts";
import type { Database, Reader, Transaction } from "./database.ts";
import { NOBODY } from "./deployments/identity.ts";
import { Workers } from "./deployments/workers.ts";
import { claim, commit, lookForWork, reap, release } from "./leases.ts";
import {
  CURRENT_RUN,
  lockSessionOf,
  postToInbox,
  type RunRow,
  readInbox,
  readLog,
  runRow,
  scheduleQueue,
  today,
  toInboxItem,
  toRunRecord,
} from "./rows.ts";
import { submit } from "./submit.ts";

async function post(tx: Transaction, runId: string, entry: InboxEntry): Promise<void> {
  lockSessionOf(tx, "runs", runId);
  const run = await runRow(tx, runId);
  const isCancel = entry.type === "cancelled";
  if (!run || hasEnded(run.status)) {
    if (!isCancel) throw new AgentfoldError("run-ended", "The run has ended. Send the message as a new run.");
  } else if (run.status !== "queued") {
    if (isCancel) tx.run("UPDATE waits SET is_pending = 0 WHERE session = ? AND is_pending = 1", run.session);
    postToInbox(tx, run, entry);
  } else if (isCancel) {
    tx.run("UPDATE runs SET status = 'cancelled', request = NULL WHERE id = ?", runId);
    tx.run("UPDATE counters SET queued = queued - 1");
    tx.touch("all");
    await scheduleQueue(tx, run.session);
  } else throw new AgentfoldError("run-not-started", "The run is still queued. Steer it once it has started.");
}

/** Whether the queued run is behind one that waits for a person, or that only another deployment can take up. */
async function isBlocked(db: Reader, runId: string): Promise<boolean> {
  // A wait that has expired blocks nothing, even if no process has taken its run up yet.
  const sql = `SELECT 1 FROM runs r JOIN sessions s ON s.key = r.session LEFT JOIN runs ahead ON ahead.id = s.open_run
    WHERE r.id = ? AND (ahead.status = 'waiting' AND s.wake_at > ? OR s.holder IS NULL AND s.deployment <> r.deployment)`;
  return (await db.get(sql, runId, Date.now())) !== undefined;
}

async function read(db: Reader, runId: string): Promise<StoredRun | undefined> {
  const row = await runRow(db, runId);
  if (!row) return undefined;
  const { session, first_position, last_position, open_run, status } = row;
  return {
    ...toRunRecord(row),
    entries: first_position === null ? [] : await readLog(db, session, first_position, last_position),
    undrained: open_run === runId ? (await readInbox(db, session)).map(({ entry }) => entry) : [],
    isBlocked: status === "queued" && (await isBlocked(db, runId)),
  };
}

// A shard starts with a space, which sorts just before "!". The owner "" is everyone.
const spentBy = (owner: string): string =>
  `SELECT coalesce(sum(tokens), 0) AS tokens, coalesce(sum(cost), 0) AS cost FROM spending
    WHERE day = ?1 AND owner >= ${owner} AND owner < ${owner} || '!'`;
const SPENDING = `${spentBy("?2")} UNION ALL ${spentBy("''")}`;

export function createRunStore(db: Database, workers: Workers = new Workers(db, NOBODY)): RunStore {
  const { holders } = db;
  const { self } = workers;
  /** By session, where transactions would otherwise overtake each other. */
  const lastSubmissions = new Map<string, Promise<unknown>>();
  return {
    submit(run, options) {
      const write = (): ReturnType<RunStore["submit"]> =>
        db.write(true, (tx) => submit(tx, holders, self, run, options));
      if (db.dialect === "sqlite") return write();
      const session = `${run.caller.owner} ${run.sessionId}`;
      const done = lastSubmissions.get(session)?.then(write, write) ?? write();
      lastSubmissions.set(session, done);
      return done.finally(() => lastSubmissions.get(session) === done && lastSubmissions.delete(session));
    },
    async claim(wanted) {
      const among = await lookForWork(db, self, workers, wanted);
      return among.length ? db.write(false, (tx) => claim(tx, holders, self, wanted, among)) : [];
    },
    commit: (lease, batch) => db.write(batch.durable, (tx) => commit(tx, lease, batch)),
    release: (lease, asCrash) => db.write(false, (tx) => release(tx, lease, asCrash)),
    async reap(only) {
      await reap(db);
      return (await lookForWork(db, self, workers, { kind: "suspect", limit: 1, only })).length > 0;
    },
    post: (runId, entry) => db.write(true, (tx) => post(tx, runId, entry)),
    async held() {
      const sql = "SELECT key, epoch FROM sessions WHERE holder = ?";
      const rows = await db.all<{ key: number; epoch: number }>(sql, holders.self);
      return new Map(rows.map(({ key, epoch }) => [key, epoch]));
    },
    async inbox() {
      const sql =
        "SELECT i.id, i.session, i.entry FROM inbox i CROSS JOIN sessions s WHERE s.key = i.session AND s.holder = ? ORDER BY i.id";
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
    read: (runId) => db.read((reader) => read(reader, runId)),
    entries: (session, after) => readLog(db, session, after + 1, null),
    async queued(session) {
      const sql =
        "SELECT id, start_at, request FROM runs WHERE session = ? AND request IS NOT NULL ORDER BY start_at, rowid";
      const rows = await db.all<{ id: string; start_at: number; request: string }>(sql, session);
      return rows.map(({ id, start_at, request }) => ({ id, startAt: start_at, request: JSON.parse(request) }));
    },
    countQueued: async () => (await db.get<{ queued: number }>("SELECT queued FROM counters"))?.queued ?? 0,
    async spending(owner) {
      const [byOwner, byAll] = (await db.all(SPENDING, today(), owner)) as [Spending, Spending];
      return { byOwner, byAll };
    },
  };
}
