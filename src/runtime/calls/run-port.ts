import type { RunRequest, TraceCarrier } from "../log/entries.ts";
import type { Journal } from "../log/journal.ts";
import type { CallState, RunState } from "../log/run-state.ts";
import type { RunRecord } from "../store/store.ts";

/** All that a feature's tool sees of the run that calls it. */
export interface RunPort {
  readonly run: RunRecord;
  readonly journal: Journal;
}

export interface ChildOptions {
  /** For a driver that needs what only the call has, such as its function. It is given the child as a `CallingRun`. */
  driver?(child: never): unknown;
  /** Makes the child one request to the model, with these instructions and no tools. */
  onlyInstructions?: string;
  /** Says what is wrong with an answer. It judges in place of the request's `outputSchema`, which is then only shown. */
  problemWith?(answer: unknown): Promise<string | undefined>;
}

/** One call's place in a run. A user's tool never sees it. */
export interface CallSite extends RunPort {
  readonly call: CallState;
  /** That of the outermost run, which holds this one's too. */
  readonly wholeState: RunState;
  /** Whether `beforeContent` sees the result. */
  readonly isGuarded: boolean;
  /**
   * Starts the call's child run or rejoins it, and resolves when that ends or waits. It is stopped, cancelled and
   * recovered with the run around it. Undefined if that run was cancelled first.
   */
  runChild(request: RunRequest, options?: ChildOptions): Promise<RunState | undefined>;
  /** The active span, for another process to continue from. */
  trace(): TraceCarrier | undefined;
}
