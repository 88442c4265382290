import type { ToolDefinition } from "../../core/config/definition.ts";
import type { Settings } from "../../core/config/settings.ts";

/** The names of an agent's tools that no model or MCP client is offered. */
export const hiddenToolsOf = (tools: ToolDefinition[], { providerTools = {} }: Settings): string[] => [
  ...tools.flatMap(({ name, hidden }) => (hidden ? [name] : [])),
  ...Object.entries(providerTools).flatMap(([name, { hidden }]) => (hidden ? [name] : [])),
];

/** Follows the name of such a tool, in a list where it can have no effect. */
export const hiddenFrom = (whom: string): string =>
  `which is hidden, so ${whom} can neither see nor call it. Remove it here, or stop hiding it.`;
