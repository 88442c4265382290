import type { RunRequest, TraceCarrier } from "../log/entries.ts";
import type { Journal } from "../log/journal.ts";
import type { CallState, RunState } from "../log/run-state.ts";
import type { RunRecord } from "../store/store.ts";

/** All that a feature's tool sees of the run that calls it. */
export interface RunPort {
  readonly run: RunRecord;
  readonly journal: Journal;
}

/** One call's place in a run. A user's tool never sees it. */
export interface CallSite extends RunPort {
  readonly call: CallState;
  /**
   * Starts the call's child run or rejoins it, and resolves when that ends or waits. It is stopped, cancelled and
   * recovered with the run around it. Undefined if that run was cancelled first.
   */
  runChild(request: RunRequest): Promise<RunState | undefined>;
  /** The active span, for another process to continue from. */
  trace(): TraceCarrier | undefined;
}
