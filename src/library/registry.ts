import fs from "node:fs";
import type { ToolInfo } from "../core/definition.ts";
import { dataFolderOf } from "../core/env-file.ts";
import { DEFAULT_DURATIONS } from "../core/settings.ts";
import { Hooks } from "../runtime/hooks/hooks.ts";
import { createLog } from "../runtime/logger.ts";
import { Secrets } from "../runtime/secrets.ts";
import { type CallOptions, callDirectly } from "../runtime/tools/direct-call.ts";
import { loadTools, type Tool } from "../runtime/tools/tool.ts";
import { type HandmadeTool, handmade, Toolbox } from "../runtime/tools/toolbox.ts";

export interface AIToolRegistry {
  /** Adds the tools under a folder, in place of those that an earlier scan of it found. Resolves to them. */
  scan(folder: string): Promise<ToolInfo[]>;
  list(): ToolInfo[];
  get(name: string): ToolInfo | undefined;
  has(name: string): boolean;
  /** Resolves to the function's own value. Rejects if the arguments are invalid or the function throws. */
  call(name: string, args?: unknown, options?: CallOptions): Promise<unknown>;
  /** Throws if the name is taken. */
  register(tool: HandmadeTool): void;
  /** Returns whether there was such a tool. */
  unregister(name: string): boolean;
}

/** A new, empty registry. */
export function aiToolRegistry(): AIToolRegistry {
  const toolbox = new Toolbox();
  const scanned = new Map<string, Tool[]>();
  const secrets = new Secrets(process.env);
  const log = createLog(process.env.AGENTFOLD_LOG || "info", secrets.mask);
  const dataFolder = dataFolderOf(process.cwd(), process.env);
  const setting = { toolbox, hooks: new Hooks(), secrets, log, dataFolder, timeoutMs: DEFAULT_DURATIONS.toolTimeout };
  return {
    async scan(folder) {
      const { scanFolder } = await import("../compiler/scan.ts");
      process.setSourceMapsEnabled(true);
      const tools = await loadTools(await scanFolder(folder));
      const real = fs.realpathSync(folder);
      toolbox.add(tools, scanned.get(real));
      scanned.set(real, tools);
      return tools.map(({ info }) => info);
    },
    list: () => toolbox.all().map(({ info }) => info),
    get: (name) => toolbox.get(name)?.info,
    has: (name) => toolbox.get(name) !== undefined,
    call: (name, args = {}, options = {}) => callDirectly(setting, name, args, options),
    register: (tool) => toolbox.add([handmade(tool)]),
    unregister: (name) => toolbox.remove(name),
  };
}
