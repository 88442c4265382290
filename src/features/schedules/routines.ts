import type { Firing, RoutineInfo, RoutineRules } from "../../core/api/schedule.ts";
import { AgentfoldError } from "../../core/errors/error.ts";
import { invalidRequest, notFound } from "../../core/errors/refusals.ts";
import { DURATION_RULE, parseDuration } from "../../core/time/duration.ts";
import {
  cronProblem,
  instantsOf,
  localTime,
  nextTime,
  shortestGap,
  tidyCron,
  timezoneProblem,
} from "../../core/time/timetable.ts";
import { type Caller, isAdmin, maySee } from "../../runtime/access/rules.ts";
import { isWidgetGuest } from "../widget/guest-owner.ts";
import type { StoredFiring } from "./firing-store.ts";
import type { RoutineTimer, ScheduleStore } from "./timers.ts";

export const DESCRIBED_AT_ONCE = 50;
const FURTHEST_MS = 5 * 366 * 86_400_000;
const TIME = /^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?)(Z|[+-]\d\d:\d\d)?$/;

export interface RoutineRequest {
  title: string;
  prompt: string;
  cron?: string;
  at?: string;
  in?: string;
  timezone?: string;
}

export const isoTime = (time: number): string => new Date(time).toISOString();

export function describeFiring(firing: StoredFiring): Firing {
  const { id, dueAt, status, reason, isManual, runId, runStatus, sessionId, owner } = firing;
  // A run knows best, also before its job has heard of its end or its retry.
  const shown = runStatus ?? (status === "due" ? "queued" : status);
  return {
    id,
    dueAt: isoTime(dueAt),
    status: shown,
    ...(reason && shown === status && { reason }),
    ...(isManual && { isManual: true }),
    ...(runId && sessionId && owner && { run: { runId, sessionId, owner } }),
  };
}

export const lastFiring = async (store: ScheduleStore, timer: string): Promise<Firing | undefined> =>
  (await store.firings.history(timer, 1)).map(describeFiring)[0];

export async function describeRoutine(store: ScheduleStore, timer: RoutineTimer): Promise<RoutineInfo> {
  const { id, cron, timezone, nextAt, pausedFor, routine } = timer;
  return {
    ...{ id, owner: routine.caller.owner, title: routine.title, prompt: routine.prompt, timezone },
    cron: cron ?? undefined,
    status: pausedFor ? "paused" : nextAt === null ? "done" : "active",
    reason: pausedFor ?? undefined,
    next: nextAt === null ? undefined : isoTime(nextAt),
    last: await lastFiring(store, id),
  };
}

function refuse(name: string, problem: string | undefined): void {
  if (problem) throw invalidRequest(`"${name}" ${problem}.`);
}

function instantOf(at: string, timezone: string): number {
  const [, day, time, offset] = TIME.exec(at) ?? [];
  const wall = Date.parse(`${day}T${time}Z`);
  // Date.parse turns 30 February into a day in March.
  if (Number.isNaN(wall) || !isoTime(wall).startsWith(`${day}`))
    refuse("at", 'must be a time such as "2030-01-31T09:00"');
  return offset ? Date.parse(`${day}T${time}${offset}`) : instantsOf(timezone, wall)[0];
}

export function newRoutine(id: string, caller: Caller, request: RoutineRequest, settings: RoutineRules): RoutineTimer {
  // Its runs would pass by the limits on guests.
  if (isWidgetGuest(caller)) throw invalidRequest("A guest cannot have routines.");
  const { title, prompt, at, in: delay } = request;
  const now = Date.now();
  if ([request.cron, at, delay].filter(Boolean).length !== 1)
    throw invalidRequest('Give exactly one of "cron", "at" and "in".');
  if (!request.timezone && !delay && !TIME.exec(at ?? "")?.[3])
    refuse("timezone", "is needed. Ask the user for theirs if you do not know it");
  const timezone = request.timezone || "UTC";
  refuse("timezone", timezoneProblem(timezone));
  if (!prompt.trim()) refuse("prompt", "is empty");
  const timer = { id, timezone, pausedFor: null, routine: { title, prompt, caller, confirmedAt: now } };
  if (request.cron) {
    const cron = tidyCron(request.cron);
    refuse("cron", cronProblem(cron));
    if (shortestGap(cron, now) < (parseDuration(settings.minInterval) as number))
      refuse("cron", `is too frequent. Its times must be at least ${settings.minInterval} apart`);
    return { ...timer, cron, nextAt: nextTime({ cron, timezone }, now) ?? null };
  }
  if (delay && !parseDuration(delay)) refuse("in", `must be ${DURATION_RULE}`);
  const nextAt = at ? instantOf(at, timezone) : now + (parseDuration(delay as string) as number);
  if (!(nextAt > now && nextAt < now + FURTHEST_MS))
    throw invalidRequest(`The time must be within the next five years. It is now ${localTime(timezone, now)}.`);
  return { ...timer, cron: null, nextAt, routine: { ...timer.routine, at: nextAt } };
}

/** Another user's routine does not exist, except to an admin. */
export async function findRoutine(store: ScheduleStore, caller: Caller, id: string): Promise<RoutineTimer> {
  const timer = await store.timer(id);
  if (!timer?.routine || !maySee(caller, timer.routine.caller)) throw notFound("routine");
  return timer as RoutineTimer;
}

const BY_ADMIN = "An admin paused it.";

/** Times that pass during a pause are not made up for, except the only time of a routine that runs once. */
export async function setPaused(
  store: ScheduleStore,
  caller: Caller,
  timer: RoutineTimer,
  isPaused: boolean,
): Promise<RoutineTimer> {
  const { cron, timezone, nextAt, pausedFor, routine } = timer;
  if (nextAt === null && !pausedFor) throw invalidRequest("This routine is done. It can only be deleted.");
  const isOwner = caller.owner === routine.caller.owner;
  if (pausedFor === BY_ADMIN && !isPaused && !isAdmin(caller.user))
    throw new AgentfoldError("forbidden", "An admin paused this routine, so only an admin can resume it.");
  // An admin's pause replaces any other, which its owner could lift.
  if (isPaused === !!pausedFor && (isOwner || !isPaused)) return timer;
  const changed: RoutineTimer = isPaused
    ? { ...timer, nextAt: null, pausedFor: isOwner ? "Its owner paused it." : BY_ADMIN }
    : { ...timer, pausedFor: null, nextAt: (cron ? nextTime({ cron, timezone }, Date.now()) : routine.at) ?? null };
  if (isOwner && !isPaused) {
    // The attributes stay, because they say which thread gets the answers.
    const user = { ...routine.caller.user, roles: caller.user.roles };
    changed.routine = { ...routine, caller: { ...caller, user }, confirmedAt: Date.now() };
  }
  await store.updateRoutine(changed);
  return changed;
}
