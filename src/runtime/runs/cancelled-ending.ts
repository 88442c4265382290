import { CANCELLED, failure } from "../calls/driver.ts";
import { type RunEnded, resultText } from "../log/entries.ts";
import type { RunState } from "../log/run-state.ts";

/** A run that was cancelled ends so, unless a step of its tidying up has failed. Somebody has to see that, and retry it. */
export function cancelledEnding(state: RunState, ending: RunEnded): RunEnded {
  const cancelled = { ...CANCELLED, withdraws: ending.withdraws };
  if (state.isForced) return cancelled;
  const cause = state.calls.get(ending.failedAt?.callId ?? "");
  if (cause && !cause.isCancelled && !cause.isTidyingUp) return ending;
  const untidy = state.finished.find(
    ({ isTidyingUp, child }) => isTidyingUp && child?.state.ended?.status === "failed",
  );
  if (!untidy) return cancelled;
  const message = `It was cancelled, but could not tidy up. ${resultText(untidy.outcome?.result)}`;
  const own = { callId: untidy.part.id, seen: state.finished.length, isActedOn: state.request.replays };
  return { ...failure({ code: "tool-failed", message }), failedAt: (cause === untidy && ending.failedAt) || own };
}
