import * as z from "zod/mini";
import type { RunPage, RunSummary } from "../../core/api/observing.ts";
import { notFound } from "../../core/errors/refusals.ts";
import { pacer } from "../../core/system/pacer.ts";
import { readStats } from "../../engine/stats.ts";
import { timelineOf } from "../../engine/timeline.ts";
import { maySee, reachOf } from "../../runtime/access/rules.ts";
import { copyOfStart } from "../../runtime/model/weights.ts";
import type { StoredRun } from "../../runtime/store/store.ts";
import { type Behaviour, PAGE, type RouteInput } from "../route.ts";
import { forAdmins } from "./for-admins.ts";
import { sentRequest } from "./sent-request.ts";

const SHOWN_INPUT = 200;
const replies = { 200: ["application/json"] };

async function readRun({ engine, caller, id, room }: RouteInput<unknown, unknown>): Promise<StoredRun> {
  await room.forReply(await engine.host.store.log.bytesOfRun(id));
  const run = await engine.host.store.runs.read(id);
  if (!run || !maySee(caller, run.caller)) throw notFound("run");
  return run;
}

function summaryOf(run: StoredRun): RunSummary {
  const { spans: _, input, ...summary } = timelineOf(run);
  return { ...summary, input: copyOfStart(input, SHOWN_INPUT) };
}

export const list: Behaviour = forAdmins({
  query: z.strictObject({ ...PAGE, status: z.optional(z.literal("failed")) }),
  replies,
  async handle({ engine, caller, room, query: { limit = 25, cursor, status } }) {
    const { usage, runs, log } = engine.host.store;
    const ids = await usage.runs({ reach: reachOf(caller), onlyFailed: !!status, before: cursor, limit: limit + 1 });
    const page: RunPage = { runs: [], next: ids.length > limit ? ids[limit - 1] : undefined };
    const pause = pacer();
    for (const id of ids.slice(0, limit)) {
      await pause();
      await room.forReply(await log.bytesOfRun(id));
      const run = await runs.read(id);
      if (run) page.runs.push(summaryOf(run));
    }
    return { json: page };
  },
});

export const timeline: Behaviour = forAdmins({
  replies,
  handle: async (input) => ({ json: timelineOf(await readRun(input)) }),
});

export const request: Behaviour = forAdmins({
  query: z.strictObject({ span: z.coerce.number() }),
  replies,
  async handle(input) {
    const run = await readRun(input);
    const logged = run.entries.find(({ position }) => position === input.query.span);
    if (!logged) throw notFound("model step");
    return { json: await sentRequest(input.engine.host, run, logged) };
  },
});

export const stats: Behaviour = forAdmins({
  query: z.strictObject({ last: z.optional(z.string().check(z.maxLength(20))) }),
  replies,
  handle: async ({ engine, caller, query }) => ({
    json: await readStats(engine.host.store.usage, reachOf(caller), query.last),
  }),
});
