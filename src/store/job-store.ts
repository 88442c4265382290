// The tables have the names under which format 2 knows them. `gateway_values` holds the keys that have been used.
import { type Jobs, type NewJob, REMEMBERED_MS, type RunMark } from "../engine/store/jobs.ts";
import { prefixOf } from "../engine/store/roster.ts";
import type { Reader, Writer } from "../engine/store/tables.ts";
import type { Database } from "./database.ts";
import { QUEUE_MARK } from "./deployments/formats.ts";
import { fitting } from "./pieces.ts";
import { lockSessionOf } from "./rows.ts";

// Only the first job of a lane has a `due_at`. While it is held, that is when the hold runs out.
const DUE = `SELECT id, octet_length(payload) AS size FROM gateway_jobs WHERE queue = ? AND due_at <= ?
  ORDER BY due_at, id LIMIT ?`;

const FREE_IN_LANES = `SELECT id, 0 AS size FROM gateway_jobs WHERE lane = ANY(?) AND holder IS NULL
  AND (due_at IS NOT NULL OR run IS NOT NULL)`;

const MAKE_FIRST_DUE =
  "UPDATE gateway_jobs SET due_at = ? WHERE id = (SELECT min(id) FROM gateway_jobs WHERE lane = ?)";

// A job that format 2 parked has no `run_status`.
const MOVED_ON = `SELECT j.id FROM gateway_jobs j LEFT JOIN runs r ON r.id = j.run LEFT JOIN sessions s ON s.key = r.session
  WHERE j.run IS NOT NULL AND (r.id IS NULL OR s.epoch <> j.epoch OR r.status <> j.run_status
    OR j.run_status IS NULL AND r.status NOT IN ('queued', 'waiting'))`;

/** A queue's names in the store: one that nodes of format 2 serve too, if they are of the deployment, and one that they do not. */
function namesOf(deployment: string, queue: string): [shared: string, marked: string] {
  const prefix = prefixOf(deployment);
  return [prefix + queue, prefix + QUEUE_MARK + queue];
}

async function add(tx: Writer, deployment: string, jobs: NewJob[]): Promise<void> {
  for (const job of jobs) {
    const { key, isSkippable, owner, payload } = job;
    const lane = prefixOf(deployment) + job.lane;
    // Listening has one job for all versions, which must outlast a rollback.
    const queue = namesOf(deployment, job.queue)[isSkippable ? 0 : 1];
    const now = Date.now();
    tx.exclude(`lane ${lane}`);
    const remember = "INSERT INTO gateway_values VALUES (?, 'true', ?, NULL) ON CONFLICT DO NOTHING RETURNING 1";
    if (key && !(await tx.get(remember, `job ${key}`, now + REMEMBERED_MS))) continue;
    const isBehind = await tx.get("SELECT 1 FROM gateway_jobs WHERE lane = ? LIMIT 1", lane);
    if (isBehind && isSkippable) continue;
    const sql = "INSERT INTO gateway_jobs (deployment, queue, lane, owner, payload, due_at) VALUES (?, ?, ?, ?, ?, ?)";
    tx.run(sql, deployment, queue, lane, owner ?? null, JSON.stringify(payload), isBehind ? null : now);
  }
}

async function markOf(db: Reader, runId: string): Promise<RunMark> {
  const sql = "SELECT s.epoch, r.status FROM runs r JOIN sessions s ON s.key = r.session WHERE r.id = ?";
  return { runId, epoch: 0, status: null, ...(await db.get<Partial<RunMark>>(sql, runId)) };
}

/** The job leaves its lane, and nothing looks at it until `wakeJobsOfRetried` does. */
async function setAside(tx: Writer, id: number, lane: string, { runId, epoch }: RunMark): Promise<void> {
  const present = await markOf(tx, runId);
  const hasMovedOn = present.status !== "failed" || present.epoch !== epoch;
  const sql = "UPDATE gateway_jobs SET lane = ?, holder = NULL, attempts = 0, due_at = ?, failed_run = ? WHERE id = ?";
  tx.run(sql, lane, hasMovedOn ? Date.now() : null, hasMovedOn ? null : runId, id);
}

export function wakeJobsOfRetried(tx: Writer, runId: string): void {
  tx.run("UPDATE gateway_jobs SET due_at = ?, failed_run = NULL WHERE failed_run = ?", Date.now(), runId);
}

export function deleteExpiredJobRows(tx: Writer): void {
  tx.run("DELETE FROM gateway_values WHERE expires_at < ?", Date.now());
  tx.run(
    "DELETE FROM gateway_jobs WHERE failed_run IS NOT NULL AND NOT EXISTS (SELECT 1 FROM runs WHERE id = failed_run)",
  );
}

/** Resolves to whether there were any. The marks of what has been seen stay, or a repeated delivery would be new. */
export async function deleteJobsOf(tx: Writer, owner: string): Promise<boolean> {
  const lanes = await tx.all<{ lane: string }>("SELECT DISTINCT lane FROM gateway_jobs WHERE owner = ?", owner);
  for (const { lane } of lanes) tx.exclude(`lane ${lane}`);
  for (const { lane } of lanes) {
    tx.run("DELETE FROM gateway_jobs WHERE lane = ? AND owner = ?", lane, owner);
    tx.run(`${MAKE_FIRST_DUE} AND due_at IS NULL AND run IS NULL`, Date.now(), lane);
  }
  return lanes.length > 0;
}

