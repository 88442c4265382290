import type { Handover } from "agentfold/client";
import { CheckCheck } from "lucide-preact";
import type { VNode } from "preact";
import { useRef, useState } from "preact/hooks";
import { Button } from "../components/button.tsx";
import { Empty, Page, WhenLoaded } from "../components/page.tsx";
import type { PageProps } from "../pages/pages.ts";
import { useAgent } from "../state/agent.ts";
import { useOnChange } from "../state/changes.ts";
import { linkTo } from "../state/place.ts";
import { firstPages, useLoaded, usePolling } from "../state/requests.ts";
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
  const [count, setCount] = useState(1);
  const loaded = useLoaded(() => firstPages(count, (cursor) => client.handovers.list({ cursor })), [count]);
  useOnChange(loaded.reload);
  usePolling(loaded.reload, POLL_MS);
  return (
    <Page
      title="Handovers"
      lead="Chats that the agent has handed to staff, oldest first. The first reply takes a chat."
    >
      <WhenLoaded of={loaded}>
        {({ pages, hasMore }) => (
          <div class="stack">
            <Rows open={pages.flatMap(({ handovers }) => handovers)} />
            {hasMore && <Button onClick={() => setCount(count + 1)}>Show more</Button>}
          </div>
        )}
      </WhenLoaded>
    </Page>
  );
}

export const HandoversPage = ({ segments: [id, owner] }: PageProps): VNode =>
  id ? <HandedChat key={`${owner} ${id}`} id={id} owner={owner} /> : <Queue />;
