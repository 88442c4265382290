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

export const CANCELLED: RunEnded = { type: "run.ended", status: "cancelled" };
