import { alikeOf, type Decision, type PendingApproval } from "agentfold/client";
import { ListChecks } from "lucide-preact";
import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import { Button } from "../components/button.tsx";
import { lazy } from "../components/lazy.tsx";
import { ApprovalCard } from "./approval-card.tsx";

const DecideMany = lazy(async () => (await import("./decide-many.tsx")).DecideMany, null);

const CARDS_AT_ONCE = 25;
/** A program may ask for hundreds of calls, which would bury all other requests. */
const CARDS_OF_A_KIND = 3;

type Listed = PendingApproval & { runId?: string };

function firstOfEachKind<Each extends Listed>(pending: Each[]): Each[] {
  const kinds = Map.groupBy(pending, ({ id, runId, kind, tool, question }) =>
    kind ? id : JSON.stringify([runId, tool, question]),
  );
  const first = new Set([...kinds.values()].flatMap((alike) => alike.slice(0, CARDS_OF_A_KIND)));
  return pending.filter((each) => first.has(each));
}

/** The same for requests of which the user may decide either all or none. */
const groupOf = ({ id, runId, kind, tool, agent, question, isForOthers }: Listed): string =>
  (kind || question) && !isForOthers ? id : JSON.stringify([runId, tool, agent, isForOthers]);

interface Props<Each> {
  /** Those that are pending. */
  of: Each[];
  /** Whether settled cards stay, so that none ever moves. */
  holdsStill?: boolean;
  factsOf?(approval: Each): ComponentChildren;
}

/** The cards of a chat or of the inbox. They keep their order, and new ones come last. */
export function Approvals<Each extends Listed>({ of, holdsStill, factsOf }: Props<Each>): VNode {
  const [drawn] = useState(() => new Map<string, Each>());
  const [more, setMore] = useState(0);
  const [decided, setDecided] = useState<Record<string, Decision["decision"]>>({});
  const [reviewed, setReviewed] = useState<Each[]>();
  const [barred, setBarred] = useState(new Set<string>());
  const undecided = of.filter(({ id }) => !decided[id]);
  // One card stands for all of a group that someone else has to decide.
  const forOthers = Map.groupBy(
    undecided.filter((each) => barred.has(groupOf(each))),
    groupOf,
  );
  const pending = undecided.filter((each) => (forOthers.get(groupOf(each))?.[0] ?? each) === each);
  const pendingIds = new Set(pending.map(({ id }) => id));
  for (const [id, each] of drawn) if (barred.has(groupOf(each)) && !pendingIds.has(id)) drawn.delete(id);
  for (const each of [...firstOfEachKind(pending).slice(0, CARDS_AT_ONCE), ...pending.slice(0, more)])
    drawn.set(each.id, each);
  const left = pending.filter(({ id }) => !drawn.has(id)).length;
  const note = (ids: string[], decision: Decision["decision"]): void =>
    setDecided((earlier) => ({ ...earlier, ...Object.fromEntries(ids.map((id) => [id, decision])) }));

  return (
    <>
      {[...drawn].map(([id, approval]) => {
        const alike = pendingIds.has(id)
          ? alikeOf(
              approval,
              pending.filter((other) => other.id !== id),
            )
          : [];
        const ids = new Set(alike.map((each) => each.id));
        return (
          <ApprovalCard
            key={id}
            approval={approval}
            isGone={!pendingIds.has(id)}
            decided={decided[id]}
            keepsPlace={holdsStill}
            facts={factsOf?.(approval)}
            forOthers={forOthers.get(groupOf(approval))?.length}
            onDecided={(decision) => note([id], decision)}
            onForOthers={() => holdsStill || setBarred((earlier) => new Set(earlier).add(groupOf(approval)))}
          >
            {/* Its room is kept, since on a phone it takes a line. */}
            {(alike.length > 1 || holdsStill) && (
              <Button
                class={alike.length > 1 ? "" : "spare"}
                look="quiet"
                icon={ListChecks}
                onClick={() => setReviewed(pending.filter((each) => ids.has(each.id)))}
              >
                Review all {alike.length.toLocaleString("en")}
              </Button>
            )}
          </ApprovalCard>
        );
      })}
      {left > 0 && (
        <Button onClick={() => setMore(pending.length - left + CARDS_AT_ONCE)}>
          Show more ({left.toLocaleString("en")} left)
        </Button>
      )}
      {reviewed && <DecideMany of={reviewed} onDecided={note} onClose={() => setReviewed(undefined)} />}
    </>
  );
}
