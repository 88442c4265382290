import type { Call, RunEnded } from "../log/entries.ts";
import type { Tool } from "./tools/tool.ts";

/** Decides which calls a run makes, and when it ends. It keeps nothing that it could not work out again from the log. */
export interface Driver {
  /**
   * Asked whenever the log has changed. It records what comes next and says "again", or says "idle" to wait for its
   * open calls. It may throw `Postponed`. `signal` aborts when the run is cancelled or dropped.
   */
  advance(signal: AbortSignal): Promise<RunEnded | "again" | "idle">;
  /** The tool that one of its calls means, if the run may use it. */
  toolFor(call: Call): Tool | undefined;
  /** How long it usually takes to answer a result, if that is not done within the same turn of the event loop. */
  answersWithinMs?: number;
  /** Called once the loop has left the run, for whatever reason. */
  close?(): void;
}

/** Leaves a run in the store until a time, as `running`. Its driver is then asked again. */
export class Postponed extends Error {
  readonly until: number;

  constructor(until: number) {
    super("The run is postponed.");
    this.until = until;
  }
}

export const failure = (error: NonNullable<RunEnded["error"]>): RunEnded => ({
  type: "run.ended",
  status: "failed",
  error,
});

/** Carries a failure that keeps its calls up through the runs around it. */
export class Halted extends Error {
  readonly ending: RunEnded;

  constructor(error: NonNullable<RunEnded["error"]>) {
    super(error.message);
    this.ending = { ...failure(error), keepsCalls: true };
  }
}

/** Causes of a mismatch. */
export const TOOL_IS_GONE = "it has no such tool for this run's user";
export const parametersDiffer = (problem: string): string => `its parameters have changed (${problem})`;

export const replayMismatch = (name: string, cause: string): NonNullable<RunEnded["error"]> => ({
  code: "replay-mismatch",
  message: `This build cannot go on with ${name}, because ${cause}. Nothing has been done. Mend the code, then retry the run.`,
});

export const CANCELLED: RunEnded = { type: "run.ended", status: "cancelled" };
