import { Compass, PanelLeft, SquarePen, WifiOff } from "lucide-preact";
import type { VNode } from "preact";
import { useCallback, useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { ChatView } from "../chat/chat-view.tsx";
import { Conversation } from "../chat/conversation.ts";
import { IconButton } from "../components/button.tsx";
import { Dialog } from "../components/dialog.tsx";
import { lazy } from "../components/lazy.tsx";
import { Empty, WhenLoaded } from "../components/page.tsx";
import { Toasts } from "../components/toasts.tsx";
import { pagesFor } from "../pages/pages.ts";
import { AgentContext, isAdmin, useAgent } from "../state/agent.ts";
import { useOnChange } from "../state/changes.ts";
import { client, identify, isOffline, me, needsSignIn } from "../state/connection.ts";
import { newKey } from "../state/key.ts";
import { useLoaded } from "../state/loading.ts";
import { mediaSignal } from "../state/media.ts";
import { brand } from "../state/page.ts";
import { go, linkTo, place } from "../state/place.ts";
import { Sidebar } from "./sidebar.tsx";
import { SignIn } from "./sign-in.tsx";

const BuildErrors = lazy(async () => (await import("../builder/build-errors.tsx")).BuildErrors, null);
const linkToRun = (runId: string): string => linkTo("runs", runId);
const narrow = mediaSignal("(max-width: 800px)");

function useTitle(title: string | undefined): void {
  const shown = needsSignIn.value ? undefined : title;
  useLayoutEffect(() => {
    if (shown) document.title = `${shown} · ${brand.title}`;
    return () => void (document.title = brand.title);
  }, [shown]);
}

function ChatPage({ id, owner }: { id?: string; owner?: string }): VNode {
  const shown = useRef<{ conversation: Conversation; key: string; id?: string }>();
  const last = shown.current;
  // A new chat gets its address with its first message, and must carry on undisturbed.
  const isSame = last && last.conversation.owner === owner && (last.id === id || (id && last.conversation.id === id));
  shown.current = {
    ...(isSame ? last : { conversation: new Conversation(client.value, id, owner), key: newKey() }),
    id,
  };
  const { conversation, key } = shown.current;
  useTitle(conversation.info.value?.title);
  return <ChatView key={key} conversation={conversation} onMove={(moved) => go(moved && "sessions", moved)} />;
}

function OtherPage({ name, segments }: { name: string; segments: string[] }): VNode {
  const { me } = useAgent();
  const page = pagesFor(me).get(name);
  useTitle(page?.title);
  if (page) return <page.View segments={segments} />;
  return (
    <Empty icon={Compass} title="There is no such page">
      <a class="button plain" href={linkTo()}>
        Start a new chat
      </a>
    </Empty>
  );
}

function Shell(): VNode {
  const [name = "sessions", ...segments] = place.value;
  const main = useRef<HTMLElement>(null);
  const isNarrow = narrow.value;
  const [isDrawerOpen, setDrawerOpen] = useState(false);
  useEffect(() => place.subscribe(() => setDrawerOpen(false)), []);
  // Any request shows whether the user has changed. Without the sidebar, some pages make none.
  useOnChange(useCallback(() => void (isNarrow && client.value.me().catch(() => {})), [isNarrow]));
  const skip = (): void => (main.current?.querySelector<HTMLElement>(".composer textarea") ?? main.current)?.focus();
  return (
    // Whoever sits down at a browser whose sign-in has expired need not be the same person.
    <div class="shell" hidden={needsSignIn.value}>
      <button type="button" class="button plain skip" onClick={skip}>
        Skip to content
      </button>
      {!isNarrow && <Sidebar />}
      {isNarrow && isDrawerOpen && (
        <Dialog label="Menu" class="drawer" onClose={() => setDrawerOpen(false)}>
          <Sidebar onClose={() => setDrawerOpen(false)} />
        </Dialog>
      )}
      <main ref={main} tabIndex={-1}>
        {isNarrow && (
          <div class="top-bar">
            <IconButton icon={PanelLeft} label="Open the menu" onClick={() => setDrawerOpen(true)} />
            <span>{brand.title}</span>
            <IconButton icon={SquarePen} label="New chat" onClick={() => go()} />
          </div>
        )}
        <div role="status">
          {isOffline.value && (
            <p class="banner">
              <WifiOff size={16} aria-hidden="true" /> The connection is lost. Reconnecting…
            </p>
          )}
        </div>
        {me.value?.isDev && isAdmin(me.value) && <BuildErrors />}
        {name === "sessions" ? (
          <ChatPage id={segments[0]} owner={segments[1]} />
        ) : (
          <OtherPage key={name} name={name} segments={segments} />
        )}
      </main>
    </div>
  );
}

export function App(): VNode {
  const { error, reload } = useLoaded(identify, []);
  const user = me.value;
  const agent = useMemo(
    () => user && { ...brand, client: client.value, me: user, linkToRun: isAdmin(user) ? linkToRun : undefined },
    [user],
  );
  if (!agent) {
    return (
      <main class="entrance">
        <WhenLoaded of={{ value: needsSignIn.value || undefined, error, reload }}>
          {() => <SignIn {...brand} />}
        </WhenLoaded>
      </main>
    );
  }
  return (
    <AgentContext.Provider value={agent}>
      <Shell key={agent.me.owner} />
      {needsSignIn.value && (
        <Dialog label="Sign in again">
          <SignIn {...brand} hasExpired />
        </Dialog>
      )}
      <Toasts key={`toasts ${agent.me.owner}`} />
    </AgentContext.Provider>
  );
}
