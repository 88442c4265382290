// Users can read and delete their notes even after `notes` is switched off, so only the tools depend on the config.
import type { AsUser } from "../../core/api/agent.ts";
import { notFound } from "../../core/errors/refusals.ts";
import type { FeatureSetting } from "../../loading/feature.ts";
import { callerOf } from "../../runtime/access/rules.ts";
import type { ServingFeature } from "../../server/route.ts";
import { NOTE_ROUTES } from "./routes.ts";
import { createNoteStore } from "./store.ts";

export async function createFeature(config: true | undefined, { store }: FeatureSetting): Promise<ServingFeature> {
  const notes = store && createNoteStore(store.sql);
  return {
    ...(config && (await import("./tools.ts")).noteTools(notes)),
    routes: NOTE_ROUTES,
    methods: notes && {
      notes: async ({ user }: AsUser = {}) => notes.list(callerOf(user).owner),
      async deleteNote(id, { user } = {}) {
        if (!(await notes.delete(callerOf(user).owner, id))) throw notFound("note");
      },
    },
  };
}
