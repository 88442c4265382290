// A session has the format of the newest process that wrote to it, and an older process leaves it alone.
// Those of format 2 do not know that, so the triggers in `format-3.ts` make them.
import type { WaitResolved } from "../../runtime/log/entries.ts";
import type { SessionKey } from "../../runtime/store/store.ts";
import type { Transaction } from "../database.ts";
import { MIGRATIONS } from "../migrations.ts";

export const FORMAT: number = MIGRATIONS.length;

/** Starts the name of a queue of jobs that older processes must not serve. */
export const QUEUE_MARK = `${FORMAT}:`;

export function raiseFormat(tx: Transaction, session: SessionKey): void {
  // A job that follows one of the session's runs reads its log.
  tx.run(
    `UPDATE gateway_jobs SET queue = '${QUEUE_MARK}' || queue WHERE deployment = '' AND queue NOT LIKE '%:%'
      AND owner = (SELECT owner FROM sessions WHERE key = ? AND format < ${FORMAT})`,
    session,
  );
  tx.run(`UPDATE sessions SET format = ${FORMAT} WHERE key = ? AND format < ${FORMAT}`, session);
}

const VERDICTS = { fulfilled: "approve", rejected: "reject", expired: "expire", withdrawn: "reject" };

/** A node of format 2 may hold a session of that format or take it up, so a decision for it is stored in its words. */
export async function wordedFor(tx: Transaction, session: SessionKey, resolution: WaitResolved): Promise<WaitResolved> {
  if (await tx.get("SELECT 1 FROM sessions WHERE key = ? AND format > 2", session)) return resolution;
  const { outcome, at, value, ...rest } = resolution;
  return { ...rest, type: "approval.decided", decision: VERDICTS[outcome], decidedAt: at, answer: value } as never;
}
