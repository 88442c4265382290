import type { RunError } from "../../core/api/run.ts";
import { type LeaseStore, tokensOf } from "../store/store.ts";
import { type ModelRun, withAncestors } from "./model-run.ts";

type Spent = Awaited<ReturnType<LeaseStore["spending"]>>;

/** Far more than all of an agent's processes can spend while a reading is kept. */
const OUT_OF_REACH_TOKENS = 1_000_000_000;
const READING_KEPT_MS = 1000;

const lastReadings = new WeakMap<LeaseStore, { spent: Spent; until: number }>();

/** A recent reading, of any user, will do if no limit for the day can have been reached since. So it is by default. */
async function spentToday({ host, run }: ModelRun, lineage: ModelRun[]): Promise<Spent> {
  const last = lastReadings.get(host.store.runs);
  const isOutOfReach = ({ host: { limits } }: ModelRun): boolean =>
    Math.min(limits.userTokensPerDay, limits.costPerDay) === Infinity &&
    limits.tokensPerDay - (last?.spent.byAll.tokens ?? 0) > OUT_OF_REACH_TOKENS;
  if (last && performance.now() < last.until && lineage.every(isOutOfReach)) return last.spent;
  const until = performance.now() + READING_KEPT_MS;
  const spent = await host.store.runs.spending(run.caller.owner);
  lastReadings.set(host.store.runs, { spent, until });
  return spent;
}

/** Why the run may not take another step, if a limit on tokens or cost is used up: its own, or that of a run above. */
export async function overBudget(active: ModelRun): Promise<RunError | undefined> {
  const lineage = withAncestors(active);
  const { host: root } = lineage.at(-1) as ModelRun;
  for (const budget of root.budgets) {
    const error = await budget(active.run.caller);
    if (error) return error;
  }
  const { byOwner, byAll } = await spentToday(active, lineage);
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
