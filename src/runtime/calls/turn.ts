import type { ModelSetup } from "../model/profiles.ts";
import type { Feed } from "../runs/events/feed.ts";
import type { Host } from "../runs/host.ts";
import type { Journal } from "../runs/journal.ts";
import type { Lease } from "../store/store.ts";

/** A run while this process works on it. */
export interface Turn {
  host: Host;
  lease: Lease;
  journal: Journal;
  feed: Pick<Feed, "attempt" | "beginAttempt" | "stream" | "report">;
  /** What answers the step under way. */
  setup?: ModelSetup;
  /** Set in a subagent's run. */
  parent?: Turn;
}

/** The turn and those that it is part of, the outermost last. */
export const withAncestors = (turn: Turn): Turn[] => [turn, ...(turn.parent ? withAncestors(turn.parent) : [])];
