import type { AgentDefinition, ToolInfo, ToolPolicy } from "../config/definition.ts";
import { modelOf, type Settings } from "../config/settings.ts";

/** What `inspect` and `GET /api/agent` show. */
export interface AgentInfo {
  name: string;
  description?: string;
  environment: string;
  model?: string;
  fallback: string[];
  instructions?: string;
  tools: (ToolInfo &
    Omit<ToolPolicy, "approval"> & {
      approval?: boolean | "conditional";
      isReadyMade?: boolean;
      hasSchemas?: boolean;
    })[];
  skills: { name: string; description: string }[];
  /** Only in the root: all its subagents, at any depth. */
  subagents?: SubagentInfo[];
}

export interface SubagentInfo extends AgentInfo {
  /** The names from the root, joined with "/". */
  id: string;
}

type Describable = Pick<AgentDefinition, "settings" | "environment" | "skills"> & {
  tools: Parameters<typeof describeAgent>[2];
};

export const describeSubagents = (subagents: Record<string, Describable> = {}): SubagentInfo[] =>
  Object.entries(subagents).map(([id, { settings, environment, tools, skills }]) => ({
    id,
    ...describeAgent(settings, environment, tools, skills),
  }));

export function describeAgent(
  { name, description, model, fallback = [], instructions }: Settings,
  environment: string,
  tools: (ToolInfo &
    Omit<ToolPolicy, "approval"> & {
      approval?: unknown;
      isReadyMade?: boolean;
      parsers?: object;
    })[],
  skills: AgentInfo["skills"],
): AgentInfo {
  const described = tools.map((tool) => {
    const { name, description, inputSchema, file, line, approvers, roles, idempotent, timeoutMs, isReadyMade } = tool;
    const { hidden, background, concurrency, isWorkflow } = tool;
    const approval = tool.approval ? tool.approval === true || ("conditional" as const) : undefined;
    return {
      name,
      description,
      inputSchema,
      file,
      line,
      approval,
      approvers,
      roles,
      idempotent,
      hidden,
      background,
      concurrency,
      timeoutMs,
      isReadyMade,
      isWorkflow,
      hasSchemas: tool.parsers && true,
    };
  });
  return {
    name,
    description,
    environment,
    model,
    fallback: fallback.map(modelOf),
    instructions,
    tools: described,
    skills,
  };
}
