import { MessageCircleOff } from "lucide-preact";
import type { VNode } from "preact";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { Button } from "../components/button.tsx";
import { Dialog } from "../components/dialog.tsx";
import { Logo } from "../components/logo.tsx";
import { Empty, WhenLoaded } from "../components/page.tsx";
import { attempt } from "../components/toasts.tsx";
import { HandoverStatus } from "../handover/in-chat.tsx";
import { Markdown } from "../markdown/markdown.tsx";
import { useAgent } from "../state/agent.ts";
import { ChatId } from "../state/kept.ts";
import { newKey } from "../state/key.ts";
import { statusOf } from "../state/requests.ts";
import { Composer } from "./composer.tsx";
import type { Conversation } from "./conversation.ts";
import type { Outgoing } from "./deliver.ts";
import { Draft } from "./draft.ts";
import { download } from "./files.tsx";
import { Transcript } from "./transcript.tsx";

export interface ChatProps {
  conversation: Conversation;
  /** The session that is to be shown now: a new one, a branch, or none. */
  onMove(sessionId: string | undefined, isBranch?: boolean): void;
}

function Welcome({ send }: { send(message: Outgoing): Promise<void> }): VNode {
  const { me, title, logoUrl } = useAgent();
  const { greeting = "How can I help?", description, prompts } = me.ui;
  // A double click is one message.
  const key = useMemo(newKey, []);
  return (
    <div class="welcome">
      <Logo title={title} logoUrl={logoUrl} />
      <h1>{greeting}</h1>
      {description && <p class="muted">{description}</p>}
      {prompts.length > 0 && (
        <div class="prompts">
          {prompts.map((text) => (
            <Button key={text} onClick={attempt(() => send({ text, files: [], key }))}>
              {text}
            </Button>
          ))}
        </div>
      )}
    </div>
  );
}

function Aside({ conversation: { aside } }: Pick<ChatProps, "conversation">): VNode | null {
  if (!aside.value) return null;
  const { command, output } = aside.value;
  const close = (): void => {
    aside.value = undefined;
  };
  return (
    <Dialog label={command} onClose={close}>
      <div class="stack">
        <h2>{command}</h2>
        <Markdown text={output} />
        <div class="actions end">
          <Button onClick={close}>Close</Button>
        </div>
      </div>
    </Dialog>
  );
}

/** A whole chat. It needs an `AgentContext`, and knows nothing of addresses or of the sidebar. */
export function ChatView({ conversation, onMove }: ChatProps): VNode {
  const { me, client } = useAgent();
  const [isDropping, setDropping] = useState(false);
  const draft = useMemo(() => Draft.of(client, conversation.id), [client, conversation]);
  const isShown = useRef(true);
  useEffect(() => conversation.watch(), [conversation]);
  useEffect(() => () => void (isShown.current = false), []);

  async function send(message: Outgoing): Promise<void> {
    // The server would store an empty session for it.
    if (/^\/new\s*$/i.test(message.text)) return onMove(undefined);
    const isFirst = !conversation.id;
    await conversation.send(message);
    if (!isFirst) return;
    draft.moveTo(conversation.id);
    if (isShown.current) onMove(conversation.id);
  }
  conversation.onAction = (action) => {
    if (action.type === "save-file") attempt(() => download(client, action.file))();
    else if (isShown.current) {
      isShown.current = action.sessionId === conversation.id;
      onMove(action.sessionId);
    }
  };

  const [info, error] = [conversation.info.value, conversation.error.value];
  const isGone = statusOf(error) === 404;
  useEffect(() => {
    // Another user's session may have the id of one of this user's.
    if (isGone && conversation.id && !conversation.owner) Draft.forgetChat(conversation.id);
  }, [isGone]);
  if (isGone) {
    return (
      <Empty icon={MessageCircleOff} title="This chat does not exist">
        <p>It has been deleted, or it belongs to someone else.</p>
        <Button onClick={() => onMove(undefined)}>Start a new chat</Button>
      </Empty>
    );
  }
  const isOwn = !info || info.owner === me.owner;
  return (
    // biome-ignore lint/a11y/noStaticElementInteractions: the attach button does the same
    <div
      class={isDropping ? "chat dropping" : "chat"}
      onDragOver={(event) => {
        if (!isOwn || me.isWidgetGuest || !event.dataTransfer?.types.includes("Files")) return;
        event.preventDefault();
        setDropping(true);
      }}
      onDragLeave={() => setDropping(false)}
      onDrop={(event) => {
        setDropping(false);
        if (!event.dataTransfer?.files.length) return;
        event.preventDefault();
        draft.attach(event.dataTransfer.files);
      }}
    >
      {conversation.id ? (
        <WhenLoaded of={{ value: info, error, reload: () => conversation.refresh() }}>
          {() => (
            <ChatId.Provider value={conversation.id}>
              <Transcript conversation={conversation} onMove={onMove} isOwn={isOwn} />
            </ChatId.Provider>
          )}
        </WhenLoaded>
      ) : (
        <Welcome send={send} />
      )}
      <Aside conversation={conversation} />
      <HandoverStatus conversation={conversation} isOwn={isOwn} />
      {isOwn ? (
        <Composer conversation={conversation} draft={draft} send={send} />
      ) : (
        <p class="read-only muted">This is someone else’s chat, so you can read it but not write in it.</p>
      )}
    </div>
  );
}
