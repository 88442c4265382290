// Each user's own OAuth sign-in to an MCP server or an API. Those features send requests through `account.ts`.
import type { FeatureWaitRules } from "../../engine/host.ts";
import type { Route, ServingFeature } from "../../server/route.ts";
import { CALLBACK_PATH, SIGN_IN_PATH } from "./paths.ts";

const page = (method: Route["method"], path: string, name: "finish" | "show" | "begin"): Route => ({
  method,
  path,
  summary: "A step of signing in to an MCP server or an API, for browsers.",
  isPublic: true,
  isUnlisted: true,
  load: async () => (await import("./routes.ts"))[name],
});

const SIGN_IN_ROUTES = [
  page("GET", CALLBACK_PATH, "finish"),
  page("GET", `${SIGN_IN_PATH}/:id`, "show"),
  page("POST", `${SIGN_IN_PATH}/:id`, "begin"),
];

const SIGN_IN_RULES: FeatureWaitRules = {
  expired: "The user did not sign in in time, so the call was not run.",
  rejected: "The user declined to sign in, so the call was not run.",
  confirm: async ({ url }, answer, decider) => (await import("./complete.ts")).confirmSignIn(decider, url, answer),
};

export const createFeature = (): ServingFeature => ({
  waitRules: { "sign-in": SIGN_IN_RULES },
  routes: SIGN_IN_ROUTES,
});
