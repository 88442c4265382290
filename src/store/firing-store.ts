import { newId } from "../core/system/ids.ts";
import { FIRING, type ScheduleStore, type StoredFiring } from "../runtime/store/schedule-store.ts";
import type { Database, Reader, Transaction } from "./database.ts";

const KEPT = 100;

const SELECT = `SELECT f.id, f.timer, f.due_at AS "dueAt", f.is_manual AS "isManual", f.status, f.reason, f.holder,
  f.attempts, f.run AS "runId", r.status AS "runStatus", s.id AS "sessionId", s.owner
  FROM firings f LEFT JOIN runs r ON r.id = f.run LEFT JOIN sessions s ON s.key = r.session`;

const firingOf = (db: Reader, id: string): Promise<StoredFiring | undefined> => db.get(`${SELECT} WHERE f.id = ?`, id);

export const hasOpenFiring = async (tx: Transaction, timer: string): Promise<boolean> =>
  !!(await tx.get("SELECT 1 FROM firings WHERE timer = ? AND status = 'queued' LIMIT 1", timer));

/** Only one with the status "queued" is open. */
export function addFiring(
  tx: Transaction,
  timer: string,
  { dueAt, status, reason, isManual }: Pick<StoredFiring, "dueAt" | "status"> & Partial<StoredFiring>,
  lookAt = dueAt,
): string {
  const id = newId(FIRING);
  tx.run(
    "INSERT INTO firings (id, timer, due_at, is_manual, status, reason, look_at) VALUES (?, ?, ?, ?, ?, ?, ?)",
    ...[id, timer, dueAt, isManual ?? 0, status, reason ?? null, status === "queued" ? lookAt : null],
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
): Pick<ScheduleStore, "fireNow" | "open" | "take" | "release" | "postpone" | "end" | "firing" | "history"> => ({
  fireNow: (timer, mayOverlap, dueAt) =>
    db.write(true, async (tx) => {
      tx.exclude("timers");
      if (!mayOverlap && (await hasOpenFiring(tx, timer))) return undefined;
      const lookAt = Date.now() + HEAD_START_MS;
      return firingOf(tx, addFiring(tx, timer, { dueAt, status: "queued", isManual: 1 }, lookAt));
    }),
  open: (filter) =>
    "timers" in filter
      ? db.all(`${SELECT} WHERE f.timer = ANY(?) AND f.status = 'queued'`, filter.timers)
      : db.all(`${SELECT} WHERE f.look_at <= ? ORDER BY f.look_at LIMIT ?`, filter.now, filter.limit),
  async take({ id, attempts }) {
    const sql = `UPDATE firings SET holder = ?, attempts = attempts + 1
      WHERE id = ? AND attempts = ? AND status = 'queued' AND run IS NULL RETURNING 1`;
    return !!(await db.write(false, (tx) => tx.get(sql, db.holders.enlist(), id, attempts)));
  },
  release: ({ id }, runId, lookAt) =>
    db.write(true, (tx) => {
      const sql = "UPDATE firings SET holder = NULL, run = ?, look_at = ? WHERE id = ? AND holder = ?";
      tx.run(sql, runId, lookAt, id, db.holders.self);
    }),
  postpone: ({ id }, lookAt) =>
    db.write(false, (tx) => tx.run("UPDATE firings SET look_at = ? WHERE id = ? AND status = 'queued'", lookAt, id)),
  end: ({ id, timer, holder }, { status, reason }, mostFailures) =>
    db.write(true, async (tx) => {
      const sql = `UPDATE firings SET status = ?, reason = ?, holder = NULL, look_at = NULL
        WHERE id = ? AND status = 'queued' AND coalesce(holder, '') = ? RETURNING 1`;
      if (!(await tx.get(sql, status, reason ?? null, id, holder ?? ""))) return;
      if (status === "completed") tx.run("UPDATE timers SET failures = 0 WHERE id = ? AND failures > 0", timer);
      if (status !== "failed") return;
      tx.run("UPDATE timers SET failures = failures + 1 WHERE id = ?", timer);
      tx.run(
        `UPDATE timers SET next_at = NULL, paused_for = ?
          WHERE id = ? AND owner IS NOT NULL AND next_at IS NOT NULL AND failures >= ?`,
        ...[`It failed ${mostFailures === 1 ? "once" : `${mostFailures} times in a row`}.`, timer, mostFailures],
      );
    }),
  firing: (id) => firingOf(db, id),
  history: (timer, limit) => db.all(`${SELECT} WHERE f.timer = ? ORDER BY f.id DESC LIMIT ?`, timer, limit),
});
