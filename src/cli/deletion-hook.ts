import fs from "node:fs";
import path from "node:path";
import { findProject } from "../compiler/agents/find-project.ts";
import type { ProjectSetup } from "../compiler/build/project-setup.ts";
import type { Project } from "../compiler/project/project.ts";
import type { CreateFeature, FeatureSetting } from "../loading/feature.ts";
import { enterProject } from "./project.ts";

const mayHaveInterceptors = ({ root, folders, settingsFile, subagents }: Project): boolean =>
  !!folders.interceptors?.length ||
  (!!settingsFile && /extensions|subAgents/.test(fs.readFileSync(path.join(root, settingsFile), "utf8"))) ||
  subagents.some(mayHaveInterceptors);

/** Whether the project or a subagent has `onDeleteUser`. One that can have no interceptor is not built for this. */
export async function hasDeletionHook(setup: ProjectSetup): Promise<boolean> {
  if (!mayHaveInterceptors(findProject(setup.root))) return false;
  const { definition } = await enterProject({ ...setup, toolsOnly: true });
  for (const { features, modules } of [definition, ...Object.values(definition.subagents ?? {})]) {
    const feature = features.find(({ name }) => name === "interceptors");
    const create = (await feature?.load())?.createFeature as CreateFeature<unknown> | undefined;
    const { interceptors = {} } = (await create?.(feature?.config, { modules } as FeatureSetting)) ?? {};
    if (Object.values(interceptors).some(({ onDeleteUser }) => onDeleteUser)) return true;
  }
  return false;
}
