import type { PendingApproval } from "agentfold/client";
import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { Approvals } from "../approvals/approvals.tsx";
import { Spinner } from "../components/page.tsx";
import { Waits } from "../components/waits.tsx";
import { useFresh, usePolling } from "../state/loading.ts";
import { statusOf } from "../state/requests.ts";
import type { Conversation } from "./conversation.ts";
import { isOver } from "./turn-state.ts";

/** Streams are left to turns, since a browser allows only six connections to a server. */
const POLL_MS = 1500;

interface Props {
  runId: string;
  name: string;
  conversation: Conversation;
}

interface WatchedProps extends Props {
  onAsk(approvals: PendingApproval[]): void;
  onEnd(): void;
}

function Watched({ runId, name, conversation, onAsk, onEnd }: WatchedProps): VNode | null {
  const { value: work, error, reload } = useFresh(() => conversation.client.get(runId), [runId]);
  const hasEnded = (work && isOver(work)) || statusOf(error) === 404;
  useEffect(() => onAsk((!hasEnded && work?.approvals) || []), [work, hasEnded]);
  useEffect(() => {
    if (hasEnded) void conversation.refresh().then(onEnd);
  }, [hasEnded]);
  usePolling(reload, !hasEnded && work?.status !== "waiting" && POLL_MS);
  if (!work || hasEnded) return null;
  return (
    <>
      <p class="note" role="status">
        {work.status !== "waiting" && <Spinner />} {name} goes on in the background
      </p>
      <Waits of={work.waits} hasCards />
    </>
  );
}

/** Follows the work behind a receipt: shows what it asks, and fetches the turn with its outcome. */
export function BackgroundCall(props: Props): VNode | null {
  const [hasEnded, setEnded] = useState(false);
  // Kept here, since the notice of a reply that came too late outlasts the work.
  const [approvals, setApprovals] = useState<PendingApproval[]>([]);
  return (
    <>
      {!hasEnded && <Watched {...props} onAsk={setApprovals} onEnd={() => setEnded(true)} />}
      <Approvals of={approvals} />
    </>
  );
}
