import type { Settings } from "../../core/config/settings.ts";
import type { Inputs } from "../project/inputs.ts";
import type { Project } from "../project/project.ts";
import type { CompiledFeature, Convention } from "./convention.ts";

interface FolderConvention {
  load(): Promise<{ compile: Convention }>;
  /** A setting that calls for it even without the folder. */
  setting?: keyof Settings;
  /** Only the project may have the folder, and no subagent. */
  isRootOnly?: boolean;
}

/** Each is loaded only for a project that uses it. Their hooks run in this order. */
export const FOLDER_CONVENTIONS: Record<string, FolderConvention> = {
  interceptors: { load: () => import("./interceptors.ts") },
  commands: { load: () => import("./commands.ts"), isRootOnly: true },
  skills: { load: () => import("./skills.ts") },
  mcp: { load: () => import("./mcp.ts"), isRootOnly: true },
  gateways: { load: () => import("./gateways/compile.ts"), isRootOnly: true },
  schedules: { load: () => import("./schedules.ts"), isRootOnly: true, setting: "routines" },
  knowledge: { load: () => import("./knowledge/compile.ts") },
};

export async function compileFolders(project: Project, settings: Settings, inputs: Inputs): Promise<CompiledFeature[]> {
  const features: CompiledFeature[] = [];
  for (const [name, { load, setting }] of Object.entries(FOLDER_CONVENTIONS)) {
    const files = project.folders[name] ?? (setting && settings[setting] ? [] : undefined);
    for (const { real } of files ?? []) inputs.add(real);
    if (files) features.push(await (await load()).compile(files, settings, project.root, project, inputs));
  }
  return features;
}
