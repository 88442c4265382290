import type { AgentDefinition } from "../core/config/definition.ts";
import { AgentfoldError } from "../core/errors/error.ts";
import type { Env } from "../core/system/env-file.ts";

/** A build holds the settings of one environment, and takes up only that one's work. */
export function checkEnvironment({ environment }: AgentDefinition, { AGENTFOLD_ENV: wanted }: Env): void {
  if (!wanted || wanted.toLowerCase() === environment.toLowerCase()) return;
  const message = `AGENTFOLD_ENV is ${wanted}, but this app was built for ${environment}. Run "agentfold build --environment ${wanted}", or to serve ${environment}, take AGENTFOLD_ENV out of the environment and .env.`;
  throw new AgentfoldError("other-environment", message);
}
