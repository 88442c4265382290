import type { Inputs } from "./inputs.ts";
import type { BuildCache } from "./output/state.ts";
import type { Parts } from "./parts.ts";
import type { CheckerProcess } from "./types/checker.ts";

/** What a process that builds again and again keeps between builds. */
export interface Warmth {
  /** What the latest build read, also if it failed. */
  inputs?: Inputs;
  /** From the last good build. `key` covers the names of its files. */
  last?: { key: string; cache: BuildCache; parts?: Parts };
  checker?: CheckerProcess;
}
