import type { AsUser } from "../../core/api/agent.ts";
import type { Handovers } from "../../core/api/handover.ts";
import { fillIn } from "../../core/config/resolve-settings.ts";
import type { HandOverOptions } from "../../core/config/settings.ts";
import { parseDuration } from "../../core/time/duration.ts";
import type { CreateFeature } from "../../loading/feature.ts";
import { type Caller, callerOf } from "../../runtime/access/rules.ts";
import { collect } from "../../runtime/store/log-store.ts";
import type { ServingFeature } from "../../server/route.ts";
import { turnDriver } from "./driver.ts";
import { leave, type Parts, watchHandover } from "./ending.ts";
import { handOverTool, standIn } from "./hand-over.ts";
import { handoverRoutes } from "./routes.ts";
import { Staff } from "./staff.ts";
import { HandoverStore, QUEUE } from "./store.ts";
import { DRIVER } from "./turns.ts";

const WATCHED_AT_ONCE = 32;

const libraryOf = (staffOf: (caller: Caller) => Staff): Handovers<AsUser> => ({
  list: async ({ user, ...page } = {}) => staffOf(callerOf(user)).list(page),
  async read(sessionId, { user, owner, after } = {}) {
    const staff = staffOf(callerOf(user));
    const { messages, runs, ...rest } = staff.read(await staff.find({ sessionId, owner }), Number(after) || 0);
    return { ...rest, messages: await collect(messages), runs: await collect(runs) };
  },
  reply: async (sessionId, text, { user, owner, idempotencyKey } = {}) =>
    staffOf(callerOf(user)).reply({ sessionId, owner }, text, idempotencyKey),
  release: async (sessionId, { user, owner } = {}) => staffOf(callerOf(user)).release({ sessionId, owner }),
});

export const createFeature: CreateFeature<{ hand_over: HandOverOptions }> = (config, { env }): ServingFeature => {
  const { to = [], timeout = "30m", ...options } = fillIn(config, env, "toolOptions").hand_over;
  let parts: Parts;
  const staffOf = (caller: Caller): Staff => new Staff(parts, to, caller);
  return {
    tools: [handOverTool(options, () => parts)],
    standIns: [(active) => standIn(parts, active)],
    drivers: { [DRIVER]: (active, model) => turnDriver(parts, active, model) },
    routes: handoverRoutes(() => parts, staffOf),
    methods: { handovers: libraryOf(staffOf) },
    onSessionLeft: (session) => leave(parts, session),
    start(engine, isServing) {
      parts = { engine, handovers: new HandoverStore(engine.host.store, parseDuration(timeout) as number) };
      if (isServing)
        engine.jobs.serve({ name: QUEUE, limit: WATCHED_AT_ONCE, work: (job) => watchHandover(parts, job) });
    },
  };
};
