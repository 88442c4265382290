import type { Inputs } from "./inputs.ts";
import type { LastingModule } from "./lasting-module.ts";
import type { BuildCache } from "./output/state.ts";
import type { Parts } from "./parts.ts";
import type { ToolTable } from "./tool-table.ts";
import type { CheckerProcess } from "./types/checker.ts";

/** What a process that builds again and again keeps between builds. */
export interface Warmth {
  /** Tells apart the output folders of such processes, if one project has several. */
  number: number;
  /** What the latest build read, also if it failed. */
  inputs?: Inputs;
  /** From the last good build. `key` covers the names of its files. */
  last?: { key: string; cache: BuildCache; parts?: Parts; table?: ToolTable; lasting: LastingModule[] };
  /** The names of the lasting modules that a waiting worker may hold, and of those made since. */
  takenNames: Set<string>;
  checker?: CheckerProcess;
}
