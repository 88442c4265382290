// Changes a definition so that a test or an eval reaches only what it has asked for.

import type { SchedulesConfig } from "../core/api/schedule.ts";
import type { ApiSettings } from "../core/config/api-config.ts";
import type { AgentDefinition } from "../core/config/definition.ts";
import { type McpServerSettings, prefixOf, type RemoteSettings } from "../core/config/feature-config.ts";
import type { Settings } from "../core/config/settings.ts";
import { failing } from "../features/mcp-client/server.ts";
import type { Feature } from "../loading/feature.ts";
import { hasAnyRole } from "../runtime/access/rules.ts";

type Inert =
  | ("name" | "description" | "instructions" | "params" | "contextWindow" | "prices" | "limits" | "userSecrets")
  | ("profile" | "defaultProfile" | "followsParent" | "tools" | "extensions" | "subAgents" | "approvers" | "notes")
  | "knowledge"
  | ("expose" | "auth" | "cors" | "ui" | "widget" | "modelTable" | "routines" | "providerTools" | "sandbox");
type CutOffHere = "model" | "fallback" | "profiles" | "providers" | "toolOptions" | "mcpServers" | "apis";

// A new setting fails the type check here, until it is known to reach nothing in a run or is cut off below.
({}) satisfies Record<Exclude<keyof Settings, Inert | CutOffHere>, never>;

const agentsOf = (root: AgentDefinition): AgentDefinition[] => [root, ...Object.values(root.subagents ?? {})];

const choicesOf = (settings: Settings): Pick<Settings, "model" | "fallback">[] => [
  settings,
  ...Object.values(settings.profiles ?? {}),
];

/** Also for the subagents and profiles that have the same model as the root. No fallback answers in its name. */
export function useModel(root: AgentDefinition, model = root.settings.model): void {
  const own = root.settings.model;
  for (const choice of agentsOf(root).flatMap(({ settings }) => choicesOf(settings))) {
    if (choice.model === own) choice.model = model;
    choice.fallback = [];
  }
}

export function dropEmbeddings(root: AgentDefinition): void {
  for (const { settings } of agentsOf(root)) delete settings.toolOptions?.search_knowledge?.embedding;
}

/** Leaves the agent no way to a provider: whatever names a model, there is no wire but the mock's. */
export function goOffline(root: AgentDefinition): void {
  dropEmbeddings(root);
  for (const agent of agentsOf(root)) {
    const { mock: _renamed, ...providers } = agent.settings.providers ?? {};
    agent.settings.providers = providers;
    for (const choice of choicesOf(agent.settings)) Object.assign(choice, { model: "mock", fallback: [] });
    agent.wires = { mock: agent.wires.mock as AgentDefinition["wires"][string] };
  }
}

/** No schedule's answer is posted, so none needs the variables that say where to. */
export function dropDeliveries({ features }: AgentDefinition): void {
  for (const { config } of features)
    for (const schedule of (config as Partial<SchedulesConfig> | undefined)?.schedules ?? []) delete schedule.deliver;
}

/** Any name with the server's prefix can be stubbed, and fails if it is not. */
const standInFor = (server: McpServerSettings): Feature => ({
  source: {
    toolsFor: ({ wanted, caller }) =>
      failing(
        server.roles && !hasAnyRole(caller.user, server.roles)
          ? []
          : wanted.filter((name) => name.startsWith(prefixOf(server))),
        `The MCP server "${server.name}" is not connected. Stub this tool, or list the server under "connect".`,
      ),
  },
});

/** Its tools keep their schemas, roles and approvals, and need none of its variables. */
const cutOff = ({ name, document, roles, approvers, timeout }: ApiSettings): ApiSettings => ({
  ...{ name, document, roles, approvers, timeout },
  refusal: `The API "${name}" is not connected. Stub this tool, or list the API under "connect".`,
});

/** Replaces every MCP server and API but those in `connect`. Returns them all. */
export function disconnect(root: AgentDefinition, connect: string[]): RemoteSettings[] {
  return agentsOf(root).flatMap(({ settings, features }) => {
    const servers = settings.mcpServers ?? [];
    // A user is better served without a slow server. A test on a busy machine would only fail for it.
    const connected = servers.flatMap((each) => (connect.includes(each.name) ? { connectTimeout: "1m", ...each } : []));
    if (servers.length) settings.mcpServers = connected;
    for (const server of servers.filter(({ name }) => !connect.includes(name)))
      features.push({ name: "mcp-stand-in", load: async () => ({ createFeature: standInFor }), config: server });
    settings.apis &&= settings.apis.map((api) => (connect.includes(api.name) ? api : cutOff(api)));
    return [...servers, ...(settings.apis ?? [])];
  });
}
