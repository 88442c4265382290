import path from "node:path";
import { guardProcess } from "../app/guard/guard-process.ts";
import { findProject } from "../compiler/agents/find-project.ts";
import { ensureBuild } from "../compiler/build/ensure-build.ts";
import { type AgentModule, importBuild } from "../compiler/build/import-build.ts";
import { outputOf } from "../compiler/build/options.ts";
import { type ProjectSetup, readProjectSetup } from "../compiler/build/project-setup.ts";
import { readRecord } from "../compiler/output/state.ts";
import { findSqliteAddon, packageFile } from "../compiler/project/package-files.ts";
import type { Agent } from "../core/api/agent.ts";
import { AgentfoldError } from "../core/errors/error.ts";
import { endProcess } from "../core/system/end-process.ts";
import type { StorePlace } from "../store/open-store.ts";
import { reserveStandardOutput, tellDiagnostics } from "./output.ts";
import type { Command } from "./verb.ts";

export const projectSetupOf = (command: Command): ProjectSetup =>
  readProjectSetup(command.flag("project") ?? ".", command.flag("environment"));

export const storePlaceOf = ({ env, dataFolder }: ProjectSetup): StorePlace => ({
  env,
  dataFolder,
  addonFile: findSqliteAddon(),
});

export const chosenEnvironment = (command: Command, { env }: ProjectSetup): string | undefined =>
  command.flag("environment") || env.AGENTFOLD_ENV || undefined;

/** For verbs that look after what the project's servers have stored: unless an environment is chosen, it is theirs. */
export function serverSetupOf(command: Command): ProjectSetup {
  const setup = projectSetupOf(command);
  const built = readRecord(setup.root, "state.json")?.environment;
  return { ...setup, environment: chosenEnvironment(command, setup) ?? built ?? setup.environment };
}

/** For verbs that make no build, and so would not otherwise notice that they were run in the wrong folder. */
export function checkIsProject({ root }: ProjectSetup, advice = ""): void {
  const { instructionsFile, settingsFile, toolsFolder } = findProject(root);
  if (instructionsFile || settingsFile || toolsFolder || readRecord(root, "state.json")) return;
  throw new AgentfoldError("no-project", `There is no agent in ${root}. Name its folder with --project${advice}.`);
}

export async function buildIfStale(setup: ProjectSetup): Promise<void> {
  tellDiagnostics(setup.root, await ensureBuild(setup));
}

/** Gets the process ready to run the project's own code. */
export function settleIn(setup: ProjectSetup): void {
  process.chdir(setup.root);
  reserveStandardOutput();
  const ownFolders = [packageFile("lib"), path.join(setup.root, outputOf(setup), "app/runtime")];
  guardProcess({ ownFolders, isServer: false, onOwnFault: () => endProcess(1) });
}

export async function enterProject(setup: ProjectSetup): Promise<AgentModule> {
  await buildIfStale(setup);
  settleIn(setup);
  return importBuild(setup.root, outputOf(setup));
}

/** An agent that works only on the sessions that this command touches, or with the scope "none" on none. */
export async function withAgent<Value>(
  setup: ProjectSetup,
  work: (agent: Agent) => Promise<Value>,
  scope: "own" | "none" = "own",
): Promise<Value> {
  const { env, dataFolder } = setup;
  const options = { env, dataFolder, scope, logLevel: "error", mayLackModel: setup.toolsOnly };
  const agent = await (await enterProject(setup)).createAgent({}, options);
  try {
    return await work(agent);
  } finally {
    await agent.close();
  }
}
