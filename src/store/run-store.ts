import { AgentfoldError } from "../core/errors.ts";
import { hasEnded } from "../core/run.ts";
import type { InboxEntry } from "../runtime/log-entry.ts";
import type { RunStore, Spending, StoredRun } from "../runtime/store.ts";
import type { Database } from "./database.ts";
import type { Holders } from "./holders.ts";
import { claim, commit, dueSessions, reap, release } from "./leases.ts";
import {
  CURRENT_RUN,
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

function post(db: Database, runId: string, entry: InboxEntry): void {
  const run = runRow(db, runId);
  const isCancel = entry.type === "cancelled";
  if (!run || hasEnded(run.status)) {
    if (!isCancel) throw new AgentfoldError("run-ended", "The run has ended. Send the message as a new run.");
  } else if (run.status !== "queued") {
    if (isCancel) db.run("UPDATE waits SET is_pending = 0 WHERE session = ? AND is_pending = 1", run.session);
    postToInbox(db, run, entry);
  } else if (isCancel) {
    db.run("UPDATE runs SET status = 'cancelled', request = NULL WHERE id = ?", runId);
    db.run("UPDATE counters SET queued = queued - 1, removals = removals + 1");
    scheduleQueue(db, run.session);
  } else throw new AgentfoldError("run-not-started", "The run is still queued. Steer it once it has started.");
}

/** Not so once an approval has expired, even if no process has taken the run up yet. */
function waitsForPerson(db: Database, runId: string): boolean {
  const sql =
    "SELECT 1 FROM runs r JOIN sessions s ON s.key = r.session WHERE r.id = ? AND status = 'waiting' AND wake_at > ?";
  return db.get(sql, runId, Date.now()) !== undefined;
}

function read(db: Database, runId: string): StoredRun | undefined {
  const row = runRow(db, runId);
  if (!row) return undefined;
  const { session, first_position, last_position, open_run, status } = row;
  return {
    ...toRunRecord(row),
    entries: first_position === null ? [] : readLog(db, session, first_position, last_position),
    undrained: open_run === runId ? readInbox(db, session).map(({ entry }) => entry) : [],
    isBlocked: status === "queued" && open_run !== null && waitsForPerson(db, open_run),
  };
}

export function createRunStore(db: Database, holders: Holders): RunStore {
  return {
    submit: (run, options) => db.write(true, () => submit(db, holders, run, options)),
    // Looking first keeps an idle process from taking the write lock.
    claim: async (wanted) =>
      dueSessions(db, { ...wanted, limit: 1 }).length ? db.write(false, () => claim(db, holders, wanted)) : [],
    commit: (lease, batch) => db.write(batch.durable, () => commit(db, lease, batch)),
    release: (lease, asCrash) => db.write(false, () => release(db, lease, asCrash)),
    async reap(only) {
      await reap(db, holders);
      return dueSessions(db, { kind: "suspect", limit: 1, only }).length > 0;
    },
    post: (runId, entry) => db.write(true, () => post(db, runId, entry)),
    inbox: async () =>
      db
        .all<never>(
          "SELECT i.id, i.session, i.entry FROM inbox i CROSS JOIN sessions s ON s.key = i.session WHERE s.holder = ? ORDER BY i.id",
          holders.self,
        )
        .map(toInboxItem),
    async record(runId) {
      const row = runRow(db, runId);
      return row && toRunRecord(row);
    },
    async current(owner, sessionId) {
      const row = db.get<RunRow>(CURRENT_RUN, Date.now(), sessionId, owner);
      return row && toRunRecord(row);
    },
    read: async (runId) => db.read(() => read(db, runId)),
    entries: async (session, after) => readLog(db, session, after + 1, null),
    async spending(owner) {
      const sql = "SELECT owner, tokens, cost FROM spending WHERE day = ? AND owner IN (?, '')";
      const rows = db.all<Spending & { owner: string }>(sql, today(), owner);
      const of = (name: string): Spending => rows.find((row) => row.owner === name) ?? { tokens: 0, cost: 0 };
      return { byOwner: of(owner), byAll: of("") };
    },
  };
}
