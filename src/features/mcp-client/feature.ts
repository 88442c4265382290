import type { McpClientConfig } from "../../core/config/feature-config.ts";
import type { Feature, FeatureSetting } from "../../loading/feature.ts";
import type { Tool } from "../../runtime/calls/tools/tool.ts";
import { McpServer, NO_TOOLS } from "./server.ts";

const joints = new WeakMap<Tool[], WeakMap<Tool[], Tool[]>>();

/** The same array for the same two. */
function joined(first: Tool[], second: Tool[]): Tool[] {
  if (!first.length || !second.length) return first.length ? first : second;
  const known = joints.get(first) ?? new WeakMap<Tool[], Tool[]>();
  const joint = known.get(second) ?? [...first, ...second];
  joints.set(first, known.set(second, joint));
  return joint;
}

export function createFeature({ base }: McpClientConfig, setting: FeatureSetting): Feature {
  const servers = (setting.settings.mcpServers ?? []).map((settings) => new McpServer(settings, base, setting));
  return {
    source: {
      toolsFor: async (request) =>
        (await Promise.all(servers.map((server) => server.toolsFor(request)))).reduce(joined, NO_TOOLS),
      approversOf: (name) => servers.find((server) => server.owns(name))?.settings.approvers,
    },
    close: async () => void (await Promise.all(servers.map((server) => server.close()))),
  };
}
