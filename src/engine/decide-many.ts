import { areAlike, MOST_DECIDED_AT_ONCE } from "../core/api/alike-approvals.ts";
import type { DecidedMany, Decision } from "../core/api/run.ts";
import { isAgentfoldError } from "../core/errors/error.ts";
import { invalidRequest } from "../core/errors/refusals.ts";
import { mapInBatches } from "../core/system/pacer.ts";
import type { Caller } from "../runtime/access/rules.ts";
import { outcomeOf, resolutionsIn } from "./approval-story.ts";
import { checkDecision, findPending, storeDecision } from "./approvals.ts";
import type { Engine } from "./engine.ts";
import type { ApprovalHead, Store } from "./store/store.ts";

/** So many decisions share a commit, and leave room for other requests. */
const BATCH = 100;

type Refused = DecidedMany["refused"];

interface AlikeApprovals {
  pending: ApprovalHead[];
  refused: Refused;
}

/** Says who was first. A run is read once, however many of its calls were decided. */
async function explain(store: Store, refused: Refused): Promise<void> {
  const late = [];
  for (const refusal of refused) {
    const approval = refusal.code === "already-decided" && (await store.approvals.get(refusal.id));
    if (approval) late.push({ refusal, kind: approval.kind, runId: approval.run.id });
  }
  for (const runId of new Set(late.map((each) => each.runId))) {
    const resolutions = await resolutionsIn(store, runId);
    for (const each of late)
      if (each.runId === runId) each.refusal.message = outcomeOf(each, resolutions.get(each.refusal.id));
  }
}

async function attemptEach<Item extends { id: string }, Made>(
  items: Item[],
  work: (item: Item) => Promise<Made>,
): Promise<[made: Made[], refused: Refused]> {
  const refused: Refused = [];
  const attempt = (item: Item): Promise<Made[]> =>
    work(item).then(
      (value) => [value],
      (error: unknown) => {
        if (!isAgentfoldError(error)) throw error;
        refused.push({ id: item.id, code: error.code, message: error.message });
        return [];
      },
    );
  return [(await mapInBatches(items, BATCH, attempt)).flat(), refused];
}

/** Only ids are taken, never a filter, so that a request which has only just come is not decided unseen. */
export async function findAlike(store: Store, caller: Caller, ids: string[]): Promise<AlikeApprovals> {
  const [pending, refused] = await attemptEach(
    [...new Set(ids)].map((id) => ({ id })),
    async ({ id }): Promise<ApprovalHead> => {
      const { tool, kind, question, agent, isForModel, run } = await findPending(store.approvals, caller, id);
      return { id, tool, kind, question, agent, isForModel, run };
    },
  );
  if (pending.some((each) => !areAlike(pending[0] ?? each, each)))
    throw invalidRequest("Only approvals of one tool can be decided together, and no questions. None was decided.");
  return { pending, refused };
}

export async function decideEach(
  store: Store,
  found: AlikeApprovals,
  decideOne: (approval: ApprovalHead) => Promise<unknown>,
): Promise<DecidedMany> {
  const [decided, late] = await attemptEach(found.pending, (approval) =>
    decideOne(approval).then(() => ({ id: approval.id, runId: approval.run.id })),
  );
  const refused = [...found.refused, ...late];
  await explain(store, refused);
  return { decided, refused };
}

export async function decideMany(
  { host, runs }: Engine,
  caller: Caller,
  ids: string[],
  { decision, reason, arguments: edited, answer }: Decision,
): Promise<DecidedMany> {
  // To drop an edit would approve what its maker had not agreed to.
  if (edited !== undefined || answer !== undefined)
    throw invalidRequest('A joint decision takes no "arguments" and no "answer". Decide each approval by itself.');
  if (!Array.isArray(ids) || !ids.length || ids.length > MOST_DECIDED_AT_ONCE)
    throw invalidRequest(`Give the ids of 1 to ${MOST_DECIDED_AT_ONCE} approvals.`);
  checkDecision(host, { decision, reason });
  const found = await findAlike(host.store, caller, ids);
  return decideEach(host.store, found, (approval) => storeDecision(host, runs, caller, approval, { decision, reason }));
}
