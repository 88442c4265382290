import type { ApprovalInfo } from "agentfold/client";
import { CheckCheck } from "lucide-preact";
import type { VNode } from "preact";
import { Approvals } from "../approvals/approvals.tsx";
import { Button } from "../components/button.tsx";
import { Empty, Page, WhenLoaded } from "../components/page.tsx";
import { Time } from "../components/time.tsx";
import { isAdmin, useAgent } from "../state/agent.ts";
import { usePages } from "../state/loading.ts";
import { linkToChat } from "../state/owner.ts";

/** As many as can be decided at once. Only the first few become cards. */
const PAGE = 1000;

function Facts({ of: { owner, requester, sessionId, requestedAt, expiresAt } }: { of: ApprovalInfo }): VNode {
  const { me } = useAgent();
  const isOwn = owner === me.owner;
  return (
    <p class="muted facts">
      <span>
        {isOwn ? "You" : (requester.name ?? requester.id)}, <Time at={requestedAt} />
      </span>
      <span class="expiry">
        Expires <Time at={expiresAt} />
      </span>
      {(isOwn || isAdmin(me)) && <a href={linkToChat({ sessionId, owner }, me)}>Open chat</a>}
    </p>
  );
}

export function InboxPage(): VNode {
  const { client } = useAgent();
  const loaded = usePages((cursor) => client.approvals({ limit: PAGE, cursor }));
  return (
    <Page title="Inbox" lead="Approvals, questions and sign-ins that wait for you, oldest first.">
      <WhenLoaded of={loaded}>
        {({ pages, showMore }) => (
          <div class="stack roomy">
            <Approvals
              of={pages.flatMap(({ approvals }) => approvals)}
              holdsStill
              factsOf={(approval) => <Facts of={approval} />}
            />
            {!pages[0]?.approvals.length && (
              <Empty icon={CheckCheck} title="Nothing is waiting">
                <p>When the agent needs your approval or an answer, it will appear here.</p>
              </Empty>
            )}
            {showMore && <Button onClick={showMore}>Load later requests</Button>}
          </div>
        )}
      </WhenLoaded>
    </Page>
  );
}
