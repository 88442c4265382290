import { type Feedback, LONGEST_COMMENT, type NewFeedback, RATINGS } from "../core/api/feedback.ts";
import { hasEnded } from "../core/api/run.ts";
import type { SessionRun } from "../core/api/session.ts";
import { AgentfoldError } from "../core/errors/error.ts";
import { invalidRequest } from "../core/errors/refusals.ts";
import type { Caller } from "../runtime/access/rules.ts";
import type { RunRecord } from "../runtime/store/store.ts";
import type { FeedbackStore } from "./store/feedback-store.ts";

/** An admin sees the run too, but must not overwrite a complaint. */
export function checkMayRate(caller: Caller, run: RunRecord): void {
  if (caller.owner !== run.caller.owner)
    throw new AgentfoldError("forbidden", "Only the user who got an answer can give feedback on it.");
}

/** Replaces what the run had. */
export async function giveFeedback(store: FeedbackStore, run: RunRecord, given: NewFeedback): Promise<Feedback> {
  const { rating, comment: typed = "" } = given;
  if (!RATINGS.includes(rating)) throw invalidRequest(`"rating" must be one of ${RATINGS.join(", ")}.`);
  if (typeof typed !== "string" || typed.length > LONGEST_COMMENT)
    throw invalidRequest(`"comment" must be text of at most ${LONGEST_COMMENT} characters.`);
  if (!hasEnded(run.status)) throw new AgentfoldError("run-not-ended", "Give feedback once the run has ended.");
  const comment = typed.toWellFormed().replaceAll("\0", "").trim();
  const feedback = { rating, ...(comment && { comment }), at: new Date().toISOString() };
  await store.set(run, feedback);
  return feedback;
}

/** Queued runs come last and can be large, so only those before them are gathered. */
export async function* withFeedback(store: FeedbackStore, runs: AsyncIterable<SessionRun>): AsyncGenerator<SessionRun> {
  const started: SessionRun[] = [];
  async function* flush(): AsyncGenerator<SessionRun> {
    const given = await store.of(started.map(({ runId }) => runId));
    for (const run of started.splice(0)) yield given.has(run.runId) ? { ...run, feedback: given.get(run.runId) } : run;
  }
  for await (const run of runs) {
    if (run.queued) {
      yield* flush();
      yield run;
    } else started.push(run);
  }
  yield* flush();
}
