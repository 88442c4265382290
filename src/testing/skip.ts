import type { Duration } from "../core/api/workflow.ts";
import { AgentfoldError } from "../core/errors/error.ts";
import { DURATION_RULE, parseDuration } from "../core/time/duration.ts";
import type { Outcome, Sandbox } from "./sandbox.ts";

function timeAfter(now: number, span: Duration | Date): number {
  const ms = span instanceof Date ? span.getTime() - now : typeof span === "string" ? parseDuration(span) : span;
  if (typeof ms === "number" && ms >= 0 && Number.isFinite(ms)) return now + ms;
  throw new AgentfoldError("invalid-test", `skip takes ${DURATION_RULE}, milliseconds or a date in the future.`);
}

/** Ends each wait that is due within the span, in order, and lets the run go on in between. With no span, the next one. */
export async function skip(sandbox: Sandbox, rested: Outcome, span?: Duration | Date): Promise<Outcome> {
  const { time } = sandbox;
  let outcome = await rested.carryOn();
  const end = span === undefined ? outcome.deadlines[0]?.at : timeAfter(time.now, span);
  if (end === undefined)
    throw new AgentfoldError("invalid-test", "The run waits for nothing that time would end. Say how long to skip.");
  // The real time that this takes must not push the last wait of a series past the end.
  const startedAt = Date.now();
  const limit = (): number => end + (span === undefined || span instanceof Date ? 0 : Date.now() - startedAt);
  for (let [next] = outcome.deadlines; next && next.at <= limit(); [next] = outcome.deadlines) {
    await time.moveTo(next.at);
    const due = outcome.deadlines.filter(({ at }) => at <= time.now);
    outcome = await outcome.carryOn(async ({ host, runs }, run) => {
      for (const { waitId: id } of due)
        await host.store.approvals.resolve({ type: "wait.resolved", id, outcome: "expired", at: Date.now() });
      runs.noticeInbox(run);
    });
  }
  await time.moveTo(end);
  return outcome;
}