export function createJobStore(db: Database, deployment: string): Jobs {
  const { holders } = db;
  const prefix = prefixOf(deployment);

  async function lockFree(tx: Writer, queue: string, which: number | string[]): Promise<number[]> {
    const free: { id: number; size: number }[] = [];
    const lock = async (sql: string, ...values: (string | number | string[])[]): Promise<number> =>
      free.push(...(await tx.all<(typeof free)[number]>(`${sql} FOR UPDATE SKIP LOCKED`, ...values)));
    if (typeof which !== "number")
      await lock(
        FREE_IN_LANES,
        which.map((lane) => prefix + lane),
      );
    else for (const name of namesOf(deployment, queue)) await lock(DUE, name, Date.now(), which - free.length);
    // A payload can be a message of megabytes. What does not fit is left for the next claim.
    return fitting(free).map(({ id }) => id);
  }

  return {
    add: (jobs) => db.write(true, (tx) => add(tx, deployment, jobs)),
    addIn: (tx, jobs) => add(tx, deployment, jobs),
    async claim(queue, which, until) {
      // Looking first keeps an idle process from taking the write lock.
      const sql = "SELECT queue FROM gateway_jobs WHERE queue = ANY(?) AND due_at <= ? LIMIT 1";
      if (typeof which === "number" && !(await db.get(sql, namesOf(deployment, queue), Date.now()))) return [];
      const rows = await db.write(false, async (tx) => {
        const ids = await lockFree(tx, queue, which);
        const hold =
          "UPDATE gateway_jobs SET holder = ?, due_at = ?, run = NULL, attempts = attempts + 1 WHERE id = ANY(?)";
        tx.run(hold, holders.enlist(), until, ids);
        // With RETURNING, SQLite would copy each payload through a temporary table.
        const held = "SELECT id, lane, payload, attempts FROM gateway_jobs WHERE id = ANY(?)";
        return tx.all<{ id: number; lane: string; payload: string; attempts: number }>(held, ids);
      });
      return rows.map((row) => ({ ...row, lane: row.lane.slice(prefix.length), payload: JSON.parse(row.payload) }));
    },
    renew: (until) =>
      db.write(false, async (tx) => {
        tx.run("UPDATE gateway_jobs SET due_at = ?1 WHERE holder = ?2 AND due_at < ?1", until, holders.self);
        const held = await tx.all<{ id: number }>("SELECT id FROM gateway_jobs WHERE holder = ?", holders.self);
        return held.map(({ id }) => id);
      }),
    settle: ({ id, lane: laneName }, outcome) =>
      db.write(false, async (tx) => {
        if (outcome.is === "due") {
          const sql = "UPDATE gateway_jobs SET holder = NULL, due_at = ? WHERE id = ? AND holder = ?";
          return tx.run(sql, Math.max(Date.now(), Math.ceil(outcome.at)), id, holders.self);
        }
        if (outcome.is === "parked") {
          const { runId, epoch, status } = outcome.at;
          const sql = `UPDATE gateway_jobs SET holder = NULL, due_at = NULL, attempts = 0, run = ?, epoch = ?, run_status = ?
            WHERE id = ? AND holder = ?`;
          return tx.run(sql, runId, epoch, status, id, holders.self);
        }
        const { next = [], pauseMs = 0, againIfRetried } = outcome;
        const lane = prefix + laneName;
        // A retry takes this lock too, so it either shows here or finds the job.
        if (againIfRetried) lockSessionOf(tx, "runs", againIfRetried.runId);
        tx.exclude(`lane ${lane}`);
        const sql = "SELECT owner FROM gateway_jobs WHERE id = ? AND holder = ? FOR UPDATE";
        const ended = await tx.get<{ owner?: string }>(sql, id, holders.self);
        if (!ended) return;
        if (againIfRetried) await setAside(tx, id, `${prefix}retry ${id}`, againIfRetried);
        else tx.run("DELETE FROM gateway_jobs WHERE id = ?", id);
        tx.run(`${MAKE_FIRST_DUE} AND id <> ?`, Date.now() + pauseMs, lane, id);
        await add(
          tx,
          deployment,
          next.map((job) => ({ ...job, owner: ended.owner })),
        );
      }),
    markOf: (runId) => markOf(db, runId),
    async wakeParked() {
      const ids = (await db.all<{ id: number }>(MOVED_ON)).map(({ id }) => id);
      const sql = "UPDATE gateway_jobs SET due_at = ?, run = NULL WHERE id = ANY(?) AND run IS NOT NULL";
      if (ids.length) await db.write(false, (tx) => tx.run(sql, Date.now(), ids));
    },
    async reap() {
      // A worker of format 2 does not go by its process's name, so its hold has to run out.
      const sql = "SELECT DISTINCT holder FROM gateway_jobs WHERE holder IS NOT NULL AND holder NOT LIKE 'worker%'";
      const free = "UPDATE gateway_jobs SET holder = NULL, due_at = ? WHERE holder = ?";
      for (const { holder } of await db.all<{ holder: string }>(sql))
        if (holder !== holders.self && !(await holders.isAlive(holder)))
          await db.write(false, (tx) => tx.run(free, Date.now(), holder));
    },
  };
}
