import type { CallSite } from "../../runtime/calls/tool-call.ts";
import { Wait } from "../../runtime/calls/tools/wait.ts";
import type { Turn } from "../../runtime/calls/turn.ts";
import { type RunEnded, textOf } from "../../runtime/log/entries.ts";
import { argumentsOf, type ChildRun, type RunState } from "../../runtime/log/run-state.ts";
import type { Host } from "../../runtime/runs/host.ts";
import { RunLoop } from "../../runtime/runs/run-loop.ts";
import { startEntry } from "../../runtime/store/store.ts";
import { ChildJournal } from "./child-journal.ts";

const SHOWN_ARGUMENTS = 200;

function childTurn(host: Host, { turn, call }: CallSite, child: ChildRun): Turn {
  const parentCallId = call.part.id;
  return {
    host,
    parent: turn,
    lease: turn.lease,
    journal: new ChildJournal(turn.journal, parentCallId, child, host.limits.resultCharacters),
    feed: {
      attempt: undefined,
      beginAttempt: () => {},
      stream: () => {},
      report: (callId, message, origin = { agent: host.id, parentCallId }) => turn.feed.report(callId, message, origin),
    },
  };
}

/** Names what the subagent had already done, or its parent would have it done again. */
function describeFailure(name: string, state: RunState, { error }: RunEnded): string {
  const acts = [...state.allCalls()]
    .filter(({ started }) => started && !started.idempotent)
    .map((call) => {
      const args = JSON.stringify(argumentsOf(call)).slice(0, SHOWN_ARGUMENTS);
      return `\n- ${call.part.name} ${args}: ${call.outcome?.status ?? "unknown"}`;
    });
  // What a provider or a failing hook says can name hosts, files and variables, which the model would pass on.
  const reason = error?.code === "refused" ? error.message : error?.code;
  const cause = error ? `${name} could not finish (${reason}).` : `The run was cancelled before ${name} had finished.`;
  return acts.length ? `${cause} It had made these calls:${acts.join("")}` : cause;
}

/** Starts the call's child run, or rejoins it, and carries it on until it ends or waits. */
export async function delegate(host: Host, task: string, site: CallSite): Promise<string | Wait> {
  const { turn, call } = site;
  if (!call.child && !turn.journal.state.isCancelled) {
    const entry = startEntry(turn.lease.run.id, { text: task, agent: host.id });
    turn.journal.record({ type: "delegated", callId: call.part.id, entry });
  }
  const { child } = call;
  if (!child) return new Wait();
  if (!child.state.ended) await site.runInner(new RunLoop(childTurn(host, site, child)));
  const { ended, lastStep } = child.state;
  if (!ended) return new Wait();
  if (ended.status === "failed")
    host.log.warn("A subagent failed.", { runId: turn.lease.run.id, agent: host.id, error: ended.error?.message });
  if (ended.status !== "completed") throw new Error(describeFailure(host.settings.name, child.state, ended));
  const answer = textOf(lastStep?.parts ?? []);
  return ended.error ? `${answer}\n\n[${host.settings.name} stopped early: ${ended.error.message}]` : answer;
}
