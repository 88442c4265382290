import { AgentfoldError } from "../../core/errors/error.ts";
import { notFound } from "../../core/errors/refusals.ts";
import { type Caller, isAdmin } from "../access/rules.ts";
import { RunState } from "../log/run-state.ts";
import type { RunStore } from "../store/store.ts";

/** A refusal by a hook, or a run that kills its process, is not for its own user to overrule. */
const MODEL_FAILURE =
  /^(model-|(invalid-output|output-unchecked|output-limit|compaction-failed|token-limit|cost-limit)$)/;

/** Resolves once it is stored that the run goes on from its last entry. The caller must be able to see the run. */
export async function storeRetry(store: RunStore, caller: Caller, runId: string, inBackground: boolean): Promise<void> {
  const run = await store.read(runId);
  if (!run) throw notFound("run");
  const { request, prepared, ended } = RunState.of(run.entries);
  if (run.status === "failed" && request.driver && !prepared)
    throw new AgentfoldError(
      "run-not-retryable",
      "A retry repeats no call or command, so this run would only fail again. Start a new one.",
    );
  if (run.status === "failed" && !isAdmin(caller.user) && !MODEL_FAILURE.test(ended?.error?.code ?? ""))
    throw new AgentfoldError("forbidden", "Only an admin may retry a run that did not fail because of its model.");
  await store.retry(runId, inBackground);
}
