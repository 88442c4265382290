import type { RoutineRules } from "../../core/api/schedule.ts";
import { takes } from "../../core/json/takes.ts";
import { mapInBatches } from "../../core/system/pacer.ts";
import { localTime } from "../../core/time/timetable.ts";
import type { Store } from "../../engine/store/store.ts";
import { runTool } from "../../loading/run-tool.ts";
import { type Caller, ownReach } from "../../runtime/access/rules.ts";
import type { CallSite } from "../../runtime/calls/run-port.ts";
import type { Tool } from "../../runtime/calls/tools/tool.ts";
import { textOf } from "../../runtime/log/entries.ts";
import { originOf } from "../gateways/delivery.ts";
import { isUncheckable } from "./routine-owner.ts";
import { DESCRIBED_AT_ONCE, describeRoutine, newRoutine, setPaused } from "./routines.ts";
import type { RoutineTimer, ScheduleStore } from "./timers.ts";

const SHOWN_ANSWER = 1000;
const MOST_LISTED = 1000;

const text = (description: string, maxLength: number): Record<string, unknown> => ({
  type: "string",
  description,
  maxLength,
});

function callerAt(site: CallSite | undefined): Caller {
  if (!site) throw new Error("Routines belong to the user of a run, so they work only in one.");
  return site.run.caller;
}

/** In a thread that others read, only the routines that were asked for there exist. */
function isAtHand(caller: Caller, { routine }: RoutineTimer): boolean {
  const origin = originOf(caller);
  return (
    routine.caller.owner === caller.owner &&
    (!origin || origin.isPrivate || origin.thread === originOf(routine.caller)?.thread)
  );
}

async function answerOf({ runs }: Store, runId: string): Promise<string | undefined> {
  const step = (await runs.read(runId))?.entries.findLast(({ entry }) => "parts" in entry)?.entry;
  return step && "parts" in step ? textOf(step.parts).slice(0, SHOWN_ANSWER).toWellFormed() : undefined;
}

export function routineTools(settings: RoutineRules, store: Store, timers: ScheduleStore): Tool[] {
  const { roles, approval, perUser, minInterval, keepRoles } = settings;

  async function describe(timer: RoutineTimer): Promise<object> {
    const { owner: _, next, last, ...info } = await describeRoutine(timers, timer);
    const local = (time: string): string => localTime(timer.timezone, Date.parse(time));
    const answer = last?.run && last.status === "completed" ? await answerOf(store, last.run.runId) : undefined;
    const latest = last && { dueAt: local(last.dueAt), status: last.status, reason: last.reason, answer };
    return { ...info, next: next && local(next), last: latest };
  }

  const create = runTool({
    name: "create_routine",
    description: `Arrange work that you will do later for this user, once or regularly. Use it only when the user asks. Give one of cron, at and in.`,
    inputSchema: takes(
      {
        title: { ...text("A few words for lists.", 80), minLength: 1 },
        prompt: text(
          "What to do each time, with every fact that it takes: that run sees nothing of this conversation.",
          4000,
        ),
      },
      {
        cron: text(`Five fields, such as "0 9 * * 1" for Mondays at nine. At least ${minInterval} apart.`, 200),
        at: text('Once, at a local time such as "2030-01-31T09:00". list_routines tells the time now.', 40),
        in: text('Once, after a time such as "20m" or "3d".', 40),
        timezone: text('The user\'s, such as "Europe/Berlin". Needed with cron and at.', 100),
      },
    ),
    ...{ roles, approval, idempotent: true },
    async execute(request, { callId, runId }, site) {
      const caller = callerAt(site);
      if (caller.user.attributes.scheduledBy) throw new Error("A scheduled run cannot create routines.");
      // Named after the call, so that repeating it after a crash adds no second routine.
      const id = callId.replace(/^call/, "routine");
      const timer = ((await timers.timer(id)) as RoutineTimer | undefined) ?? newRoutine(id, caller, request, settings);
      if (!(await timers.addRoutine(timer, perUser, runId)))
        throw new Error(`This user has ${perUser} routines, which is the most. One has to be deleted first.`);
      const losesRoles = isUncheckable(caller) && !keepRoles && caller.user.roles.length > 0;
      return {
        ...(await describe(timer)),
        answers: originOf(caller) ? "Posted in this thread." : "Each is a new conversation in the user's list.",
        ...(losesRoles && { note: "It runs without the user's roles, so it cannot use tools that need one." }),
      };
    },
  });
  const list = runTool({
    name: "list_routines",
    description: "List this user's routines with their next times and latest answers, and tell the time now.",
    inputSchema: takes({}),
    ...{ roles, idempotent: true },
    async execute(_args, _context, site) {
      const caller = callerAt(site);
      const own = (await timers.routines(ownReach(caller), MOST_LISTED)).filter((timer) => isAtHand(caller, timer));
      return { now: localTime("UTC", Date.now()), routines: await mapInBatches(own, DESCRIBED_AT_ONCE, describe) };
    },
  });
  const change = runTool({
    name: "change_routine",
    description: "Pause, resume or delete one of this user's routines.",
    inputSchema: takes({ id: { type: "string" }, action: { type: "string", enum: ["pause", "resume", "delete"] } }),
    ...{ roles, idempotent: true },
    async execute({ id, action }, _context, site) {
      const caller = callerAt(site);
      const { scheduledBy } = caller.user.attributes;
      if (scheduledBy && (scheduledBy !== id || action !== "pause"))
        throw new Error("A scheduled run can only pause its own routine.");
      const timer = (await timers.timer(id)) as RoutineTimer | undefined;
      if (!timer?.routine || !isAtHand(caller, timer)) throw new Error("There is no such routine.");
      if (action !== "delete") return describe(await setPaused(timers, caller, timer, action === "pause"));
      await timers.deleteRoutine(id);
      return "Deleted.";
    },
  });
  return [create, list, change];
}
