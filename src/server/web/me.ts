import type { Me } from "../../core/ui.ts";
import { hasAnyRole, isLocal } from "../../runtime/access.ts";
import { behaviour } from "../route.ts";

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
    return { json: { user: named, owner, isMember, isLocal: isLocal(caller), ui } satisfies Me };
  },
});
