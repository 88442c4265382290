import type { FeatureSetting } from "../../loading/feature.ts";
import type { LazyRoute, ServingFeature } from "../../server/route.ts";

const OPEN = { method: "GET", isPublic: true, isUnlisted: true } as const;

const ME: LazyRoute = {
  method: "GET",
  path: "/api/me",
  summary: "Who you are, and how the web app greets you.",
  load: async () => (await import("./me.ts")).me,
};

const APP_ROUTES: LazyRoute[] = [
  { ...OPEN, path: "/", summary: "The web app.", load: async () => (await import("./page.ts")).page },
  { ...OPEN, path: "/web/:id", summary: "Its files.", load: async () => (await import("./page.ts")).file },
  {
    method: "POST",
    path: "/auth/token",
    summary: "Exchange the request's token for a cookie.",
    isUnlisted: true,
    load: async () => (await import("./sign-ins.ts")).signInWithToken,
  },
  {
    ...OPEN,
    method: "POST",
    path: "/auth/sign-out",
    summary: "End the cookie's sign-in.",
    load: async () => (await import("./sign-ins.ts")).signOut,
  },
  {
    ...OPEN,
    method: "POST",
    path: "/auth/oidc",
    summary: "Where to send the browser to sign in.",
    load: async () => (await import("./oidc.ts")).begin,
  },
  {
    ...OPEN,
    path: "/auth/callback",
    summary: "Where the provider sends it back.",
    load: async () => (await import("./oidc.ts")).finish,
  },
];

const PLAYGROUND: LazyRoute[] = [
  {
    method: "GET",
    path: "/api/playground",
    summary: "The tools that the playground can call. For admins.",
    load: async () => (await import("./playground.ts")).tools,
  },
  {
    method: "POST",
    path: "/api/playground/:id",
    summary: "Call a tool with no model, under its roles, hooks and approval rules. For admins.",
    load: async () => (await import("./playground.ts")).call,
  },
];

export function createFeature(_config: undefined, { loadWebApp }: FeatureSetting): ServingFeature {
  if (!loadWebApp) return { routes: [ME] };
  return {
    routes: [...PLAYGROUND, ME, ...APP_ROUTES],
    signInOf: async (host, request) =>
      request.header("cookie") === undefined ? undefined : (await import("./sign-ins.ts")).proofOf(host, request),
  };
}
