// Schedules and routines are both timers. Each due time of a timer leaves a firing, which stays open until its work ends.
import type { RunStatus } from "../../core/api/run.ts";
import type { Firing } from "../../core/api/schedule.ts";
import type { Caller, Reach } from "../access/rules.ts";

export interface Routine {
  title: string;
  prompt: string;
  /** For one that runs once. */
  at?: number;
  caller: Caller;
  /** When its owner made or last resumed it. */
  confirmedAt: number;
}

export interface Timer {
  /** A schedule's name, or a routine's id. */
  id: string;
  cron: string | null;
  timezone: string;
  /** Null while it is paused, done or removed from the project. */
  nextAt: number | null;
  pausedFor: string | null;
  routine?: Routine;
}

export interface RoutineTimer extends Timer {
  routine: Routine;
}

export interface StoredFiring {
  id: string;
  timer: string;
  dueAt: number;
  isManual: number;
  /** "queued" while it is open. */
  status: Firing["status"];
  reason: string | null;
  /** The process that is starting it, or running its function. */
  holder: string | null;
  attempts: number;
  runId: string | null;
  /** These three are null if there is no run, or no longer. */
  runStatus: RunStatus | null;
  sessionId: string | null;
  owner: string | null;
}

/** What to do about a timer that is due. */
export interface Advance {
  timer: Timer;
  nextAt: number | null;
  missed?: { dueAt: number; reason: string };
  fire?: { dueAt: number; mayOverlap: boolean };
}

export type Ending = { status: "completed" | "failed" | "cancelled" | "skipped"; reason?: string };

/** Fired runs have sessions whose ids start with this. */
export const FIRING = "firing";

export interface ScheduleStore {
  readonly self: string;
  isAlive(holder: string): Promise<boolean>;
  /** The living process that joined last leads. It is "new" until it has declared its schedules. */
  standing(): Promise<"following" | "new" | "leading">;
  leave(): Promise<void>;
  /** Makes this process the leader, and its schedules the only ones that are due. */
  declare(schedules: Timer[]): Promise<void>;
  timer(id: string): Promise<Timer | undefined>;
  due(now: number, limit: number): Promise<Timer[]>;
  /** Durable. Passes over a timer that has changed since it was read, and over all unless this process leads. */
  advance(advances: Advance[]): Promise<void>;
  /** Durable. Opens a firing outside the timetable. Resolves to undefined if it would overlap and may not. */
  fireNow(timer: string, mayOverlap: boolean, dueAt: number): Promise<StoredFiring | undefined>;
  /** The open firings that are to be looked at by `now`, or those of these timers. */
  open(filter: { now: number; limit: number } | { timers: string[] }): Promise<StoredFiring[]>;
  /** Resolves to whether this process now holds it, which it does only if nothing has changed since it was read. */
  take(firing: StoredFiring): Promise<boolean>;
  /** Lets go of a firing that this process holds, with the run that it has started, if any. */
  release(firing: StoredFiring, runId: string | null, lookAt: number): Promise<void>;
  postpone(firing: StoredFiring, lookAt: number): Promise<void>;
  /** Changes nothing if the firing's holder is not `firing.holder`. Pauses a routine at its `mostFailures` in a row. */
  end(firing: StoredFiring, ending: Ending, mostFailures: number): Promise<void>;
  firing(id: string): Promise<StoredFiring | undefined>;
  /** Newest first. */
  history(timer: string, limit: number): Promise<StoredFiring[]>;
  /** Durable. Resolves to false if the owner has `most` unfinished ones. An id that exists changes nothing. */
  addRoutine(timer: RoutineTimer, most: number, runId: string): Promise<boolean>;
  /** Newest first. */
  routines(reach: Reach, limit: number, before?: string): Promise<RoutineTimer[]>;
  /** Durable. Also forgets its failures. */
  updateRoutine(timer: RoutineTimer): Promise<void>;
  /** Durable. Its sessions stay. */
  deleteRoutine(id: string): Promise<void>;
  /** Who the owner was in the latest run that they asked for themselves. */
  lastSeen(owner: string): Promise<{ caller: Caller; at: number } | undefined>;
}
