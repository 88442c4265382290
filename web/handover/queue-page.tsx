import type { Handover } from "agentfold/client";
import { CheckCheck } from "lucide-preact";
import type { VNode } from "preact";
import { useRef } from "preact/hooks";
import { Button } from "../components/button.tsx";
import { Empty, Page, WhenLoaded } from "../components/page.tsx";
import type { PageProps } from "../pages/pages.ts";
import { useAgent } from "../state/agent.ts";
import { usePages, usePolling } from "../state/loading.ts";
import { linkTo } from "../state/place.ts";
import { HandedChat } from "./handed-chat.tsx";
import { nameOfUser, Standing } from "./standing.tsx";

const POLL_MS = 3000;

const keyOf = ({ owner, sessionId }: Handover): string => `${owner} ${sessionId}`;

function Rows({ open }: { open: Handover[] }): VNode {
  // One that has ended keeps its place for this visit, so that no other moves under the pointer.
  const shown = useRef(new Map<string, Handover>()).current;
  for (const each of open) shown.set(keyOf(each), each);
  if (!shown.size) {
    return (
      <Empty icon={CheckCheck} title="Nobody is waiting">
        <p>When the agent hands a chat over to staff, it will appear here.</p>
      </Empty>
    );
  }
  return (
    <ul class="rows">
      {[...shown].map(([key, each]) => {
        const isOpen = open.includes(each);
        return (
          <li key={key} class={isOpen ? "handover" : "handover ended"}>
            <div>
              <h2>
                {isOpen ? (
                  <a href={linkTo("handovers", each.sessionId, each.owner)}>{nameOfUser(each)}</a>
                ) : (
                  nameOfUser(each)
                )}
              </h2>
              <p class="summary" dir="auto">
                {each.summary}
              </p>
              {isOpen ? (
                <Standing of={each} />
              ) : (
                <p class="muted standing">
                  <span class="holder">No longer with staff</span>
                </p>
              )}
            </div>
          </li>
        );
      })}
    </ul>
  );
}

function Queue(): VNode {
  const { client } = useAgent();
  const loaded = usePages((cursor) => client.handovers.list({ cursor }));
  usePolling(loaded.reload, POLL_MS);
  return (
    <Page
      title="Handovers"
      lead="Chats that the agent has handed to staff, oldest first. The first reply takes a chat."
    >
      <WhenLoaded of={loaded}>
        {({ pages, showMore }) => (
          <div class="stack">
            <Rows open={pages.flatMap(({ handovers }) => handovers)} />
            {showMore && <Button onClick={showMore}>Show more</Button>}
          </div>
        )}
      </WhenLoaded>
    </Page>
  );
}

export const HandoversPage = ({ segments: [id, owner] }: PageProps): VNode =>
  id ? <HandedChat key={`${owner} ${id}`} id={id} owner={owner} /> : <Queue />;
