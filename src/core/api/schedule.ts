import type { GatewayConfig } from "../config/gateway-config.ts";
import type { Agent } from "./agent.ts";
import type { Log, RunStatus, ToolRun } from "./run.ts";

export interface Timetable {
  cron: string;
  timezone: string;
}

/** What the compiler makes of a file in `schedules/`. One with neither a prompt nor a tool is a function. */
export interface ScheduleConfig extends Timetable, Partial<ToolRun> {
  name: string;
  file: string;
  prompt?: string;
  overlap: "skip" | "allow";
  catchUp: string;
  timeout: string;
  roles: string[];
  deliver?: { gateway: string; thread: string };
}

export interface RoutineSettings {
  perUser: number;
  minInterval: string;
  pauseAfterFailures: number;
  trustFor: string;
  keepRoles: boolean;
  approval?: boolean;
  roles?: string[];
}

export interface RoutineRules extends RoutineSettings {
  /** Who may use each gateway, and in which roles. */
  gateways: Pick<GatewayConfig, "name" | "file" | "allow" | "roles">[];
}

export interface SchedulesConfig {
  schedules: ScheduleConfig[];
  routines?: RoutineRules;
}

export const DEFAULT_CATCH_UP = "1h";

/** What the default export of a TypeScript file in `schedules/` is called with. */
export interface ScheduleContext<Services = unknown> {
  /** After a crash, a call that was made before gives the same run again. */
  agent: Omit<Agent, "handler" | "middleware" | "close">;
  /** The same when the function is run again after a crash. */
  dueAt: Date;
  /** Aborts at the timeout, and when this process has to give the work up. */
  signal: AbortSignal;
  services: Services;
  log: Log;
}

/** What became of one due time. */
export interface Firing {
  id: string;
  dueAt: string;
  status: RunStatus | "missed" | "skipped";
  /** Why it failed, was missed or was skipped. */
  reason?: string;
  isManual?: boolean;
  /** Absent once the session is deleted. */
  run?: { runId: string; sessionId: string; owner: string };
}

/** `tool` and `arguments` are as its file gives them, if it does. */
export interface ScheduleInfo extends Timetable, Partial<ToolRun> {
  name: string;
  file: string;
  /** The next three due times. */
  next: string[];
  last?: Firing;
}

export interface RoutineInfo {
  id: string;
  owner: string;
  title: string;
  prompt: string;
  /** Absent from one that runs once. */
  cron?: string;
  timezone: string;
  status: "active" | "paused" | "done";
  /** Why it is paused. */
  reason?: string;
  next?: string;
  last?: Firing;
}

export interface RoutinePage {
  routines: RoutineInfo[];
  next?: string;
}
