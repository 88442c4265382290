import type { Me } from "../../core/api/ui.ts";
import { hasAnyRole, isLocal, isOperator, reachOf } from "../../runtime/access/rules.ts";
import { behaviour, servingFeaturesOf } from "../../server/route.ts";
import { isWidgetGuest } from "../widget/guest-owner.ts";

export const me = behaviour({
  replies: { 200: ["Me"] },
  handle({ engine, caller }) {
    const { host } = engine;
    const { user, owner, isMember } = caller;
    const { attributes: _, tools: __, ...named } = user;
    const { greeting, prompts = [], show } = host.settings.ui || {};
    const ui = {
      description: host.settings.description,
      greeting,
      prompts,
      show: { tools: true, reasoning: true, sources: true, ...(!hasAnyRole(user, []) && show) },
    };
    const routines = !!host.settings.routines;
    const serves = (wanted: string): boolean =>
      servingFeaturesOf(engine).some(({ routes }) => routes.some(({ path }) => path === wanted));
    const hasSchedules = isOperator(caller) && serves("/api/schedules");
    const timers = routines || hasSchedules ? { routines } : undefined;
    const flags = {
      isMember,
      isLocal: isLocal(caller),
      isWidgetGuest: isWidgetGuest(caller),
      managesKnowledge: (reachOf(caller).of !== "owner" && serves("/api/knowledge")) || undefined,
      isStaff:
        (serves("/api/handovers") && hasAnyRole(user, host.settings.toolOptions?.hand_over?.to ?? [])) || undefined,
      isDev: serves("/api/dev"),
    } as const;
    return { json: { timers, user: named, owner, ...flags, ui } satisfies Me };
  },
});
