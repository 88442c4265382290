// Stored work that is no run. Any process of its deployment may take a job, and takes over one whose holder has died or
// stopped renewing it.
import type { RunStatus } from "../../core/api/run.ts";
import type { Writer } from "./tables.ts";

export interface NewJob {
  queue: string;
  /** The jobs of one lane are done one at a time, in the order of their adding. */
  lane: string;
  /** A job is not added if one with its key was in the last 30 days. */
  key?: string;
  /** Set if the job is worth adding only to an empty lane. */
  isSkippable?: boolean;
  /** Whose words it holds. The jobs that follow from it are theirs too. */
  owner?: string;
  payload: unknown;
}

export interface Job<Payload = unknown> {
  id: number;
  lane: string;
  payload: Payload;
  /** Counts the present one. */
  attempts: number;
}

/** How far a run had come. */
export interface RunMark {
  runId: string;
  /** Grows whenever a process takes up the run's session. */
  epoch: number;
  /** Null if the run has been deleted. */
  status: RunStatus | null;
}

export type JobOutcome =
  /** `pauseMs` delays the lane's next job. With `againIfRetried`, a retry of that failed run makes the job due again. */
  | { is: "done"; next?: NewJob[]; pauseMs?: number; againIfRetried?: RunMark }
  | { is: "due"; at: number }
  /** The way to wait for a run, since it holds no memory. The job is due again once the run has moved on. */
  | { is: "parked"; at: RunMark };

export interface Jobs {
  /** Durable. */
  add(jobs: NewJob[]): Promise<void>;
  addIn(tx: Writer, jobs: NewJob[]): Promise<void>;
  /** So many of the due jobs, or else those of these lanes that nobody holds, due or not. */
  claim(queue: string, which: number | string[], until: number): Promise<Job[]>;
  /** Resolves to the ids of the jobs that this process still holds. */
  renew(until: number): Promise<number[]>;
  /** Changes nothing if another process has taken the job over. */
  settle(job: Job, outcome: JobOutcome): Promise<void>;
  /** Read it before the run itself, so that nothing that happens afterwards is missed. */
  markOf(runId: string): Promise<RunMark>;
  wakeParked(): Promise<void>;
  /** Makes the jobs of dead processes due. */
  reap(): Promise<void>;
}

export const REMEMBERED_MS = 30 * 24 * 60 * 60_000;
