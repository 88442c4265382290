import { notFound } from "../core/errors/refusals.ts";
import { type Route, route } from "./route.ts";

export const NOTE_ROUTES: Route[] = [
  route({
    method: "GET",
    path: "/api/notes",
    summary: "What the agent has noted about you, newest first. Nobody else sees these, not even an admin.",
    replies: { 200: ["Notes"] },
    handle: async ({ engine, caller }) => ({ json: { notes: await engine.host.store.notes.list(caller.owner) } }),
  }),
  route({
    method: "DELETE",
    path: "/api/notes/:id",
    summary: "Delete one of your notes.",
    replies: { 204: [] },
    async handle({ engine, caller, id }) {
      if (!(await engine.host.store.notes.delete(caller.owner, id))) throw notFound("note");
      return { status: 204 };
    },
  }),
];
