import { randomUUID } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { type AgentModule, importAgent } from "../compiler/build/import-build.ts";
import { outputOf } from "../compiler/build/options.ts";
import { type ProjectSetup, readProjectSetup } from "../compiler/build/project-setup.ts";

/** A project whose build, and whatever that rescues, goes where no server looks. */
export function readTestSetup(folder: string, environment: string | undefined, byDefault: string): ProjectSetup {
  const { root, env } = readProjectSetup(folder);
  const chosen = { environment: environment || env.AGENTFOLD_ENV || byDefault, forTests: true, dataFolder: "" };
  return { ...chosen, root, env, dataFolder: path.join(root, outputOf(chosen)) };
}

const moduleOf = (setup: ProjectSetup): string => path.join(setup.root, outputOf(setup), "app", "agent.mjs");

export const readTestBuild = (setup: ProjectSetup): string => fs.readFileSync(moduleOf(setup), "utf8");

/** A copy of its own for each caller, who may change it. The tools' modules start afresh, as in a new process. */
export function importTestBuild(setup: ProjectSetup): Promise<AgentModule> {
  return importAgent(`${pathToFileURL(moduleOf(setup)).href}?copy=${randomUUID()}`);
}
