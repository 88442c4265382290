// What the `dev` process and its workers say to each other.
import type { Diagnostic } from "../../core/errors/diagnostic.ts";

export type Order =
  /** Load the runtime, which is the same for every build, and these modules of the last one, ahead of need. */
  | { type: "prepare"; output: string; modules: string[] }
  | { type: "start"; output: string; hostname: string }
  /** A successor serves now. */
  | { type: "retire" }
  /** No request is left. Exit once the runs are over. */
  | { type: "finish" }
  | { type: "stop" };

interface Started {
  type: "started";
  port: number;
  name: string;
  access: string;
}

export interface Failed {
  type: "failed";
  diagnostic: Diagnostic;
  /** The part of the stack that lies in the user's code. */
  frames: string[];
}

export type Report = Started | Failed;

/** The answer to "retire" and "finish". */
export const RETIRED = "agentfold:retired";

/** With this header a worker says that the caller may have the status, which only the `dev` process knows. */
export const STATUS_HEADER = "x-agentfold-dev";
