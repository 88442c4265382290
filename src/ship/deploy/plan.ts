import os from "node:os";
import path from "node:path";
import type { Machine } from "../../core/system/machine.ts";
import type { Archive } from "../package/archive.ts";
import type { App } from "../package/collect.ts";
import type { Progress } from "../server/job.ts";

export interface Deployment {
  /** `out` is a folder of the project that must stay out of the package. The archive lies alone in a temporary folder. */
  pack(machine: Machine, out?: string): Promise<{ app: App; archive: Archive }>;
  progress: Progress;
}

/** Making a plan changes nothing. */
export interface Plan {
  steps: string[];
  carryOut(deployment: Deployment): Promise<{ summary: string; result: object }>;
}

/** A path on this machine, as a deploy file gives it. */
export const localPath = (root: string, given: string): string =>
  path.resolve(
    root,
    given.replace(/^~(?=\/|$)/, () => os.homedir()),
  );

export const switchStep = (home: string, keep: number): string =>
  `Point ${home}/current at the release, and remove all but the newest ${keep}`;
