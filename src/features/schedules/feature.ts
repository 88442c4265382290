import type { Interceptor } from "../../core/api/interceptor.ts";
import type { ScheduleConfig, SchedulesConfig } from "../../core/api/schedule.ts";
import { fillIn } from "../../core/config/resolve-settings.ts";
import { roleOf } from "../../core/system/node-role.ts";
import type { Store } from "../../engine/store/store.ts";
import type { CreateFeature } from "../../loading/feature.ts";
import { whileLoading } from "../../loading/load-tools.ts";
import type { ServingFeature } from "../../server/route.ts";
import { Firings } from "./firings.ts";
import type { ScheduleFunction } from "./function-call.ts";
import { routineRoutes, scheduleRoutes } from "./routes.ts";
import { Scheduler } from "./scheduler.ts";
import { createScheduleStore } from "./timer-store.ts";
import type { ScheduleStore } from "./timers.ts";
import { routineTools } from "./tools.ts";

/** "Yesterday's orders" means nothing without a date. */
const DUE_TIME: Interceptor = {
  beforeRun(_message, { user }) {
    const { scheduledBy, dueAt } = user.attributes;
    if (scheduledBy)
      return { context: `This is a scheduled run of "${scheduledBy}", due on ${dueAt}. Do the work now.` };
  },
};

export const createFeature: CreateFeature<SchedulesConfig> = async (given, { store, env, modules }) => {
  // Variables are read when they are needed, so that tests and one-shot commands do without those of gateways.
  const rules = given.routines;
  const routines = rules && {
    ...rules,
    get gateways() {
      return rules.gateways.map((each) => fillIn(each, env, "gateway", each.file));
    },
  };
  // With no store, the tools are only listed: they refuse a call outside a run.
  const timers = (store && createScheduleStore(store)) as ScheduleStore;
  const tools = routines && routineTools(routines, store as Store, timers);
  if (!store) return { tools };
  const { schedules } = given;
  const functions = new Map<string, ScheduleFunction>();
  for (const { name, file } of schedules.filter(({ prompt, tool }) => !prompt && !tool)) {
    await whileLoading(file, async () => {
      const work = (await modules[file]?.())?.default;
      if (typeof work !== "function") throw new Error("its default export is not a function.");
      functions.set(name, work as ScheduleFunction);
    });
  }
  const config = { schedules, routines };
  const filled = ({ file, deliver, arguments: given, ...rest }: ScheduleConfig): ScheduleConfig => ({
    ...{ ...rest, file },
    deliver: fillIn(deliver, env, "deliver", file),
    arguments: fillIn(given, env, "arguments", file),
  });
  const background = (): Scheduler => {
    // A missing variable stops the server now, and not the schedule tomorrow.
    schedules.forEach(filled);
    return new Scheduler(config, timers, firings);
  };
  const firings = new Firings(config, timers, functions, filled);
  const takesWork = roleOf(env) !== "api";
  return {
    tools,
    interceptors: { schedules: DUE_TIME },
    routes: [...scheduleRoutes(schedules, timers, takesWork ? firings : undefined), ...routineRoutes(timers)],
    ...(takesWork && { background }),
  } satisfies ServingFeature;
};
