import { ApiError, type Me, type WidgetInfo } from "agentfold/client";
import { SquarePen, X } from "lucide-preact";
import { render, type VNode } from "preact";
import { useEffect, useMemo, useState } from "preact/hooks";
import { ChatView } from "../chat/chat-view.tsx";
import { Conversation, newKey } from "../chat/conversation.ts";
import { IconButton } from "../components/button.tsx";
import { Logo } from "../components/logo.tsx";
import { WhenLoaded } from "../components/page.tsx";
import { Toasts } from "../components/toasts.tsx";
import { AgentContext } from "../state/agent.ts";
import { onChange } from "../state/changes.ts";
import { applyColors } from "../state/colors.ts";
import { appearance, brand, root } from "../state/page.ts";
import { type Loaded, useLoaded } from "../state/requests.ts";
import { Visitor } from "./visitor.ts";

const widget = appearance.widget as WidgetInfo;

function Chat({ visitor, me, restarts }: { visitor: Visitor; me: Me; restarts: number }): VNode {
  const { client, kept } = visitor;
  const open = (id?: string): { conversation: Conversation; key: string } => ({
    conversation: new Conversation(client, id),
    key: newKey(),
  });
  const [shown, setShown] = useState(() => open(kept.chat?.owner === me.owner ? kept.chat.sessionId : undefined));
  function move(sessionId?: string): void {
    visitor.keep({ chat: { owner: me.owner, sessionId } });
    // A new chat gets its id with its first message, and must carry on undisturbed.
    setShown((last) => (sessionId && sessionId === last.conversation.id ? { ...last } : open(sessionId)));
  }
  useEffect(() => {
    if (restarts) move();
  }, [restarts]);
  return (
    <AgentContext.Provider value={useMemo(() => ({ ...brand, client, me }), [me])}>
      <ChatView key={shown.key} conversation={shown.conversation} onMove={move} />
    </AgentContext.Provider>
  );
}

/** The site may sign its user in or out without a reload. */
function useMe({ client, hasToken }: Visitor): Loaded<Me> {
  const loaded = useLoaded(() => client.me(), []);
  const { error, reload } = loaded;
  useEffect(() => {
    if (!hasToken) return;
    window.onfocus = reload;
    return onChange(reload);
  }, []);
  return error instanceof ApiError && error.status === 401 ? { error, reload } : loaded;
}

function Widget({ visitor }: { visitor: Visitor }): VNode {
  const [restarts, setRestarts] = useState(0);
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
        <WhenLoaded of={useMe(visitor)}>
          {(me) => <Chat key={me.owner} visitor={visitor} me={me} restarts={restarts} />}
        </WhenLoaded>
      </main>
      <Toasts />
    </div>
  );
}

applyColors(document.documentElement, appearance.colors);
window.onmessage = (event) => {
  if (event.source !== parent || !widget.origins.includes(event.origin) || !event.ports.length) return;
  window.onmessage = null;
  render(<Widget visitor={new Visitor(event, widget.takesGuests)} />, root);
};
