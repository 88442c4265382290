import type { ToolInfo, ToolPolicy } from "./definition.ts";
import type { Settings } from "./settings.ts";

/** What `inspect` and `GET /api/agent` show. */
export interface AgentInfo {
  name: string;
  description?: string;
  environment: string;
  model?: string;
  fallback: string[];
  instructions?: string;
  tools: (ToolInfo & Omit<ToolPolicy, "approval"> & { approval?: boolean | "conditional" })[];
  skills: { name: string; description: string }[];
}

export function describeAgent(
  { name, description, model, fallback = [], instructions }: Settings,
  environment: string,
  tools: (ToolInfo & Omit<ToolPolicy, "approval"> & { approval?: unknown })[],
  skills: AgentInfo["skills"],
): AgentInfo {
  const described = tools.map((tool) => {
    const { name, description, inputSchema, file, line, approvers, roles, idempotent, timeoutMs } = tool;
    const approval = tool.approval ? tool.approval === true || ("conditional" as const) : undefined;
    return { name, description, inputSchema, file, line, approval, approvers, roles, idempotent, timeoutMs };
  });
  return { name, description, environment, model, fallback, instructions, tools: described, skills };
}
