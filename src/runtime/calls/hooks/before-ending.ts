import type { RunEnded } from "../../log/entries.ts";
import type { CallHost } from "../call-host.ts";
import type { RunPort } from "../run-port.ts";
import { hooksOf, reportHookFailure } from "./run-hooks.ts";

/** Shows the hooks how the run is about to end. If `afterRun` throws, a run that would complete fails. */
export async function beforeEnding(
  { host, run, journal }: RunPort & { host: CallHost },
  ending: RunEnded,
  signal: AbortSignal,
): Promise<RunEnded> {
  if (!host.hooks.has("afterRun") && !host.hooks.has("onError")) return ending;
  const hooks = hooksOf({ host, run, journal }, signal);
  const { status, error, data } = ending;
  if (status === "failed" && error) await hooks.onError(error);
  try {
    await hooks.afterRun({ ...journal.state.result({ ...run, status }), error, data });
    return ending;
  } catch (thrown) {
    // The loop is about to hear of the cancellation or the shutdown, and will not store this ending.
    if (signal.aborted) return ending;
    const failure = reportHookFailure(host, thrown);
    if (status !== "completed") return ending;
    await hooks.onError(failure);
    return { type: "run.ended", status: "failed", error: failure };
  }
}
