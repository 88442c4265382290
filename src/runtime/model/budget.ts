import type { RunError } from "../../core/api/run.ts";
import { isWidgetGuest } from "../access/rules.ts";
import { type Turn, withAncestors } from "../calls/turn.ts";
import { tokensOf } from "../store/store.ts";
import { areGuestsOutOfTokens, GUESTS_DAY_IS_OVER } from "./guest-tokens.ts";

/** Why the run may not take another step, if a limit on tokens or cost is used up: its own, or that of a run above. */
export async function overBudget(turn: Turn): Promise<RunError | undefined> {
  const { caller } = turn.lease.run;
  const turns = withAncestors(turn);
  if (isWidgetGuest(caller) && (await areGuestsOutOfTokens((turns.at(-1) as Turn).host, caller)))
    return { code: "token-limit", message: GUESTS_DAY_IS_OVER };
  const { byOwner, byAll } = await turn.host.store.runs.spending(caller.owner);
  for (const { host, journal } of turns) {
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
