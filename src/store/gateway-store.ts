import { type GatewayStore, type NewJob, REMEMBERED_MS } from "../runtime/store/gateway-store.ts";
import type { Database, Transaction } from "./database.ts";
import { QUEUE_MARK } from "./deployments/formats.ts";
import { prefixOf } from "./deployments/identity.ts";

// Only the first job of a lane has a `due_at`. While it is held, that is when the hold runs out.
const DUE = "SELECT id FROM gateway_jobs WHERE queue = ? AND due_at <= ? ORDER BY due_at, id LIMIT ?";

const MAKE_FIRST_DUE =
  "UPDATE gateway_jobs SET due_at = ? WHERE id = (SELECT min(id) FROM gateway_jobs WHERE lane = ?)";

const MOVED_ON = `SELECT j.id FROM gateway_jobs j LEFT JOIN runs r ON r.id = j.run LEFT JOIN sessions s ON s.key = r.session
  WHERE j.run IS NOT NULL AND (r.id IS NULL OR r.status NOT IN ('queued', 'waiting') OR s.epoch <> j.epoch)`;

/** A queue's names in the store: one that nodes of format 2 serve too, if they are of the deployment, and one that they do not. */
function namesOf(deployment: string, queue: string): [shared: string, marked: string] {
  const prefix = prefixOf(deployment);
  return [prefix + queue, prefix + QUEUE_MARK + queue];
}

async function add(tx: Transaction, deployment: string, jobs: NewJob[]): Promise<void> {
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

/** A job that nobody has taken up for so long is that of a gateway that was removed. */
export function deleteExpiredGatewayRows(tx: Transaction): void {
  tx.run("DELETE FROM gateway_values WHERE expires_at < ?", Date.now());
  const abandoned = "SELECT lane FROM gateway_jobs WHERE due_at < ?";
  tx.run(`DELETE FROM gateway_jobs WHERE lane IN (${abandoned})`, Date.now() - REMEMBERED_MS);
}

/** Resolves to whether there were any. The marks of what has been seen stay, or a repeated delivery would be new. */
export async function deleteGatewayRowsOf(tx: Transaction, owner: string): Promise<boolean> {
  const values = await tx.all("DELETE FROM gateway_values WHERE owner = ? RETURNING 1", owner);
  const lanes = await tx.all<{ lane: string }>("SELECT DISTINCT lane FROM gateway_jobs WHERE owner = ?", owner);
  for (const { lane } of lanes) tx.exclude(`lane ${lane}`);
  for (const { lane } of lanes) {
    tx.run("DELETE FROM gateway_jobs WHERE lane = ? AND owner = ?", lane, owner);
    tx.run(`${MAKE_FIRST_DUE} AND due_at IS NULL AND run IS NULL`, Date.now(), lane);
  }
  return values.length + lanes.length > 0;
}

export function createGatewayStore(db: Database, deployment: string): GatewayStore {
  return {
    add: (jobs) => db.write(true, (tx) => add(tx, deployment, jobs)),
    async claim(queue, holder, limit, until) {
      // Looking first keeps an idle process from taking the write lock.
      const sql = "SELECT queue FROM gateway_jobs WHERE queue = ANY(?) AND due_at <= ? LIMIT 1";
      const names = namesOf(deployment, queue);
      if (!(await db.get(sql, names, Date.now()))) return [];
      const rows = await db.write(false, async (tx) => {
        const due: { id: number }[] = [];
        for (const name of names)
          due.push(
            ...(await tx.all<{ id: number }>(`${DUE} FOR UPDATE SKIP LOCKED`, name, Date.now(), limit - due.length)),
          );
        const sql = `UPDATE gateway_jobs SET holder = ?, due_at = ?, attempts = attempts + 1 WHERE id = ANY(?)
          RETURNING id, lane, payload, attempts`;
        const ids = due.map(({ id }) => id);
        return tx.all<{ id: number; lane: string; payload: string; attempts: number }>(sql, holder, until, ids);
      });
      return rows.map((row) => ({
        ...row,
        lane: row.lane.slice(prefixOf(deployment).length),
        payload: JSON.parse(row.payload),
      }));
    },
    async renew(holder, until) {
      const sql = "UPDATE gateway_jobs SET due_at = ? WHERE holder = ? RETURNING id";
      return (await db.write(false, (tx) => tx.all<{ id: number }>(sql, until, holder))).map(({ id }) => id);
    },
    settle: ({ id, lane: laneName }, holder, outcome) =>
      db.write(false, async (tx) => {
        if (outcome.is === "due") {
          const sql = "UPDATE gateway_jobs SET holder = NULL, due_at = ? WHERE id = ? AND holder = ?";
          return tx.run(sql, Math.max(Date.now(), Math.ceil(outcome.at)), id, holder);
        }
        if (outcome.is === "parked") {
          const sql = `UPDATE gateway_jobs SET holder = NULL, due_at = NULL, attempts = 0, run = ?, epoch = ?
            WHERE id = ? AND holder = ?`;
          return tx.run(sql, outcome.runId, outcome.epoch, id, holder);
        }
        const lane = prefixOf(deployment) + laneName;
        tx.exclude(`lane ${lane}`);
        const sql = "DELETE FROM gateway_jobs WHERE id = ? AND holder = ? RETURNING owner";
        const ended = await tx.get<{ owner?: string }>(sql, id, holder);
        if (!ended) return;
        tx.run(MAKE_FIRST_DUE, Date.now() + (outcome.pauseMs ?? 0), lane);
        await add(tx, deployment, outcome.next?.map((job) => ({ ...job, owner: ended.owner })) ?? []);
      }),
    async epochOf(runId) {
      const sql = "SELECT epoch FROM runs r JOIN sessions s ON s.key = r.session WHERE r.id = ?";
      return (await db.get<{ epoch: number }>(sql, runId))?.epoch ?? 0;
    },
    async wakeParked() {
      const ids = (await db.all<{ id: number }>(MOVED_ON)).map(({ id }) => id);
      const sql = "UPDATE gateway_jobs SET due_at = ?, run = NULL WHERE id = ANY(?) AND run IS NOT NULL";
      if (ids.length) await db.write(false, (tx) => tx.run(sql, Date.now(), ids));
    },
    async get(key) {
      // What format 2 stored has no prefix, and is production's if there is one.
      const sql = `SELECT value FROM gateway_values WHERE key IN (?1, ?2) AND expires_at > ?3
        AND (key = ?1 OR NOT EXISTS (SELECT 1 FROM deployments WHERE deployments.key = '')) ORDER BY length(key) DESC`;
      const row = await db.get<{ value: string }>(sql, prefixOf(deployment) + key, key, Date.now());
      return row && JSON.parse(row.value);
    },
    set(key, value, keepMs = Number.MAX_SAFE_INTEGER, owner) {
      const sql = `INSERT INTO gateway_values VALUES (?, ?, ?, ?)
        ON CONFLICT (key) DO UPDATE SET value = excluded.value, expires_at = excluded.expires_at, owner = excluded.owner`;
      const expiresAt = Math.min(Date.now() + keepMs, Number.MAX_SAFE_INTEGER);
      return db.write(false, (tx) =>
        tx.run(sql, prefixOf(deployment) + key, JSON.stringify(value), expiresAt, owner ?? null),
      );
    },
  };
}
