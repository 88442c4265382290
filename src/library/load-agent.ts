import type { Agent, AgentOptions } from "../core/api/agent.ts";

export interface LoadOptions extends AgentOptions {
  /** Defaults to `AGENTFOLD_ENV`, then "development". */
  environment?: string;
}

/** Opens the agent in a folder, building it first if that is needed. */
export async function loadAgent(folder: string, { environment, data, services }: LoadOptions = {}): Promise<Agent> {
  const { ensureBuild, importBuild, openWorkplace } = await import("../compiler/workplace.ts");
  const workplace = openWorkplace(folder, environment, data);
  const { root, env, dataFolder } = workplace;
  const { emitWarnings } = await import("../compiler/report.ts");
  emitWarnings(await ensureBuild(workplace));
  return (await importBuild(root)).createAgent({ services }, { env, dataFolder });
}
