import { describeAgent, describeSubagents } from "../core/api/agent-info.ts";
import type { Engine } from "../engine/engine.ts";
import { hasAnyRole } from "../runtime/access/rules.ts";
import { OBSERVING_ROUTES } from "./builder/routes.ts";
import { CHAT_ROUTES } from "./chat/routes.ts";
import { FILE_ROUTES } from "./file-routes.ts";
import { PROFILE_ROUTES } from "./profile-routes.ts";
import { ready } from "./ready.ts";
import { type Route, route, servingFeaturesOf } from "./route.ts";
import { RUN_ROUTES } from "./run-routes.ts";
import { SESSION_ROUTES } from "./session-routes.ts";
import { VAULT_ROUTES } from "./vault-routes.ts";

const ROUTES: Route[] = [
  route({
    method: "GET",
    path: "/health",
    summary: "Whether the server is up.",
    isPublic: true,
    isForOperators: true,
    replies: { 200: ["Health"] },
    handle: () => ({ json: { status: "ok", release: process.env.AGENTFOLD_RELEASE } }),
  }),
  {
    method: "GET",
    path: "/ready",
    summary: "Whether the server can take work: it has its store, vault key and build, and is not stopping.",
    isPublic: true,
    isForOperators: true,
    // Not loaded on first use, since it has to answer when the build is gone.
    ...ready,
  },
  {
    method: "GET",
    path: "/metrics",
    summary: "This process's metrics, for Prometheus. Only for an admin with no tenant.",
    isForOperators: true,
    load: async () => (await import("./metrics.ts")).metrics,
  },
  route({
    method: "GET",
    path: "/openapi.json",
    summary: "This description.",
    replies: { 200: ["application/json"] },
    handle: async ({ engine }) => ({
      json: await (await import("./openapi.ts")).describeApi(routesOf(engine), engine.host.settings.name),
    }),
  }),
  route({
    method: "GET",
    path: "/api/agent",
    summary: "The agent and the tools that you can use. Guests get only its name and description.",
    replies: { 200: ["AgentInfo"] },
    handle({ engine: { host, definition }, caller }) {
      const { settings, toolbox } = host;
      if (!caller.isMember) return { json: { name: settings.name, description: settings.description } };
      const tools = toolbox.all().filter(({ info }) => info.file && toolbox.find(info.name, caller.user));
      const info = describeAgent(
        settings,
        definition.environment,
        tools.map((tool) => ({ ...tool, ...tool.info })),
        definition.skills,
      );
      const subagents = describeSubagents(definition.subagents).map((subagent) => ({
        ...subagent,
        tools: subagent.tools.filter(({ hidden, roles }) => !hidden && (!roles || hasAnyRole(caller.user, roles))),
      }));
      return { json: { ...info, subagents } };
    },
  }),
  {
    method: "DELETE",
    path: "/api/users",
    summary: "Delete a user with all that they own: yourself, or as an admin anyone of your tenant.",
    load: async () => (await import("./delete-user.ts")).userDeletion,
  },
  ...RUN_ROUTES,
  ...CHAT_ROUTES,
  ...FILE_ROUTES,
  ...SESSION_ROUTES,
  ...PROFILE_ROUTES,
  ...VAULT_ROUTES,
  ...OBSERVING_ROUTES,
];

const placeOf = ({ method, path }: Route): string => `${method} ${path}`;

export function routesOf(engine: Engine): Route[] {
  const added = new Map<string, Route>();
  for (const { routes } of servingFeaturesOf(engine))
    for (const each of routes) if (!added.has(placeOf(each))) added.set(placeOf(each), each);
  return [...ROUTES.filter((each) => !added.get(placeOf(each))?.isReplacement), ...added.values()];
}
