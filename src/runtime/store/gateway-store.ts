// The stored work of gateways. Any process may take a job, and takes over one whose holder has stopped renewing it.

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

export type JobOutcome =
  /** `pauseMs` delays the lane's next job. */
  | { is: "done"; next?: NewJob[]; pauseMs?: number }
  | { is: "due"; at: number }
  /** Due again once the run has moved on from `epoch`. */
  | { is: "parked"; runId: string; epoch: number };

export interface GatewayStore {
  /** Durable. */
  add(jobs: NewJob[]): Promise<void>;
  claim(queue: string, holder: string, limit: number, until: number): Promise<Job[]>;
  /** Resolves to the ids of the jobs that the holder still has. */
  renew(holder: string, until: number): Promise<number[]>;
  /** Changes nothing if another holder has taken the job over. */
  settle(job: Job, holder: string, outcome: JobOutcome): Promise<void>;
  /** Grows whenever a process takes up the run's session. */
  epochOf(runId: string): Promise<number>;
  wakeParked(): Promise<void>;
  get<Value>(key: string): Promise<Value | undefined>;
  set(key: string, value: unknown, keepMs?: number, owner?: string): Promise<void>;
}

export const REMEMBERED_MS = 30 * 24 * 60 * 60_000;
