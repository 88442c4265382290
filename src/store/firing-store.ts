import { newId } from "../core/system/ids.ts";
import { FIRING, type ScheduleStore, type StoredFiring } from "../runtime/store/schedule-store.ts";
import type { Database, Reader, Transaction, Value } from "./database.ts";
import type { OwnTimers } from "./deployments/timers.ts";

const KEPT = 100;

const SELECT = `SELECT f.id, f.timer, f.due_at AS "dueAt", f.is_manual AS "isManual", f.status, f.reason, f.holder,
  f.attempts, f.run AS "runId", r.status AS "runStatus", s.id AS "sessionId", s.owner
  FROM firings f LEFT JOIN runs r ON r.id = f.run LEFT JOIN sessions s ON s.key = r.session`;

const read = async (db: Reader, own: OwnTimers, where: string, ...values: Value[]): Promise<StoredFiring[]> =>
  (await db.all<StoredFiring>(`${SELECT} WHERE ${where}`, ...values)).map((row) => ({
    ...row,
    timer: own.nameOf(row.timer),
  }));

const firingOf = async (db: Reader, own: OwnTimers, id: string): Promise<StoredFiring | undefined> =>
  (await read(db, own, "f.id = ?", id))[0];

export const hasOpenFiring = async (tx: Transaction, timer: string): Promise<boolean> =>
  !!(await tx.get("SELECT 1 FROM firings WHERE timer = ? AND status = 'queued' LIMIT 1", timer));

/** Only one with the status "queued" is open. */
export function addFiring(
  tx: Transaction,
  { deployment, lookColumn }: OwnTimers,
  timer: string,
  { dueAt, status, reason, isManual }: Pick<StoredFiring, "dueAt" | "status"> & Partial<StoredFiring>,
  lookAt = dueAt,
): string {
  const id = newId(FIRING);
  tx.run(
    `INSERT INTO firings (id, deployment, timer, due_at, is_manual, status, reason, ${lookColumn}) VALUES (?, ?, ?, ?, ?, ?, ?, ?)`,
    ...[id, deployment, timer, dueAt, isManual ?? 0, status, reason ?? null, status === "queued" ? lookAt : null],
  );
  tx.run(
    `DELETE FROM firings WHERE timer = ?1 AND status <> 'queued'
      AND id <= (SELECT id FROM firings WHERE timer = ?1 ORDER BY id DESC LIMIT 1 OFFSET ${KEPT})`,
    timer,
  );
  return id;
}

/** The time for the process that was asked to take a manual firing, before the leader does. */
const HEAD_START_MS = 1000;

export const createFiringStore = (
  db: Database,
  own: OwnTimers,
): Pick<ScheduleStore, "fireNow" | "open" | "take" | "release" | "postpone" | "end" | "firing" | "history"> => ({
  fireNow: (timer, mayOverlap, dueAt) =>
    db.write(true, async (tx) => {
      tx.exclude("timers");
      if (!mayOverlap && (await hasOpenFiring(tx, own.idOf(timer)))) return undefined;
      const lookAt = Date.now() + HEAD_START_MS;
      return firingOf(tx, own, addFiring(tx, own, own.idOf(timer), { dueAt, status: "queued", isManual: 1 }, lookAt));
    }),
  open: (filter) =>
    "timers" in filter
      ? read(db, own, "f.timer = ANY(?) AND f.status = 'queued'", filter.timers.map(own.idOf))
      : read(
          db,
          own,
          `f.deployment = ? AND f.${own.lookColumn} <= ? ORDER BY f.${own.lookColumn} LIMIT ?`,
          own.deployment,
          filter.now,
          filter.limit,
        ),
  async take({ id, attempts }) {
    const sql = `UPDATE firings SET holder = ?, attempts = attempts + 1
      WHERE id = ? AND attempts = ? AND status = 'queued' AND run IS NULL RETURNING 1`;
    return !!(await db.write(false, (tx) => tx.get(sql, db.holders.enlist(), id, attempts)));
  },
  release: ({ id }, runId, lookAt) =>
    db.write(true, (tx) => {
      const sql = `UPDATE firings SET holder = NULL, run = ?, ${own.lookColumn} = ? WHERE id = ? AND holder = ?`;
      tx.run(sql, runId, lookAt, id, db.holders.self);
    }),
  postpone: ({ id }, lookAt) =>
    db.write(false, (tx) =>
      tx.run(`UPDATE firings SET ${own.lookColumn} = ? WHERE id = ? AND status = 'queued'`, lookAt, id),
    ),
  end: ({ id, timer: name, holder }, { status, reason }, mostFailures) =>
    db.write(true, async (tx) => {
      const sql = `UPDATE firings SET status = ?, reason = ?, holder = NULL, ${own.lookColumn} = NULL
        WHERE id = ? AND status = 'queued' AND coalesce(holder, '') = ? RETURNING 1`;
      if (!(await tx.get(sql, status, reason ?? null, id, holder ?? ""))) return;
      const timer = own.idOf(name);
      if (status === "completed") tx.run("UPDATE timers SET failures = 0 WHERE id = ? AND failures > 0", timer);
      if (status !== "failed") return;
      tx.run("UPDATE timers SET failures = failures + 1 WHERE id = ?", timer);
      tx.run(
        `UPDATE timers SET ${own.nextColumn} = NULL, paused_for = ?
          WHERE id = ? AND owner IS NOT NULL AND ${own.nextColumn} IS NOT NULL AND failures >= ?`,
        ...[`It failed ${mostFailures === 1 ? "once" : `${mostFailures} times in a row`}.`, timer, mostFailures],
      );
    }),
  firing: (id) => firingOf(db, own, id),
  history: (timer, limit) => read(db, own, "f.timer = ? ORDER BY f.id DESC LIMIT ?", own.idOf(timer), limit),
});
