import { GUEST_KEY_PREFIX } from "../../core/api/widget.ts";
import type { Host } from "../../engine/host.ts";
import type { FeatureSetting } from "../../loading/feature.ts";
import type { LazyRoute, ServingFeature } from "../../server/route.ts";
import { isWidgetGuest } from "./guest-owner.ts";

const OPEN = { method: "GET", isPublic: true, isUnlisted: true } as const;

const ROUTES: LazyRoute[] = [
  { ...OPEN, path: "/widget.js", summary: "The widget.", load: async () => (await import("./pages.ts")).script },
  { ...OPEN, path: "/widget", summary: "Its frame.", load: async () => (await import("./pages.ts")).frame },
];

export function createFeature(_config: undefined, { settings, loadWebApp }: FeatureSetting): ServingFeature {
  let host: Host;
  return {
    start(engine) {
      host = engine.host;
    },
    routes: settings.widget && loadWebApp ? ROUTES : [],
    entrances: settings.widget ? [{ prefix: GUEST_KEY_PREFIX, load: () => import("./guests.ts") }] : [],
    // Also without the widget, since a guest's run may outlast it.
    budgets: [
      async (caller) =>
        isWidgetGuest(caller) ? (await import("./guest-tokens.ts")).guestBudget(host, caller) : undefined,
    ],
  };
}
