import type { RunError } from "../../core/api/run.ts";
import { tokensOf } from "../store/store.ts";
import { type ModelRun, withAncestors } from "./model-run.ts";

/** Why the run may not take another step, if a limit on tokens or cost is used up: its own, or that of a run above. */
export async function overBudget(active: ModelRun): Promise<RunError | undefined> {
  const lineage = withAncestors(active);
  const { host: root } = lineage.at(-1) as ModelRun;
  for (const budget of root.budgets) {
    const error = await budget(active.run.caller, root);
    if (error) return error;
  }
  const { byOwner, byAll } = await active.host.store.runs.spending(active.run.caller.owner);
  for (const { host, journal } of lineage) {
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
