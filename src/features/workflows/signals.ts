import { hasEnded } from "../../core/api/run.ts";
import type { SignalOptions, SignalReceipt } from "../../core/api/workflow.ts";
import { AgentfoldError } from "../../core/errors/error.ts";
import { checkId, invalidRequest, notFound } from "../../core/errors/refusals.ts";
import { toJson } from "../../core/json/to-json.ts";
import type { Engine } from "../../engine/engine.ts";
import { checkMessageSize } from "../../engine/runs/message-size.ts";
import { type Caller, isAdmin } from "../../runtime/access/rules.ts";
import { type Signal, SignalStore } from "./signal-store.ts";
import type { ValueType } from "./value-types.ts";

/** Those of an agent and its subagents. */
export type KnownTypes = ReadonlyMap<string, ValueType>;

export async function deliver({ host, runs }: Engine, types: KnownTypes, signal: Signal): Promise<SignalReceipt> {
  checkMessageSize("The signal", host.limits, signal.value);
  const store = new SignalStore(host.store);
  const earlier = await store.receiptOf(signal);
  if (earlier) return earlier;
  // The receiver checks again, since another may have come first by then.
  const { problem } = (await types.get((await store.receiverOf(signal))?.type ?? "")?.take(signal.value)) ?? {};
  if (problem) throw invalidRequest(`The signal does not fit what the run waits for: ${problem}.`);
  const { receipt, woken } = await store.send(signal);
  if (woken) runs.noticeInbox(woken);
  host.log.info("signal", { runId: receipt.runId ?? signal.runId, status: receipt.status });
  return receipt;
}

/** Resolves once the signal is on disk. */
export async function sendSignal(
  engine: Engine,
  types: KnownTypes,
  caller: Caller,
  { key, value = null, tenant: given, runId, idempotencyKey }: SignalOptions & { key: string; value?: unknown },
): Promise<SignalReceipt> {
  if (!isAdmin(caller.user) || caller.isConfined)
    throw new AgentfoldError("forbidden", "Only an admin may send a signal.");
  checkId("The key", key ?? "");
  checkId("The tenant", given ?? undefined);
  checkId("The idempotency key", idempotencyKey);
  const own = caller.user.tenant;
  if (own !== undefined && given !== undefined && given !== own)
    throw new AgentfoldError("forbidden", "An admin of one tenant may send signals only to its runs.");
  const run = runId === undefined ? undefined : await engine.runs.find(caller, runId);
  // To name a run is to name its tenant.
  const tenant = given === undefined ? (run ? run.caller.user.tenant : own) : (given ?? undefined);
  if (run && run.caller.user.tenant !== tenant) throw notFound("run in that tenant");
  const sentAs = idempotencyKey && JSON.stringify([caller.owner, idempotencyKey]);
  const signal = { key, value: toJson(value), tenant, runId, sentAs };
  // One that has failed may be retried.
  if (
    run &&
    hasEnded(run.status) &&
    run.status !== "failed" &&
    !(await new SignalStore(engine.host.store).receiptOf(signal))
  )
    throw new AgentfoldError("run-ended", "The run has ended, so it can receive no signal.");
  return deliver(engine, types, signal);
}
