import type { FileInfo } from "../../core/api/run.ts";
import type { Call, ToolOutcome } from "../../runtime/log/entries.ts";
import type { SessionKey } from "../../runtime/store/store.ts";

/** The driver of the run that does the work, and that of the turn in which the outcome comes back. */
export const [WORK, OUTCOME] = ["background", "background-outcome"];

export const QUEUE = "background";

/** The turn that made a call, as far as the turn with its outcome has to know. */
export interface Origin {
  session: SessionKey;
  sessionId: string;
  agent?: string;
  profile?: string;
  call: Pick<Call, "name" | "arguments">;
  /** How many turns in a row have come from an outcome, and not from a person. */
  depth: number;
}

export interface Outcome extends Pick<Origin, "call" | "depth">, ToolOutcome {
  /** The run that did the work. */
  runId: string;
  files: FileInfo[];
}
