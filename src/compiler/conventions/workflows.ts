import type { ToolDefinition } from "../../core/config/definition.ts";
import type { CompiledFeature } from "./convention.ts";

/** It comes last among an agent's features, because a workflow can call the tools of all the others. */
export const compileWorkflows = (tools: ToolDefinition[]): CompiledFeature => ({
  name: "workflows",
  config: tools.some(({ isWorkflow }) => isWorkflow) || undefined,
});
