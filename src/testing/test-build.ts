import { randomUUID } from "node:crypto";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { type AgentModule, importAgent, openWorkplace, outputOf, type Workplace } from "../compiler/workplace.ts";

/** A project whose build, and whatever that rescues, goes where no server looks. */
export function openTestWorkplace(folder: string, environment: string | undefined, byDefault: string): Workplace {
  const { root, env } = openWorkplace(folder);
  const chosen = { environment: environment || env.AGENTFOLD_ENV || byDefault, forTests: true, dataFolder: "" };
  return { ...chosen, root, env, dataFolder: path.join(root, outputOf(chosen)) };
}

/** A copy of its own for each caller, who may change it. The tools' modules start afresh, as in a new process. */
export function importTestBuild(workplace: Workplace): Promise<AgentModule> {
  const file = path.join(workplace.root, outputOf(workplace), "app", "agent.mjs");
  return importAgent(`${pathToFileURL(file).href}?copy=${randomUUID()}`);
}
