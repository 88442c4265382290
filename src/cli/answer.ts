import type { Agent } from "../core/api/agent.ts";
import type { Decision, PendingApproval } from "../core/api/run.ts";

/** What a person says in a terminal. With `forAll`, they were shown all of these and mean them all. */
export interface Answer extends Decision {
  forAll?: PendingApproval[];
}

/** Resolves to a sentence for each approval that a joint answer came too late for. */
export async function sendAnswer(
  to: Pick<Agent, "decide" | "decideMany">,
  id: string,
  { forAll, ...decision }: Answer,
): Promise<string[]> {
  if (!forAll) return to.decide(id, decision).then(() => []);
  const { refused } = await to.decideMany(
    forAll.map((each) => each.id),
    decision,
  );
  return refused.map((each) => `${each.id}: ${each.message}`);
}
