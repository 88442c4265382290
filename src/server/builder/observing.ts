import * as z from "zod/mini";
import { RUN_STATUSES, WAIT_REASONS } from "../../core/api/run.ts";
import { notFound } from "../../core/errors/refusals.ts";
import { readRunPage } from "../../engine/run-page.ts";
import { readStats } from "../../engine/stats.ts";
import { timelineOf } from "../../engine/timeline.ts";
import { maySee, reachOf } from "../../runtime/access/rules.ts";
import type { StoredRun } from "../../runtime/store/store.ts";
import { type Behaviour, PAGE, type RouteInput } from "../route.ts";
import { forAdmins } from "./for-admins.ts";
import { sentRequest } from "./sent-request.ts";

const replies = { 200: ["application/json"] };

async function readRun({ engine, caller, id, room }: RouteInput<unknown, unknown>): Promise<StoredRun> {
  await room.forReply(await engine.host.store.log.bytesOfRun(id));
  const run = await engine.host.store.runs.read(id);
  if (!run || !maySee(caller, run.caller)) throw notFound("run");
  return run;
}

export const list: Behaviour = forAdmins({
  query: z.strictObject({
    ...PAGE,
    status: z.optional(z.enum(RUN_STATUSES)),
    workflow: z.optional(z.string()),
    waitsFor: z.optional(z.enum(WAIT_REASONS)),
    signal: z.optional(z.string()),
  }),
  replies,
  async handle({ engine: { host }, caller, room, query }) {
    const makeRoom = async (id: string): Promise<unknown> => room.forReply(await host.store.log.bytesOfRun(id));
    return { json: await readRunPage(host.store, reachOf(caller), query, makeRoom) };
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
