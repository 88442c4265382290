import { areAlike, MOST_DECIDED_AT_ONCE } from "../core/api/alike-approvals.ts";
import type { DecidedMany } from "../core/api/run.ts";
import { isAgentfoldError } from "../core/errors/error.ts";
import { invalidRequest } from "../core/errors/refusals.ts";
import type { Caller } from "../runtime/access/rules.ts";
import { outcomeOf, resolutionsIn } from "./approval-story.ts";
import { findPending } from "./approvals.ts";
import type { Store } from "./store/store.ts";

/** So many decisions share a commit, and leave room for other requests. */
const BATCH = 100;

/** Says who was first. A run is read once, however many of its calls were decided. */
async function explain(store: Store, refused: DecidedMany["refused"]): Promise<void> {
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

/** Only ids are taken, never a filter, so that a request which has only just come is not decided unseen. */
export async function decideMany(
  store: Store,
  caller: Caller,
  ids: string[],
  decideOne: (id: string) => Promise<unknown>,
): Promise<DecidedMany> {
  if (!ids.length || ids.length > MOST_DECIDED_AT_ONCE)
    throw invalidRequest(`Give the ids of 1 to ${MOST_DECIDED_AT_ONCE} approvals.`);
  const refused: DecidedMany["refused"] = [];

  async function forEach<Item extends { id: string }, Made>(
    items: Item[],
    work: (item: Item) => Promise<Made>,
  ): Promise<Made[]> {
    const made: Made[] = [];
    const attempt = (item: Item): Promise<Made[]> =>
      work(item).then(
        (value) => [value],
        (error: unknown) => {
          if (!isAgentfoldError(error)) throw error;
          refused.push({ id: item.id, code: error.code, message: error.message });
          return [];
        },
      );
    for (let from = 0; from < items.length; from += BATCH)
      made.push(...(await Promise.all(items.slice(from, from + BATCH).map(attempt))).flat());
    return made;
  }

  const pending = await forEach(
    [...new Set(ids)].map((id) => ({ id })),
    async ({ id }) => {
      const { tool, kind, question, run } = await findPending(store.approvals, caller, id);
      return { id, tool, kind, question, runId: run.id };
    },
  );
  if (pending.some((each) => !areAlike(pending[0] ?? each, each)))
    throw invalidRequest("Only approvals of one tool can be decided together, and no questions. None was decided.");
  const decided = await forEach(pending, ({ id, runId }) => decideOne(id).then(() => ({ id, runId })));
  await explain(store, refused);
  return { decided, refused };
}
