import type { ToolDefinition } from "../../core/config/definition.ts";
import type { CompiledFeature } from "./convention.ts";

export const compileBackground = (tools: ToolDefinition[]): CompiledFeature => ({
  name: "background",
  config: tools.some(({ background }) => background) || undefined,
});
