import * as z from "zod/mini";
import { RATINGS } from "../../core/api/feedback.ts";
import { RUN_STATUSES, WAIT_REASONS } from "../../core/api/run.ts";
import { notFound } from "../../core/errors/refusals.ts";
import { caseOf } from "../../engine/eval-case.ts";
import { readRunPage } from "../../engine/run-page.ts";
import { readStats } from "../../engine/stats.ts";
import { timelineOf } from "../../engine/timeline.ts";
import { maySee, reachOf } from "../../runtime/access/rules.ts";
import { collect } from "../../runtime/store/log-store.ts";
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
    q: z.optional(z.string().check(z.maxLength(1000))),
    owner: z.optional(z.string()),
    from: z.optional(z.string()),
    to: z.optional(z.string()),
    tool: z.optional(z.string()),
    model: z.optional(z.string()),
    toolError: z.optional(z.enum(["true", "false"])),
    feedback: z.optional(z.enum(RATINGS)),
    status: z.optional(z.enum(RUN_STATUSES)),
    workflow: z.optional(z.string()),
    waitsFor: z.optional(z.enum(WAIT_REASONS)),
    signal: z.optional(z.string()),
  }),
  replies,
  async handle({ engine: { host }, caller, room, query: { q, toolError, ...rest } }) {
    const query = { ...rest, search: q, toolError: toolError === "true" };
    const makeRoom = async (id: string): Promise<unknown> => room.forReply(await host.store.log.bytesOfRun(id));
    return { json: await readRunPage(host.store, reachOf(caller), query, makeRoom) };
  },
});

export const timeline: Behaviour = forAdmins({
  replies,
  async handle(input) {
    const timeline = timelineOf(await readRun(input));
    const extras = await input.engine.host.store.extras.ofRuns([input.id]);
    return { json: { ...timeline, ...extras.get(input.id) } };
  },
});

export const evalCase: Behaviour = forAdmins({
  replies,
  async handle(input) {
    const { log } = input.engine.host.store;
    const { id, session, caller, entries } = await readRun(input);
    const range = { upTo: entries.at(-1)?.position ?? 0 };
    await input.room.forReply(await log.bytes(session, range));
    return { json: caseOf(id, await collect(log.read(session, range)), caller, id).evalCase };
  },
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
    json: await readStats(engine.host.store, reachOf(caller), query.last),
  }),
});
