import type { Log } from "../../core/api/run.ts";
import type { Delegate } from "../../core/config/definition.ts";
import { withCallsMade } from "../../runtime/calls/calls-made.ts";
import type { CallSite } from "../../runtime/calls/run-port.ts";
import { Wait } from "../../runtime/calls/wait.ts";
import { type RunEnded, textOf } from "../../runtime/log/entries.ts";
import type { RunState } from "../../runtime/log/run-state.ts";

export function describeFailure(name: string, state: RunState, { error }: RunEnded): string {
  // What a provider or a failing hook says can name hosts, files and variables, which the model would pass on.
  const reason = error?.code === "refused" ? error.message : error?.code;
  const cause = error ? `${name} could not finish (${reason}).` : `The run was cancelled before ${name} had finished.`;
  return withCallsMade(cause, state);
}

/** Starts the call's child run, or rejoins it, and carries it on until it ends or waits. */
export async function delegate({ id, name }: Delegate, task: string, site: CallSite, log: Log): Promise<string | Wait> {
  const child = await site.runChild({ text: task, agent: id });
  if (!child?.ended) return new Wait();
  const { ended, lastStep } = child;
  if (ended.status === "failed")
    log.warn("A subagent failed.", { runId: site.run.id, agent: id, error: ended.error?.message });
  if (ended.status !== "completed") throw new Error(describeFailure(name, child, ended));
  const answer = textOf(lastStep?.parts ?? []);
  return ended.error ? `${answer}\n\n[${name} stopped early: ${ended.error.message}]` : answer;
}
