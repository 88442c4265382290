import { hasEnded } from "../../core/api/run.ts";
import { isAgentfoldError } from "../../core/errors/error.ts";
import type { Engine } from "../../engine/engine.ts";
import type { Job, JobOutcome } from "../../engine/store/jobs.ts";
import type { Caller } from "../../runtime/access/rules.ts";
import { type Logged, resultText, type ToolOutcome } from "../../runtime/log/entries.ts";
import { RunState } from "../../runtime/log/run-state.ts";
import { destinationOf, followJob, originOf } from "../gateways/delivery.ts";
import { type Origin, OUTCOME, type Outcome } from "./brief.ts";

export interface Watched {
  runId: string;
  caller: Caller;
  origin: Origin;
}

const DELETED: ToolOutcome = {
  status: "unknown",
  result: "The call's session was deleted, which stopped it. It may or may not have taken effect.",
};

function outcomeOf({ calls, ended, isCancelled }: RunState): ToolOutcome {
  const outcome = calls.values().next().value?.outcome;
  if (!outcome)
    return { status: "error", result: ended?.error?.message ?? "The call was cancelled before it started." };
  const { status, result } = outcome;
  if (status === "ok" || !isCancelled) return { status, result };
  return { status, result: `Someone cancelled the call. ${resultText(result)}` };
}

/**
 * Starts the turn that takes the outcome back, unless that has been done or its session is gone. `entries` are those of
 * the work, if it still exists. Work that is retried has another outcome, which goes back too.
 */
export async function report(
  { host, runs, jobs }: Engine,
  { runId, caller, origin }: Watched,
  entries: readonly Logged[] | undefined,
): Promise<void> {
  const { session, sessionId, agent, profile, call, depth } = origin;
  const state = RunState.of(entries ?? []);
  const brief: Outcome = { runId, call, depth, files: state.files, ...(entries ? outcomeOf(state) : DELETED) };
  const retries = entries?.filter(({ entry }) => entry.type === "run.retried").length ?? 0;
  const turn = await runs
    .store({
      ...{ session, sessionId, caller, agent: agent ?? host.settings.name, parent: runId },
      request: { text: "", driver: OUTCOME, agent, profile, brief, isPatient: true },
      uploads: [],
      isBackground: false,
      isAside: true,
      idempotencyKey: `outcome of ${runId} ${retries}`,
    })
    .catch((error: unknown) => {
      if (!isAgentfoldError(error) || error.code !== "not-found") throw error;
    });
  const destination = destinationOf(caller);
  if (!turn || !destination) return;
  const job = followJob(turn, destination, { isReply: !!originOf(caller) });
  await host.store.jobs.add([job]);
  jobs.look(job.queue);
}

/** The work's driver reports as well, and sooner. This also hears of work that ends without it, or is deleted. */
export async function watchWork(engine: Engine, { payload }: Job<Watched>): Promise<JobOutcome> {
  const { jobs, runs } = engine.host.store;
  const mark = await jobs.markOf(payload.runId);
  if (mark.status && !hasEnded(mark.status)) return { is: "parked", at: mark };
  const work = await runs.read(payload.runId);
  // It has just been retried.
  if (work && !hasEnded(work.status)) return { is: "parked", at: mark };
  await report(engine, payload, work?.entries);
  return { is: "done", againIfRetried: mark.status === "failed" ? mark : undefined };
}
