import { hasEnded } from "../core/api/run.ts";
import { AgentfoldError } from "../core/errors/error.ts";
import type { InboxEntry } from "../runtime/log/entries.ts";
import type { Claim, RunStore, Spending, StoredRun } from "../runtime/store/store.ts";
import type { Database, Reader, Transaction } from "./database.ts";
import { claim, commit, dueSessions, reap, release } from "./leases.ts";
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

/** Not so once an approval has expired, even if no process has taken the run up yet. */
async function waitsForPerson(db: Reader, runId: string): Promise<boolean> {
  const sql =
    "SELECT 1 FROM runs r JOIN sessions s ON s.key = r.session WHERE r.id = ? AND status = 'waiting' AND wake_at > ?";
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
    isBlocked: status === "queued" && open_run !== null && (await waitsForPerson(db, open_run)),
  };
}

// A shard starts with a space, which sorts just before "!". The owner "" is everyone.
const spentBy = (owner: string): string =>
  `SELECT coalesce(sum(tokens), 0) AS tokens, coalesce(sum(cost), 0) AS cost FROM spending
    WHERE day = ?1 AND owner >= ${owner} AND owner < ${owner} || '!'`;
const SPENDING = `${spentBy("?2")} UNION ALL ${spentBy("''")}`;

export function createRunStore(db: Database): RunStore {
  const { holders } = db;
  const isDue = async (wanted: Claim): Promise<boolean> => (await dueSessions(db, { ...wanted, limit: 1 })).length > 0;
  /** By session, where transactions would otherwise overtake each other. */
  const lastSubmissions = new Map<string, Promise<unknown>>();
  return {
    submit(run, options) {
      const write = (): ReturnType<RunStore["submit"]> => db.write(true, (tx) => submit(tx, holders, run, options));
      if (db.dialect === "sqlite") return write();
      const session = `${run.caller.owner} ${run.sessionId}`;
      const done = lastSubmissions.get(session)?.then(write, write) ?? write();
      lastSubmissions.set(session, done);
      return done.finally(() => lastSubmissions.get(session) === done && lastSubmissions.delete(session));
    },
    // Looking first keeps an idle process from taking the write lock.
    claim: async (wanted) => ((await isDue(wanted)) ? db.write(false, (tx) => claim(tx, holders, wanted)) : []),
    commit: (lease, batch) => db.write(batch.durable, (tx) => commit(tx, lease, batch)),
    release: (lease, asCrash) => db.write(false, (tx) => release(tx, lease, asCrash)),
    async reap(only) {
      await reap(db);
      return isDue({ kind: "suspect", limit: 1, only });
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
