import { CheckCheck } from "lucide-preact";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { ApprovalCard } from "../approvals/approval-card.tsx";
import { Button } from "../components/button.tsx";
import { Empty, Page, WhenLoaded } from "../components/page.tsx";
import { Time } from "../components/time.tsx";
import { isAdmin, useAgent } from "../state/agent.ts";
import { useOnChange } from "../state/changes.ts";
import { linkTo } from "../state/place.ts";
import { firstPages, useLoaded } from "../state/requests.ts";

export function InboxPage(): VNode {
  const { client, me } = useAgent();
  const [count, setCount] = useState(1);
  const loaded = useLoaded(() => firstPages(count, (cursor) => client.approvals({ limit: 25, cursor })), [count]);
  useOnChange(loaded.reload);
  return (
    <Page title="Inbox" lead="Approvals, questions and sign-ins that wait for you, oldest first.">
      <WhenLoaded of={loaded}>
        {({ pages, hasMore }) => (
          <div class="stack roomy">
            {pages
              .flatMap(({ approvals }) => approvals)
              .map((approval) => {
                const { id, owner, requester, sessionId } = approval;
                const isOwn = owner === me.owner;
                return (
                  <ApprovalCard key={id} approval={approval}>
                    <p class="muted facts">
                      <span>
                        {isOwn ? "You" : (requester.name ?? requester.id)}, <Time at={approval.requestedAt} />
                      </span>
                      <span>
                        Expires <Time at={approval.expiresAt} />
                      </span>
                      {(isOwn || isAdmin(me)) && (
                        <a href={linkTo("sessions", sessionId, isOwn ? undefined : owner)}>Open chat</a>
                      )}
                    </p>
                  </ApprovalCard>
                );
              })}
            {!pages[0]?.approvals.length && (
              <Empty icon={CheckCheck} title="Nothing is waiting">
                <p>When the agent needs your approval or an answer, it will appear here.</p>
              </Empty>
            )}
            {hasMore && <Button onClick={() => setCount(count + 1)}>Show more</Button>}
          </div>
        )}
      </WhenLoaded>
    </Page>
  );
}
