import { readRecord } from "../compiler/output/state.ts";
import { findProject } from "../compiler/project.ts";
import {
  type AgentModule,
  ensureBuild,
  importBuild,
  openWorkplace,
  outputOf,
  type Workplace,
} from "../compiler/workplace.ts";
import type { Agent } from "../core/api/agent.ts";
import { AgentfoldError, messageOf } from "../core/errors/error.ts";
import { userFrames } from "../core/text/terminal.ts";
import { reserveStandardOutput, tell, tellDiagnostics } from "./output.ts";
import type { Command } from "./verb.ts";

export const workplaceOf = (command: Command): Workplace =>
  openWorkplace(command.flag("project") ?? ".", command.flag("environment"));

/** For verbs that make no build, and so would not otherwise notice that they were run in the wrong folder. */
export function checkIsProject({ root }: Workplace, advice = ""): void {
  const { instructionsFile, settingsFile, toolsFolder } = findProject(root);
  if (instructionsFile || settingsFile || toolsFolder || readRecord(root, "state.json")) return;
  throw new AgentfoldError("no-project", `There is no agent in ${root}. Name its folder with --project${advice}.`);
}

export async function buildIfStale(workplace: Workplace): Promise<void> {
  tellDiagnostics(workplace.root, await ensureBuild(workplace));
}

/** Gets the process ready to run the project's own code. */
export function settleIn({ root }: Workplace): void {
  process.chdir(root);
  reserveStandardOutput();
  process.on("unhandledRejection", (error) =>
    tell([`A promise was rejected unseen: ${messageOf(error)}`, ...userFrames(error)].join("\n")),
  );
}

export async function enterProject(workplace: Workplace): Promise<AgentModule> {
  await buildIfStale(workplace);
  settleIn(workplace);
  return importBuild(workplace.root, outputOf(workplace));
}

/** An agent that works only on the sessions that this command touches. */
export async function withAgent<Value>(workplace: Workplace, work: (agent: Agent) => Promise<Value>): Promise<Value> {
  const { env, dataFolder } = workplace;
  const agent = await (await enterProject(workplace)).createAgent(
    {},
    { env, dataFolder, scope: "own", logLevel: "error" },
  );
  try {
    return await work(agent);
  } finally {
    await agent.close();
  }
}
