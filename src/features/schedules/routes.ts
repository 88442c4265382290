import * as z from "zod/mini";
import type { ScheduleConfig, ScheduleInfo } from "../../core/api/schedule.ts";
import { AgentfoldError } from "../../core/errors/error.ts";
import { notFound } from "../../core/errors/refusals.ts";
import { mapInBatches } from "../../core/system/pacer.ts";
import { nextTime } from "../../core/time/timetable.ts";
import { readPage } from "../../engine/pages.ts";
import { type Caller, isOperator, ownReach, reachOf } from "../../runtime/access/rules.ts";
import type { Reply } from "../../server/exchange.ts";
import { PAGE, type Route, route, type Schemas } from "../../server/route.ts";
import type { StoredFiring } from "./firing-store.ts";
import type { Firings } from "./firings.ts";
import {
  DESCRIBED_AT_ONCE,
  describeFiring,
  describeRoutine,
  findRoutine,
  isoTime,
  lastFiring,
  setPaused,
} from "./routines.ts";
import type { ScheduleStore } from "./timers.ts";

const PAGE_SIZE = 100;
const DUE_AT_RULE = 'must be a time such as "2030-01-31T09:00:00Z"';
const query = z.strictObject({ limit: PAGE.limit });
const schemas = async (): Promise<Schemas> => (await import("./reply-schemas.ts")).REPLY_SCHEMAS;

async function history(store: ScheduleStore, timer: string, limit = PAGE_SIZE): Promise<Reply> {
  return { json: { firings: (await store.firings.history(timer, limit)).map(describeFiring) } };
}

async function describeSchedule(store: ScheduleStore, schedule: ScheduleConfig): Promise<ScheduleInfo> {
  const { name, file, cron, timezone, tool, arguments: given } = schedule;
  const next: string[] = [];
  for (let time = nextTime(schedule, Date.now()); time && next.length < 3; time = nextTime(schedule, time))
    next.push(isoTime(time));
  return { name, file, cron, timezone, tool, arguments: given, next, last: await lastFiring(store, name) };
}

/** Without `firings`, as on a node that only takes requests, the leader carries out what is asked for. */
export function scheduleRoutes(schedules: ScheduleConfig[], store: ScheduleStore, firings?: Firings): Route[] {
  // Schedules belong to no tenant, so a tenant's admin does not see them.
  const seenBy = (caller: Caller): ScheduleConfig[] => (isOperator(caller) ? schedules : []);
  function find(caller: Caller, id: string): ScheduleConfig {
    const schedule = seenBy(caller).find(({ name }) => name === id.normalize().toLowerCase());
    if (!schedule) throw notFound("schedule");
    return schedule;
  }
  return [
    route({
      method: "GET",
      path: "/api/schedules",
      summary: "The files of schedules/, with their next times. Empty for all but admins of no tenant.",
      replies: { 200: ["Schedules"] },
      schemas,
      handle: async ({ caller }) => ({
        json: { schedules: await Promise.all(seenBy(caller).map((each) => describeSchedule(store, each))) },
      }),
    }),
    route({
      method: "GET",
      path: "/api/schedules/:id/history",
      summary: "What became of a schedule's due times, newest first.",
      query,
      replies: { 200: ["Firings"] },
      schemas,
      handle: ({ caller, id, query }) => history(store, find(caller, id).name, query.limit),
    }),
    route({
      method: "POST",
      path: "/api/schedules/:id/run",
      summary: "Run a schedule now, outside its timetable. `dueAt` is the time that it is told it was due.",
      body: z.strictObject({ dueAt: z.optional(z.iso.datetime({ offset: true, error: DUE_AT_RULE })) }),
      replies: { 202: ["Firing"] },
      schemas,
      async handle({ engine, caller, id, body: { dueAt } }) {
        const { name, overlap } = find(caller, id);
        await firings?.carryOn(engine, await store.firings.openIds([name]));
        const firing = await store.firings.openNow(name, overlap === "allow", dueAt ? Date.parse(dueAt) : Date.now());
        if (!firing)
          throw new AgentfoldError("run-not-ended", `The last run of ${name} has not ended. See its history.`);
        await firings?.carryOn(engine, [firing]);
        return { status: 202, json: describeFiring((await store.firings.get(firing)) as StoredFiring) };
      },
    }),
  ];
}

export const routineRoutes = (store: ScheduleStore): Route[] => [
  route({
    method: "GET",
    path: "/api/routines",
    summary: "Your routines, newest first. An admin gets everyone's, unless `mine` is set.",
    query: z.strictObject({ ...PAGE, mine: z.optional(z.enum(["true", "false"])) }),
    replies: { 200: ["RoutinePage"] },
    schemas,
    async handle({ caller, query: { mine, cursor, limit = PAGE_SIZE } }) {
      const reach = mine === "true" ? ownReach(caller) : reachOf(caller);
      const { items, next } = await readPage(
        limit,
        (count) => store.routines(reach, count, cursor),
        ({ id }) => id,
      );
      const routines = await mapInBatches(items, DESCRIBED_AT_ONCE, (timer) => describeRoutine(store, timer));
      return { json: { routines, next } };
    },
  }),
  route({
    method: "GET",
    path: "/api/routines/:id/history",
    summary: "What became of a routine's due times, newest first.",
    query,
    replies: { 200: ["Firings"] },
    schemas,
    handle: async ({ caller, id, query }) => history(store, (await findRoutine(store, caller, id)).id, query.limit),
  }),
  route({
    method: "PATCH",
    path: "/api/routines/:id",
    summary: "Pause or resume a routine.",
    body: z.strictObject({ paused: z.boolean() }),
    replies: { 200: ["Routine"] },
    schemas,
    async handle({ caller, id, body }) {
      const changed = await setPaused(store, caller, await findRoutine(store, caller, id), body.paused);
      return { json: await describeRoutine(store, changed) };
    },
  }),
  route({
    method: "DELETE",
    path: "/api/routines/:id",
    summary: "Delete a routine. The sessions of its runs stay.",
    replies: { 204: [] },
    async handle({ caller, id }) {
      await store.deleteRoutine((await findRoutine(store, caller, id)).id);
      return { status: 204 };
    },
  }),
];
