import type { RunError } from "../../core/run.ts";
import { tokensOf } from "../store.ts";
import type { Turn } from "./model-step.ts";

/** Why the run may not take another step, if a limit on tokens or cost is used up. */
export async function overBudget({ host, lease, journal }: Turn): Promise<RunError | undefined> {
  const { byOwner, byAll } = await host.store.runs.spending(lease.run.caller.owner);
  const { usage, cost } = journal.state;
  const spent = [
    ["tokensPerRun", tokensOf(usage), "token-limit"],
    ["tokensPerDay", byAll.tokens, "token-limit"],
    ["userTokensPerDay", byOwner.tokens, "token-limit"],
    ["costPerRun", cost, "cost-limit"],
    ["costPerDay", byAll.cost, "cost-limit"],
  ] as const;
  const reached = spent.find(([limit, amount]) => amount >= host.limits[limit]);
  if (!reached) return undefined;
  const [limit, , code] = reached;
  return { code, message: `The run stopped because limits.${limit} (${host.limits[limit]}) is used up.` };
}
