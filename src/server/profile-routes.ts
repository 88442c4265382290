import * as z from "zod/mini";
import { ownReach } from "../runtime/access/rules.ts";
import { listProfiles, profileChosenIn } from "../runtime/model/profiles.ts";
import { type Route, route } from "./route.ts";

export const PROFILE_ROUTES: Route[] = [
  route({
    method: "GET",
    path: "/api/profiles",
    summary: "The model profiles that you can choose, and which of them a session of yours uses.",
    query: z.strictObject({ sessionId: z.optional(z.string()) }),
    replies: { 200: ["Profiles"] },
    async handle({ engine: { host }, caller, query: { sessionId } }) {
      const { store, settings } = host;
      const [session] = sessionId && settings.profiles ? await store.sessions.find(sessionId, ownReach(caller)) : [];
      const chosen = session && (await profileChosenIn((types) => store.log.read(session.key, { types })));
      return { json: { profiles: await listProfiles(host, caller, chosen) } };
    },
  }),
];
