import fs from "node:fs";
import type { AIToolOptions } from "../core/api/annotation.ts";
import type { ToolInfo } from "../core/config/definition.ts";
import { resolveLimits } from "../core/config/resolve-settings.ts";
import { dataFolderOf } from "../core/system/env-file.ts";
import { createLog } from "../core/system/logger.ts";
import { type CallOptions, callDirectly } from "../engine/direct-call.ts";
import { loadTools, useServices } from "../loading/load-tools.ts";
import { readyMade } from "../loading/ready-made.ts";
import { Secrets } from "../runtime/access/secrets.ts";
import { Hooks } from "../runtime/calls/hooks/hooks.ts";
import type { Tool } from "../runtime/calls/tools/tool.ts";
import { type HandmadeTool, Toolbox } from "../runtime/calls/tools/toolbox.ts";

export interface RegisteredTool extends Omit<HandmadeTool, "inputSchema"> {
  /** A JSON Schema, or a Standard Schema such as Zod's. */
  inputSchema?: object;
}

export interface AIToolRegistry {
  /** Adds the tools under a folder, in place of those that an earlier scan of it found. Resolves to those not hidden. */
  scan(folder: string): Promise<ToolInfo[]>;
  /** The tools to offer a model, so none that is hidden. */
  list(): ToolInfo[];
  get(name: string): (ToolInfo & { hidden?: true }) | undefined;
  has(name: string): boolean;
  /** Resolves to the function's own value. Rejects if the arguments are invalid or the function throws. */
  call(name: string, args?: unknown, options?: CallOptions): Promise<unknown>;
  /** Throws if the name is taken. */
  register(tool: RegisteredTool): void;
  /** Takes a tool that another library made, such as the AI SDK's `tool({…})`, as it is. */
  register(name: string, tool: object, options?: Omit<AIToolOptions, "name">): void;
  /** Returns whether there was such a tool. */
  unregister(name: string): boolean;
}

const unhidden = (tools: Tool[]): ToolInfo[] => tools.flatMap(({ info, hidden }) => (hidden ? [] : [info]));

/** A new, empty registry. */
export function aiToolRegistry(): AIToolRegistry {
  const toolbox = new Toolbox();
  const scanned = new Map<string, Tool[]>();
  const secrets = new Secrets(process.env);
  const log = createLog(process.env.AGENTFOLD_LOG || "info", secrets.mask);
  const dataFolder = dataFolderOf(process.cwd(), process.env);
  const setting = { toolbox, hooks: new Hooks(), secrets, log, dataFolder, limits: resolveLimits() };
  return {
    async scan(folder) {
      const { scanFolder } = await import("../compiler/build/scan.ts");
      process.setSourceMapsEnabled(true);
      const tools = await loadTools(await scanFolder(folder));
      await useServices(tools);
      const real = fs.realpathSync(folder);
      toolbox.add(tools, scanned.get(real));
      scanned.set(real, tools);
      return unhidden(tools);
    },
    list: () => unhidden(toolbox.all()),
    get(name) {
      const tool = toolbox.get(name);
      return tool?.hidden ? { ...tool.info, hidden: true } : tool?.info;
    },
    has: (name) => toolbox.get(name) !== undefined,
    call: (name, args = {}, options = {}) => callDirectly(setting, name, args, { ...options, keepsValue: true }),
    register: (first: RegisteredTool | string, tool?: object, options?: AIToolOptions) =>
      toolbox.add([typeof first === "string" ? readyMade(first, tool, options) : readyMade(first.name, first)]),
    unregister: (name) => toolbox.remove(name),
  };
}
