import type { Settings } from "../../core/settings.ts";
import type { Inputs } from "../inputs.ts";
import type { Project } from "../project.ts";
import type { CompiledFeature, Convention } from "./convention.ts";

/** Each is loaded only for a project that has its folder. Their hooks run in this order. */
export const FOLDER_CONVENTIONS: Record<string, () => Promise<{ compile: Convention }>> = {
  interceptors: () => import("./interceptors.ts"),
  commands: () => import("./commands.ts"),
  skills: () => import("./skills.ts"),
  mcp: () => import("./mcp.ts"),
  gateways: () => import("./gateways/compile.ts"),
  schedules: () => import("./schedules.ts"),
  knowledge: () => import("./knowledge/compile.ts"),
};

export async function compileFolders(project: Project, settings: Settings, inputs: Inputs): Promise<CompiledFeature[]> {
  const features: CompiledFeature[] = [];
  for (const [name, load] of Object.entries(FOLDER_CONVENTIONS)) {
    const files = project.folders[name] ?? (name === "schedules" && settings.routines ? [] : undefined);
    for (const { real } of files ?? []) inputs.add(real);
    if (files) features.push(await (await load()).compile(files, settings, project.root, project, inputs));
  }
  return features;
}
