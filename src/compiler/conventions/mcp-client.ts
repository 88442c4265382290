import { type McpClientConfig, prefixOf } from "../../core/config/feature-config.ts";
import type { Settings } from "../../core/config/settings.ts";
import type { Convention } from "./convention.ts";

/** No server is contacted: their tools become known only at run time. */
export const compile: Convention = (_files, { settings, project: { base } }) => ({
  name: "mcp-client",
  config: settings.mcpServers?.length ? ({ base } satisfies McpClientConfig) : undefined,
});

export const mayBeMcpTool = (name: string, { mcpServers = [] }: Settings): boolean =>
  mcpServers.some((server) => name.startsWith(prefixOf(server)));
