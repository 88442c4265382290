// What builders are told about runs and usage. Times are in milliseconds.
import type { Rating } from "./feedback.ts";
import type { CallStatus, RunError, RunExtras, RunStatus, RunWait, Usage } from "./run.ts";

export interface Spent extends Usage {
  /** Of the model calls whose cost is known. Null if there are calls, and it is known of none. */
  cost: number | null;
  /** The model calls that `cost` leaves out. */
  unpriced: number;
}

export interface Span extends Spent {
  /** The position in the session's log. */
  id: number;
  /** "answer" comes from a command or an interceptor, and "wait" is for a person, a client, a signal or a time. */
  kind: "model" | "compaction" | "answer" | "tool" | "subagent" | "workflow" | "step" | "wait" | "steering";
  name: string;
  /** From the start of the run. */
  start: number;
  duration: number;
  status: CallStatus;
  /** Set on a call that never reached its tool. */
  isSkipped?: boolean;
  /** Set if it is `rejected` because a `beforeTool` hook refused it. */
  isRefused?: boolean;
  /** Whether `GET /api/runs/:id/request` can show what the model was sent. */
  hasRequest?: boolean;
  details: Record<string, unknown>;
  children: Span[];
}

export interface RunSummary extends Spent, RunExtras {
  runId: string;
  sessionId: string;
  owner: string;
  user: string;
  status: RunStatus;
  /** The message. For a turn that has none, such as a reply by staff, what the turn is. */
  input: string;
  startedAt: string;
  duration: number;
  /** The part of `duration` in which the whole run waited. */
  waited: number;
  /** The names of those that it has started. */
  workflows?: string[];
  waits?: RunWait[];
  error?: RunError;
  /** How many of its tool calls threw, or have an unknown outcome. A run can complete all the same. */
  toolErrors: number;
}

export interface RunQuery {
  /** Words that one message or answer of the run must all hold. */
  search?: string;
  status?: RunStatus;
  /** One user, such as "token//ada". */
  owner?: string;
  /** Only runs that were asked for at this time or later: a date, which is in UTC, or a time with its zone. */
  from?: string;
  /** Only runs that were asked for before this time. */
  to?: string;
  /** This and the next two find runs that have ended. */
  tool?: string;
  /** As "provider/model". */
  model?: string;
  toolError?: boolean;
  feedback?: Rating;
  /** Only runs that have started the workflow of this name, by themselves or through a model or another workflow. */
  workflow?: string;
  waitsFor?: RunWait["on"];
  /** Only runs that wait for the signal with this key. */
  signal?: string;
  limit?: number;
  cursor?: string;
}

export interface Timeline extends RunSummary {
  spans: Span[];
}

export interface RunPage {
  runs: RunSummary[];
  next?: string;
}

/** A case as it stands under `cases` in an eval file. It has either `turns`, or the keys of one turn. */
export interface EvalCase {
  name: string;
  expect?: object;
  turns?: { expect?: object }[];
  [key: string]: unknown;
}

export interface SentRequest {
  model: string;
  /** The HTTP body, with known secrets masked. Absent if it cannot be written again. */
  body?: string;
  isExact: boolean;
  /** Why it is not exact. */
  caveat?: string;
}

export interface Figures extends Spent {
  count: number;
  errors: number;
  /** Null if the count is 0. */
  p50: number | null;
  p95: number | null;
}

export interface Breakdown {
  /** The busiest first. */
  rows: (Figures & { name: string /** What a user is called, if that is known. */; displayName?: string })[];
  isCut: boolean;
  /** For the first few rows, with a value for each of `Stats.times`. */
  series: { name: string; counts: number[] }[];
}

export interface Stats extends StatsExtras {
  interval: "hour" | "day";
  /** When each interval starts. */
  times: string[];
  total: Figures;
  /** Of runs, for each of `times`. */
  series: Figures[];
  models: Breakdown;
  tools: Breakdown;
  users: Breakdown;
}

/** What features add to the stats. */
export interface StatsExtras {
  /** The ratings that were given in the period, to runs that are still stored. */
  feedback: Record<Rating, number>;
}
