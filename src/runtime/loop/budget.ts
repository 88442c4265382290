import type { RunError } from "../../core/run.ts";
import { tokensOf } from "../store.ts";
import { type Turn, withAncestors } from "./model-step.ts";

/** Why the run may not take another step, if a limit on tokens or cost is used up: its own, or that of a run above. */
export async function overBudget(turn: Turn): Promise<RunError | undefined> {
  const { byOwner, byAll } = await turn.host.store.runs.spending(turn.lease.run.caller.owner);
  for (const { host, journal } of withAncestors(turn)) {
    const { usage, cost } = journal.state;
    const spent = [
      ["tokensPerRun", tokensOf(usage), "token-limit"],
      ["tokensPerDay", byAll.tokens, "token-limit"],
      ["userTokensPerDay", byOwner.tokens, "token-limit"],
      ["costPerRun", cost, "cost-limit"],
      ["costPerDay", byAll.cost, "cost-limit"],
    ] as const;
    const reached = spent.find(([limit, amount]) => amount >= host.limits[limit]);
    if (!reached) continue;
    const [limit, , code] = reached;
    return { code, message: `The run stopped because limits.${limit} (${host.limits[limit]}) is used up.` };
  }
  return undefined;
}
