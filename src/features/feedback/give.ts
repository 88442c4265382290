import { type Feedback, LONGEST_COMMENT, type NewFeedback, RATINGS } from "../../core/api/feedback.ts";
import { hasEnded } from "../../core/api/run.ts";
import { AgentfoldError } from "../../core/errors/error.ts";
import { invalidRequest } from "../../core/errors/refusals.ts";
import type { Runs } from "../../engine/runs/runs.ts";
import { checkRunExists, type Sql } from "../../engine/store/tables.ts";
import type { Caller } from "../../runtime/access/rules.ts";
import type { RunRecord } from "../../runtime/store/store.ts";

/** An admin sees the run too, but must not overwrite a complaint. */
export async function findOwn(runs: Runs, caller: Caller, runId: string): Promise<RunRecord> {
  const run = await runs.find(caller, runId);
  if (caller.owner === run.caller.owner) return run;
  throw new AgentfoldError("forbidden", "Only the user who got an answer can give feedback on it.");
}

const REPLACE = `INSERT INTO feedback VALUES (?, ?, ?, ?, ?, ?)
  ON CONFLICT (run) DO UPDATE SET rating = excluded.rating, comment = excluded.comment, at = excluded.at`;

/** Durable. Replaces what the run had. Throws `not-found` if the run has been deleted. */
export async function giveFeedback(db: Sql, run: RunRecord, given: NewFeedback): Promise<Feedback> {
  const { rating, comment: typed = "" } = given;
  if (!RATINGS.includes(rating)) throw invalidRequest(`"rating" must be one of ${RATINGS.join(", ")}.`);
  if (typeof typed !== "string" || typed.length > LONGEST_COMMENT)
    throw invalidRequest(`"comment" must be text of at most ${LONGEST_COMMENT} characters.`);
  if (!hasEnded(run.status)) throw new AgentfoldError("run-not-ended", "Give feedback once the run has ended.");
  const comment = typed.toWellFormed().replaceAll("\0", "").trim();
  const { owner, user } = run.caller;
  const at = new Date();
  await db.write(true, async (tx) => {
    await checkRunExists(tx, run.id);
    tx.run(REPLACE, run.id, owner, user.tenant ?? null, rating, comment || null, at.getTime());
  });
  return { rating, ...(comment && { comment }), at: at.toISOString() };
}

export const deleteFeedback = (db: Sql, { id }: RunRecord): Promise<void> =>
  db.write(true, (tx) => tx.run("DELETE FROM feedback WHERE run = ?", id));
