import * as z from "zod/mini";
import { notFound } from "../../core/errors/refusals.ts";
import { type Route, route } from "../../server/route.ts";
import { createNoteStore } from "./store.ts";

export const NOTE_ROUTES: Route[] = [
  route({
    method: "GET",
    path: "/api/notes",
    summary: "What the agent has noted about you, newest first. Only you can list these.",
    replies: { 200: ["Notes"] },
    schemas: () => ({
      Notes: z.object({ notes: z.array(z.object({ id: z.string(), text: z.string(), createdAt: z.string() })) }),
    }),
    handle: async ({ engine, caller }) => ({
      json: { notes: await createNoteStore(engine.host.store.sql).list(caller.owner) },
    }),
  }),
  route({
    method: "DELETE",
    path: "/api/notes/:id",
    summary: "Delete one of your notes.",
    replies: { 204: [] },
    async handle({ engine, caller, id }) {
      if (!(await createNoteStore(engine.host.store.sql).delete(caller.owner, id))) throw notFound("note");
      return { status: 204 };
    },
  }),
];
