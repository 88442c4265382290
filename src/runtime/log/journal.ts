import type { Entry, Logged } from "./entries.ts";
import type { RunState } from "./run-state.ts";

/** What a run is written to while this process works on it. */
export interface Journal {
  readonly state: RunState;
  /** The run's own, also those that are not committed yet. */
  readonly entries: readonly Logged[];
  /** Set once the run has been dropped, as in a crash. Nothing more may be recorded. */
  isAbandoned: boolean;
  /** Takes effect on the state at once, and is stored by the next commit. */
  record(entry: Entry): void;
  /** Callers in the same turn of the event loop share one commit. */
  commit(durable?: boolean): Promise<void>;
  /** Leaves time for what is recorded next to share the commit: this turn of the event loop, or else `withinMs`. */
  commitSoon(withinMs?: number): void;
  /** All that the run's agent has before it: the session's stored entries, or a child run's own. */
  history(): AsyncIterable<Logged> | Iterable<Logged>;
}
