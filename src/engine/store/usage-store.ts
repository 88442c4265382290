import type { Usage } from "../../core/api/run.ts";
import type { Reach } from "../../runtime/access/rules.ts";

export const HOUR = 3_600_000;
export const DAY = 86_400_000;

/** For how long the figures of each grain are kept. */
export const KEPT = { [HOUR]: 3 * DAY, [DAY]: 400 * DAY };

/** A sum of measures. Of `name`, `start` and `bucket`, it has those that it was grouped by. */
export interface Tally extends Usage {
  name: string;
  start: number;
  /** Holds the measures of about the same time. */
  bucket: number;
  count: number;
  errors: number;
  time: number;
  cost: number;
  unpriced: number;
}

export interface UsageFilter {
  kind: "run" | "model" | "tool" | "user";
  /** An admin's. */
  reach: Reach;
  grain: number;
  from: number;
  names?: string[];
}

export interface UsageStore {
  /** Adds in the runs that have ended since it was last called. */
  catchUp(): Promise<void>;
  busiest(filter: UsageFilter, limit: number): Promise<string[]>;
  /** What the user was called in their latest session. The figures themselves keep no names of people. */
  nameOf(owner: string): Promise<string | undefined>;
  tallies(filter: UsageFilter, by: ("name" | "start" | "bucket")[]): Promise<Tally[]>;
}
