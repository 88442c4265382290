import { nextTime } from "../../core/time/timetable.ts";
import type { Writer } from "../../engine/store/tables.ts";
import { IS_OPEN } from "./firing-store.ts";
import { setNextTime } from "./own-timers.ts";

const REASON = "It was due before a backup was restored, and may have run already.";

/** Resolves to how many due times it passed over. */
export async function passOverTimers(tx: Writer, now: number): Promise<number> {
  const sql = "SELECT id, cron, timezone FROM timers WHERE coalesce(next_at, own_next_at) <= ?";
  const due = await tx.all<{ id: string; cron: string | null; timezone: string }>(sql, now);
  for (const { id, cron, timezone } of due) {
    setNextTime(tx, id, cron === null ? null : (nextTime({ cron, timezone }, now) ?? null));
    tx.run("UPDATE timers SET paused_for = ? WHERE id = ?", cron === null ? REASON : null, id);
  }
  const cancel = `UPDATE firings SET status = 'cancelled', reason = ?, holder = NULL, look_at = NULL
    WHERE ${IS_OPEN} AND run IS NULL RETURNING 1`;
  return due.length + (await tx.all(cancel, REASON)).length;
}
