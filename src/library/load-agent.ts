import type { Agent, AgentOptions } from "../core/api/agent.ts";

export interface LoadOptions extends AgentOptions {
  /** Defaults to `AGENTFOLD_ENV`, then "development". */
  environment?: string;
}

/** Opens the agent in a folder, building it first if that is needed. */
export async function loadAgent(folder: string, { environment, data, services }: LoadOptions = {}): Promise<Agent> {
  const [{ ensureBuild }, { importBuild }, { outputOf }, { readProjectSetup }, { emitWarnings }] = await Promise.all([
    import("../compiler/build/ensure-build.ts"),
    import("../compiler/build/import-build.ts"),
    import("../compiler/build/options.ts"),
    import("../compiler/build/project-setup.ts"),
    import("../compiler/project/report.ts"),
  ]);
  const setup = readProjectSetup(folder, environment, data);
  const { root, env, dataFolder } = setup;
  emitWarnings(await ensureBuild(setup));
  return (await importBuild(root, outputOf(setup))).createAgent({ services }, { env, dataFolder });
}
