import type { Caller, Reach } from "../../runtime/access/rules.ts";
import type { FiringStore } from "./firing-store.ts";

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

/** What to do about a timer that is due. */
export interface Advance {
  timer: Timer;
  nextAt: number | null;
  missed?: { dueAt: number; reason: string };
  fire?: { dueAt: number; mayOverlap: boolean };
}

export interface ScheduleStore {
  firings: FiringStore;
  /** The living process that joined last leads. It is "new" until it has declared its schedules. */
  standing(): Promise<"following" | "new" | "leading">;
  isLeading(): Promise<boolean>;
  leave(): Promise<void>;
  /** Makes this process the leader, and its schedules the only ones that are due. */
  declare(schedules: Timer[]): Promise<void>;
  timer(id: string): Promise<Timer | undefined>;
  due(now: number, limit: number): Promise<Timer[]>;
  /**
   * Durable. Resolves to the firings that it has opened. Passes over a timer that has changed since it was read, and
   * over all unless this process leads.
   */
  advance(advances: Advance[]): Promise<string[]>;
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
