import { AgentfoldError } from "../errors/error.ts";
import type { Env } from "./env-file.ts";

/** An "api" node only takes requests, and a "worker" only carries out runs. By default a node does both. */
export function roleOf({ AGENTFOLD_ROLE }: Env): "api" | "worker" | undefined {
  const role = AGENTFOLD_ROLE?.trim().toLowerCase() || undefined;
  if (role === undefined || role === "api" || role === "worker") return role;
  throw new AgentfoldError(
    "invalid-setting",
    `AGENTFOLD_ROLE must be "api", "worker" or unset, not "${AGENTFOLD_ROLE}".`,
  );
}
