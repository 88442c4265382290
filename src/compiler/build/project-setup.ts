import path from "node:path";
import { AgentfoldError } from "../../core/errors/error.ts";
import { dataFolderOf, type Env, loadEnvFile } from "../../core/system/env-file.ts";
import { isInside } from "../../core/system/paths.ts";
import { projectRoot } from "../project/project.ts";
import type { BuildOptions } from "./options.ts";

/** A project folder, with what its `.env` and the environment say about it. */
export interface ProjectSetup extends BuildOptions {
  root: string;
  env: Env;
}

export function readProjectSetup(folder: string, environment?: string, data?: string): ProjectSetup {
  const root = projectRoot(folder);
  const env = loadEnvFile(root);
  const dataFolder = data === undefined ? dataFolderOf(root, env) : path.resolve(data);
  if ([".build", "tools", "subagents"].some((name) => isInside(path.join(root, name), dataFolder))) {
    throw new AgentfoldError(
      "data-inside-app",
      `The data folder ${dataFolder} lies where a build would copy or remove it. Choose another.`,
    );
  }
  return { root, env, dataFolder, environment: environment || env.AGENTFOLD_ENV || "development" };
}
