import type { Me } from "../../core/ui.ts";
import { hasAnyRole, isLocal, reachOf } from "../../runtime/access.ts";
import { behaviour, type Route } from "../route.ts";

export const me = behaviour({
  replies: { 200: ["Me"] },
  handle({ engine: { host }, caller }) {
    const { user, owner, isMember } = caller;
    const { attributes: _, ...named } = user;
    const { greeting, prompts = [], show } = host.settings.ui || {};
    const ui = {
      description: host.settings.description,
      greeting,
      prompts,
      show: { tools: true, reasoning: true, sources: true, ...(!hasAnyRole(user, []) && show) },
    };
    const routines = !!host.settings.routines;
    const hasSchedules =
      reachOf(caller).of === "all" && (host.routes as Route[]).some(({ path }) => path === "/api/schedules");
    const timers = routines || hasSchedules ? { routines } : undefined;
    return { json: { timers, user: named, owner, isMember, isLocal: isLocal(caller), ui } satisfies Me };
  },
});
