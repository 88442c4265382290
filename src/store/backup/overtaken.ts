// The store that was backed up may have worked on afterwards. Doing that work again would repeat its calls.

import { FEATURE_TABLES } from "../../features/list.ts";
import type { Database, Transaction } from "../database.ts";
import { createRunStore } from "../run-store.ts";

/** How much of each kind was given up. */
export type Overtaken = Record<string, number>;

/** Gives up all work that was under way or has become due. What is planned for later cannot have been done, and stays. */
export async function giveUpOvertakenWork(db: Database, tx: Transaction): Promise<Overtaken> {
  const now = Date.now();
  const sql = "SELECT id FROM runs WHERE status IN ('running', 'waiting') OR (status = 'queued' AND start_at <= ?)";
  const unfinished = await tx.all<{ id: string }>(sql, now);
  // In the restore's own transaction, so that no crash leaves the runs to go on.
  const runs = createRunStore({ ...db, write: async (_durable, work) => work(tx) });
  // With force, so that a workflow does not reverse what the old store has since completed.
  for (const { id } of unfinished) await runs.post(id, { type: "cancelled", force: true });
  const overtaken: Overtaken = { runs: unfinished.length };
  for (const { giveUp } of FEATURE_TABLES) Object.assign(overtaken, await giveUp?.(tx, now));
  return overtaken;
}
