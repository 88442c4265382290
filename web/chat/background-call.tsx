import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { ApprovalCard } from "../approvals/approval-card.tsx";
import { Spinner } from "../components/page.tsx";
import { Waits } from "../components/waits.tsx";
import { useOnChange } from "../state/changes.ts";
import { useLoaded, usePolling } from "../state/requests.ts";
import { type Conversation, isOver } from "./conversation.ts";

/** Streams are left to turns, since a browser allows only six connections to a server. */
const POLL_MS = 1500;

interface Props {
  runId: string;
  name: string;
  conversation: Conversation;
}

function Watched({ runId, name, conversation, onEnd }: Props & { onEnd(): void }): VNode | null {
  const { value: work, error, reload } = useLoaded(() => conversation.client.get(runId), [runId]);
  const hasEnded = (work && isOver(work)) || Object(error).status === 404;
  useOnChange(reload);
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
      {work.approvals.map((approval) => (
        <ApprovalCard key={approval.id} approval={approval} />
      ))}
    </>
  );
}

/** Follows the work behind a receipt: shows what it asks, and fetches the turn with its outcome. */
export function BackgroundCall(props: Props): VNode | null {
  const [hasEnded, setEnded] = useState(false);
  return hasEnded ? null : <Watched {...props} onEnd={() => setEnded(true)} />;
}
