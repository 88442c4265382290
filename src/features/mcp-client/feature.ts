import type { McpClientConfig } from "../../core/config/feature-config.ts";
import type { FeatureSetting } from "../../loading/feature.ts";
import type { Tool } from "../../runtime/calls/tools/tool.ts";
import type { FeatureWaitRules } from "../../runtime/runs/host.ts";
import type { Route, ServingFeature } from "../../server/route.ts";
import { CALLBACK_PATH, SIGN_IN_PATH } from "./oauth/paths.ts";
import { McpServer, NO_TOOLS } from "./server.ts";

const page = (method: Route["method"], path: string, name: "finish" | "show" | "begin"): Route => ({
  method,
  path,
  summary: "A step of signing in to an MCP server, for browsers.",
  isPublic: true,
  isUnlisted: true,
  load: async () => (await import("./oauth/routes.ts"))[name],
});

const SIGN_IN_ROUTES = [
  page("GET", CALLBACK_PATH, "finish"),
  page("GET", `${SIGN_IN_PATH}/:id`, "show"),
  page("POST", `${SIGN_IN_PATH}/:id`, "begin"),
];

const SIGN_IN_RULES: FeatureWaitRules = {
  expired: "The user did not sign in in time, so the call was not run.",
  rejected: "The user declined to sign in, so the call was not run.",
  confirm: async ({ url }, answer, decider) => (await import("./oauth/sign-in.ts")).confirmSignIn(decider, url, answer),
};

const joints = new WeakMap<Tool[], WeakMap<Tool[], Tool[]>>();

/** The same array for the same two. */
function joined(first: Tool[], second: Tool[]): Tool[] {
  if (!first.length || !second.length) return first.length ? first : second;
  const known = joints.get(first) ?? new WeakMap<Tool[], Tool[]>();
  const joint = known.get(second) ?? [...first, ...second];
  joints.set(first, known.set(second, joint));
  return joint;
}

export function createFeature({ base }: McpClientConfig, setting: FeatureSetting): ServingFeature {
  const all = setting.settings.mcpServers ?? [];
  const servers = all.map((settings) => new McpServer(settings, base, setting));
  return {
    source: {
      toolsFor: async (request) =>
        (await Promise.all(servers.map((server) => server.toolsFor(request)))).reduce(joined, NO_TOOLS),
      approversOf: (name) => servers.find((server) => server.owns(name))?.settings.approvers,
    },
    waitRules: { "sign-in": SIGN_IN_RULES },
    routes: all.some(({ oauth }) => oauth) ? SIGN_IN_ROUTES : [],
    close: async () => void (await Promise.all(servers.map((server) => server.close()))),
  };
}
