import type { ToolContext } from "../core/api/tool-context.ts";
import type { CallSite } from "../runtime/calls/run-port.ts";
import type { Tool } from "../runtime/calls/tools/tool.ts";
import { type HandmadeTool, handmade } from "../runtime/calls/tools/toolbox.ts";

interface RunTool extends Omit<HandmadeTool, "execute">, Pick<Tool, "runsChild" | "subagent" | "isPrivate"> {
  execute(args: Parameters<HandmadeTool["execute"]>[0], context: ToolContext, site?: CallSite): unknown;
}

/** A tool of the runtime's own that works on the run that calls it, which a user's tool never sees. */
export const runTool = ({ runsChild, subagent, isPrivate, ...tool }: RunTool): Tool => ({
  ...handmade(tool),
  runsChild,
  subagent,
  isPrivate,
  execute: tool.execute,
});
