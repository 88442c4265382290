import { type McpClientConfig, prefixOf } from "../../core/config/feature-config.ts";
import type { Settings } from "../../core/config/settings.ts";
import type { CompiledFeature } from "./convention.ts";

/** No server is contacted: their tools become known only at run time. */
export const compileMcpClient = ({ mcpServers }: Settings, base: string): CompiledFeature[] =>
  mcpServers?.length ? [{ name: "mcp-client", config: { base } satisfies McpClientConfig }] : [];

export const mayBeMcpTool = (name: string, { mcpServers = [] }: Settings): boolean =>
  mcpServers.some((server) => name.startsWith(prefixOf(server)));
