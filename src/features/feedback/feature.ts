import * as z from "zod/mini";
import type { AsUser } from "../../core/api/agent.ts";
import { RATINGS } from "../../core/api/feedback.ts";
import type { Engine } from "../../engine/engine.ts";
import { appCaller, LOCAL } from "../../runtime/access/rules.ts";
import type { RunRecord } from "../../runtime/store/store.ts";
import { type Route, route, type ServingFeature } from "../../server/route.ts";
import { deleteFeedback, findOwn, giveFeedback } from "./give.ts";

const ROUTES: Route[] = [
  route({
    method: "POST",
    path: "/api/runs/:id/feedback",
    summary: "Rate a run of your own that has ended. It replaces your earlier rating and comment.",
    body: z.strictObject({ rating: z.enum(RATINGS), comment: z.optional(z.string()) }),
    replies: { 200: ["Feedback"] },
    async handle({ engine: { host, runs }, caller, id, body }) {
      return { json: await giveFeedback(host.store.sql, await findOwn(runs, caller, id), body) };
    },
  }),
  route({
    method: "DELETE",
    path: "/api/runs/:id/feedback",
    summary: "Take your rating and comment back.",
    replies: { 204: [] },
    async handle({ engine: { host, runs }, caller, id }) {
      await deleteFeedback(host.store.sql, await findOwn(runs, caller, id));
      return { status: 204 };
    },
  }),
];

export function createFeature(): ServingFeature {
  let engine: Engine;
  // The code that holds the agent may rate any run.
  const find = (runId: string, user: AsUser["user"]): Promise<RunRecord> =>
    user === undefined ? engine.runs.find(LOCAL, runId) : findOwn(engine.runs, appCaller(user), runId);
  return {
    start(started) {
      engine = started;
    },
    routes: ROUTES,
    methods: {
      feedback: async (runId, { user, ...given }) =>
        giveFeedback(engine.host.store.sql, await find(runId, user), given),
      deleteFeedback: async (runId, { user } = {}) => deleteFeedback(engine.host.store.sql, await find(runId, user)),
    },
  };
}
