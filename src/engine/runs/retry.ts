import { AgentfoldError } from "../../core/errors/error.ts";
import { notFound } from "../../core/errors/refusals.ts";
import { type Caller, isAdmin } from "../../runtime/access/rules.ts";
import { lastWaitOutcome, RunState } from "../../runtime/log/run-state.ts";
import type { RunStore } from "../store/store.ts";

/** A refusal by a hook, or a run that kills its process, is not for its own user to overrule. */
const MODEL_FAILURE =
  /^(model-|(invalid-output|output-unchecked|output-limit|compaction-failed|token-limit|cost-limit)$)/;

export interface RetryOptions {
  inBackground?: boolean;
  /** Whether a workflow's step may run again although its outcome is unknown, or a person has rejected it. */
  force?: boolean;
}

const notRetryable = (message: string): AgentfoldError => new AgentfoldError("run-not-retryable", message);

/** Follows the failure down to the call that a retry would run again. */
function checkFailedCall({ ended, calls }: RunState, force: boolean): void {
  const call = calls.get(ended?.failedAt?.callId ?? "");
  if (!call) return;
  const { name } = call.part;
  if (ended?.failedAt?.isActedOn)
    throw notRetryable(`Other steps have started since "${name}" failed, so it cannot run again. Start a new run.`);
  if (call.child) checkFailedCall(call.child.state, force);
  else if (call.outcome?.status === "unknown" && !force)
    throw new AgentfoldError(
      "needs-force",
      `"${name}" may have taken effect. Check that it has not, then retry with force.`,
    );
  else if (lastWaitOutcome(call) === "rejected" && !force)
    throw new AgentfoldError(
      "needs-force",
      `A person has rejected "${name}". To ask again all the same, retry with force.`,
    );
}

/** Resolves once it is stored that the run goes on from its last entry. The caller must be able to see the run. */
export async function storeRetry(
  store: RunStore,
  caller: Caller,
  runId: string,
  { inBackground = false, force = false }: RetryOptions,
): Promise<void> {
  const run = await store.read(runId);
  if (!run) throw notFound("run");
  const state = RunState.of(run.entries);
  const { request, prepared, ended } = state;
  if (request.refusal) throw notRetryable("The run's message was not stored. Send it again.");
  if (run.status === "failed" && request.driver && !prepared && !ended?.failedAt && !ended?.keepsCalls)
    throw notRetryable("A retry repeats no call or command, so this run would only fail again. Start a new one.");
  if (run.status === "failed" && !isAdmin(caller.user) && !MODEL_FAILURE.test(ended?.error?.code ?? ""))
    throw new AgentfoldError("forbidden", "Only an admin may retry a run that did not fail because of its model.");
  checkFailedCall(state, force);
  await store.retry(runId, { inBackground, force, openWaits: state.openWaits.map(({ id }) => id) });
}
