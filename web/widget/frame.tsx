import type { Me, WidgetInfo } from "agentfold/client";
import { ChevronLeft, ChevronRight, type LucideIcon, SquarePen, X } from "lucide-preact";
import { render, type VNode } from "preact";
import { useCallback, useEffect, useLayoutEffect, useMemo, useState } from "preact/hooks";
import { ChatView } from "../chat/chat-view.tsx";
import { Conversation } from "../chat/conversation.ts";
import { hasReply } from "../chat/turn-state.ts";
import { IconButton } from "../components/button.tsx";
import { Ask } from "../components/dialog.tsx";
import { Logo } from "../components/logo.tsx";
import { WhenLoaded } from "../components/page.tsx";
import { Toasts } from "../components/toasts.tsx";
import { AgentContext } from "../state/agent.ts";
import { useOnChange } from "../state/changes.ts";
import { applyColors } from "../state/colors.ts";
import { newKey } from "../state/key.ts";
import { type Loaded, useLoaded } from "../state/loading.ts";
import { appearance, brand, root } from "../state/page.ts";
import { ignoring, statusOf } from "../state/requests.ts";
import { Visitor } from "./visitor.ts";

const widget = appearance.widget as WidgetInfo;

function Branches({ all, shown, onChoose }: { all: string[]; shown: string; onChoose(id: string): void }): VNode {
  const index = all.indexOf(shown);
  const step = (icon: LucideIcon, label: string, id?: string): VNode => (
    <IconButton icon={icon} label={label} disabled={!id} onClick={() => onChoose(id as string)} />
  );
  return (
    <nav class="branches muted" aria-label="Branches of this chat">
      {step(ChevronLeft, "Earlier branch", all[index - 1])}
      <span role="status">
        Branch {index + 1} of {all.length}
      </span>
      {step(ChevronRight, "Later branch", all[index + 1])}
    </nav>
  );
}

/** Tells the site's page what has been said, so that it can mark the button of a closed chat. */
function Reporter({ visitor, conversation }: { visitor: Visitor; conversation: Conversation }): null {
  const [info, last] = [conversation.info.value, conversation.turns.value.findLast(hasReply)];
  const isLoading = !!conversation.id && !info && statusOf(conversation.error.value) !== 404;
  const latest = last && `${last.runId} ${last.status}`;
  const isExpected = !!(info?.handover || conversation.active.value);
  useLayoutEffect(() => {
    if (!isLoading) visitor.tell({ type: "news", news: { latest, isExpected } });
  }, [isLoading, latest, isExpected]);
  return null;
}

interface ChatProps {
  visitor: Visitor;
  me: Me;
  restarts: number;
  onRefused(): void;
}

function Chat({ visitor, me, restarts, onRefused }: ChatProps): VNode {
  const client = useMemo(() => visitor.clientFor(me.owner, onRefused), []);
  const open = (id?: string): { conversation: Conversation; key: string } => ({
    conversation: new Conversation(client, id),
    key: newKey(),
  });
  const [shown, setShown] = useState(() => open(visitor.chatOf(me.owner).sessionId));
  function move(sessionId?: string, isBranch?: boolean): void {
    const { branches = [] } = visitor.chatOf(me.owner);
    const related = sessionId && (isBranch || branches.includes(sessionId)) ? branches : [];
    visitor.keepChat(me.owner, { sessionId, branches: sessionId ? [...new Set([...related, sessionId])] : [] });
    // A new chat gets its id with its first message, and must carry on undisturbed.
    setShown((last) => (sessionId && sessionId === last.conversation.id ? { ...last } : open(sessionId)));
  }
  const [isLeaving, setLeaving] = useState(false);
  /** The widget has no list of chats, so there is no way back to one that is with staff. */
  function moveOrAsk(sessionId?: string, isBranch?: boolean): void {
    if (!sessionId && shown.conversation.info.value?.handover) setLeaving(true);
    else move(sessionId, isBranch);
  }
  async function leave(): Promise<void> {
    await client.leaveHandover(shown.conversation.id as string).catch(ignoring(404));
    move();
  }
  useEffect(() => {
    if (restarts) moveOrAsk();
  }, [restarts]);
  const { sessionId, branches = [] } = visitor.chatOf(me.owner);
  return (
    <AgentContext.Provider value={useMemo(() => ({ ...brand, client, me }), [me])}>
      {sessionId && branches.length > 1 && <Branches all={branches} shown={sessionId} onChoose={move} />}
      <ChatView key={shown.key} conversation={shown.conversation} onMove={moveOrAsk} />
      <Reporter visitor={visitor} conversation={shown.conversation} />
      {isLeaving && (
        <Ask
          title="End the chat with staff?"
          verb="End and start anew"
          isDestructive
          onConfirm={leave}
          onClose={() => setLeaving(false)}
        >
          <p class="muted">They will not be able to answer you, and you cannot come back to this chat here.</p>
        </Ask>
      )}
    </AgentContext.Provider>
  );
}

/** The launcher sees a token change, but only the server sees a cookie do so. */
function useMe(visitor: Visitor): Loaded<Me> {
  const loaded = useLoaded(() => visitor.identify(), []);
  const { value, error, reload } = loaded;
  useOnChange(useCallback(() => void ((error || !value?.isWidgetGuest) && reload()), [value, error]));
  return statusOf(error) === 401 ? { error, reload } : loaded;
}

function Widget({ visitor }: { visitor: Visitor }): VNode {
  const [restarts, setRestarts] = useState(0);
  const loaded = useMe(visitor);
  const close = (): void => visitor.tell({ type: "close" });
  useEffect(() => {
    window.onkeydown = ({ key, defaultPrevented }) => {
      if (key === "Escape" && !defaultPrevented && !document.querySelector("dialog[open]")) close();
    };
  }, []);
  return (
    <div class="shell widget">
      <main>
        <div class="top-bar">
          <Logo {...brand} />
          <span class="name spacer">{brand.title}</span>
          <IconButton icon={SquarePen} label="New chat" onClick={() => setRestarts(restarts + 1)} />
          <IconButton icon={X} label="Close the chat" onClick={close} />
        </div>
        <WhenLoaded of={loaded}>
          {(me) => <Chat key={me.owner} visitor={visitor} me={me} restarts={restarts} onRefused={loaded.reload} />}
        </WhenLoaded>
      </main>
      <Toasts />
    </div>
  );
}

applyColors(document.documentElement, appearance.colors);
let visitor: Visitor | undefined;
// The chat may reload itself, and an error page may take its place.
window.onpagehide = ({ persisted }) => void (persisted || visitor?.tell({ type: "gone" }));
window.onmessage = (event) => {
  if (event.source !== parent || !widget.origins.includes(event.origin) || !event.ports.length) return;
  visitor?.leave();
  visitor = new Visitor(event, widget.takesGuests);
  render(<Widget key={newKey()} visitor={visitor} />, root);
  visitor.tell({ type: "ready" });
};
