// The store that was backed up may have worked on afterwards. Doing that work again would repeat its calls.

import { nextTime } from "../../core/time/timetable.ts";
import type { Database, Transaction } from "../database.ts";
import { setNextTime } from "../deployments/timers.ts";
import { createRunStore } from "../run-store.ts";

const REASON = "It was due before a backup was restored, and may have run already.";

async function passOverTimers(tx: Transaction, now: number): Promise<number> {
  const sql = "SELECT id, cron, timezone FROM timers WHERE coalesce(next_at, own_next_at) <= ?";
  const due = await tx.all<{ id: string; cron: string | null; timezone: string }>(sql, now);
  for (const { id, cron, timezone } of due) {
    const next = cron === null ? null : (nextTime({ cron, timezone }, now) ?? null);
    setNextTime(tx, id, next);
    tx.run("UPDATE timers SET paused_for = ? WHERE id = ?", cron === null ? REASON : null, id);
  }
  const open = await tx.all(
    `UPDATE firings SET status = 'cancelled', reason = ?, holder = NULL, look_at = NULL, own_look_at = NULL
      WHERE status = 'queued' AND run IS NULL RETURNING 1`,
    REASON,
  );
  return due.length + open.length;
}

export interface Overtaken {
  runs: number;
  timers: number;
  messages: number;
}

/** Gives up all work that was under way or has become due. What is planned for later cannot have been done, and stays. */
export async function giveUpOvertakenWork(db: Database, tx: Transaction): Promise<Overtaken> {
  const now = Date.now();
  const sql = "SELECT id FROM runs WHERE status IN ('running', 'waiting') OR (status = 'queued' AND start_at <= ?)";
  const unfinished = await tx.all<{ id: string }>(sql, now);
  // In the restore's own transaction, so that no crash leaves the runs to go on.
  const runs = createRunStore({ ...db, write: async (_durable, work) => work(tx) });
  for (const { id } of unfinished) await runs.post(id, { type: "cancelled" });
  const messages = await tx.all(
    "DELETE FROM gateway_jobs WHERE queue LIKE '% receive' OR queue LIKE '% send' RETURNING 1",
  );
  return { runs: unfinished.length, timers: await passOverTimers(tx, now), messages: messages.length };
}
