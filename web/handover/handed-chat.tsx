// A chat as staff see it, with the box for their reply.
import type { HandedMessage, Handover } from "agentfold/client";
import { ArrowLeft, MessageCircleOff, Undo2 } from "lucide-preact";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { Draft } from "../chat/draft.ts";
import { Files } from "../chat/files.tsx";
import { Button } from "../components/button.tsx";
import { Ask } from "../components/dialog.tsx";
import { Empty, Problem, WhenLoaded } from "../components/page.tsx";
import { isSendKey, SendButton } from "../components/send.tsx";
import { Time } from "../components/time.tsx";
import { tell } from "../components/toasts.tsx";
import { Markdown } from "../markdown/markdown.tsx";
import { isAdmin, useAgent } from "../state/agent.ts";
import { announceChange } from "../state/changes.ts";
import { go, linkTo } from "../state/place.ts";
import { type Action, useAction } from "../state/requests.ts";
import { Words } from "./in-chat.tsx";
import { nameOfUser, Standing } from "./standing.tsx";
import { useHanded } from "./use-handed.ts";

const SHOWN_AT_FIRST = 50;
const IN_DOUBT = "That may not have gone through. It is safe to try again.";

function Message({ message, user }: { message: HandedMessage; user: string }): VNode {
  const { role, author, text, files, at, isQuoted, isQueued } = message;
  if (author?.type === "system") return <p class="handover-notice">{text}</p>;
  const side = role === "user" ? "user" : author ? "staff" : "agent";
  return (
    <div class={`handed-message ${side}`}>
      <p class="speaker">
        <bdi>{role === "user" ? user : (author?.name ?? "Agent")}</bdi>
        <span class="muted">
          {isQuoted ? "As the user’s app tells it" : isQueued ? "Waits for an earlier turn to end" : <Time at={at} />}
        </span>
      </p>
      {side === "agent" ? <Markdown text={text} /> : text && <Words text={text} />}
      <Files files={files} />
    </div>
  );
}

function Messages({ messages, user }: { messages: HandedMessage[]; user: string }): VNode {
  const [first, setFirst] = useState(Math.max(0, messages.length - SHOWN_AT_FIRST));
  return (
    <div class="transcript">
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it may hold nothing else by which a keyboard could scroll it */}
      <div class="scroller" role="log" aria-label="Messages" tabIndex={0}>
        <div class="turns handed-messages">
          {first > 0 && (
            <Button onClick={() => setFirst(Math.max(0, first - SHOWN_AT_FIRST))}>Show earlier messages</Button>
          )}
          {messages.slice(first).map((message, index) => (
            <Message key={first + index} message={message} user={user} />
          ))}
        </div>
      </div>
    </div>
  );
}

interface Acting {
  handover: Handover;
  action: Action;
  draft: Draft;
}

function Head({ handover, action, draft }: Acting): VNode {
  const { client, me } = useAgent();
  const { sessionId, owner, status, isMine, summary } = handover;
  const [isAsking, setAsking] = useState(false);
  async function release(): Promise<void> {
    await client.handovers.release(sessionId, { owner }).finally(announceChange);
    draft.change({ text: "" });
    tell("The agent is answering again.");
    go("handovers");
  }
  return (
    <header class="handed-head">
      <div class="handed-title">
        <a class="button quiet icon" href={linkTo("handovers")} aria-label="All handovers" title="All handovers">
          <ArrowLeft size={16} aria-hidden="true" />
        </a>
        <h1>{nameOfUser(handover)}</h1>
        {(status === "waiting" || isMine || isAdmin(me)) && (
          <Button
            icon={Undo2}
            onClick={() => (draft.message.value.text.trim() ? setAsking(true) : action.run(release))}
          >
            Hand back
          </Button>
        )}
      </div>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: a long one scrolls */}
      <p class="summary" dir="auto" tabIndex={0}>
        <span class="muted">The agent’s summary: </span>
        {summary}
      </p>
      <Standing of={handover} />
      {isAsking && (
        <Ask
          title="Hand back without your reply?"
          verb="Discard and hand back"
          isDestructive
          onConfirm={release}
          onClose={() => setAsking(false)}
        >
          <p class="muted">You have written a reply that is not sent. It cannot be sent once the agent has the chat.</p>
        </Ask>
      )}
    </header>
  );
}

function ReplyBox({ handover, action, draft, reload }: Acting & { reload(): Promise<void> }): VNode {
  const { client } = useAgent();
  const { sessionId, owner, status, staff, isMine } = handover;
  const { text } = draft.message.value;
  const isColleagues = status === "taken" && !isMine;
  const isReady = !!text.trim() && !isColleagues;
  function submit(event: Event): void {
    event.preventDefault();
    const sent = draft.message.value;
    if (!isReady) return;
    void action.run(async () => {
      await client.handovers.reply(sessionId, sent.text, { owner, idempotencyKey: sent.key }).finally(reload);
      draft.remove(sent);
      announceChange();
    });
  }
  const hint = isColleagues
    ? `${staff} is answering, so you cannot reply.`
    : isMine
      ? "The agent is silent until you hand back."
      : "Your reply takes this chat.";
  return (
    <div class="composer-area">
      <Problem
        text={action.problem && `${action.isInDoubt ? IN_DOUBT : "That did not go through."} ${action.problem}`}
      />
      <form class="composer" onSubmit={submit}>
        <textarea
          rows={1}
          dir="auto"
          aria-label="Reply"
          placeholder={isColleagues ? "" : `Reply to ${nameOfUser(handover)}`}
          readOnly={isColleagues}
          value={text}
          onInput={({ currentTarget }) => draft.change({ text: currentTarget.value })}
          onKeyDown={(event) => isSendKey(event) && submit(event)}
        />
        <div class="composer-tools">
          <span class="note spacer reply-hint" role="status">
            {hint}
          </span>
          <SendButton isReady={isReady} isBusy={action.isBusy} />
        </div>
      </form>
    </div>
  );
}

function Gone({ unsent }: { unsent: string }): VNode {
  return (
    <Empty icon={MessageCircleOff} title="This chat is no longer with staff">
      <p role="alert">It has been handed back or deleted, the user has left, or nobody answered in time.</p>
      {unsent && <p class="value">You had not sent: {unsent}</p>}
      <a class="button plain" href={linkTo("handovers")}>
        All handovers
      </a>
    </Empty>
  );
}

export function HandedChat({ id, owner }: { id: string; owner?: string }): VNode {
  const { client } = useAgent();
  const loaded = useHanded(id, owner);
  const draft = Draft.of(client, `reply to ${owner} ${id}`);
  const action = useAction();
  const unsent = draft.message.value.text;
  return (
    <WhenLoaded of={loaded}>
      {({ handover, messages }) =>
        handover ? (
          <div class="chat">
            <Head handover={handover} action={action} draft={draft} />
            <Messages messages={messages} user={nameOfUser(handover)} />
            <ReplyBox handover={handover} action={action} draft={draft} reload={loaded.reload} />
          </div>
        ) : (
          <Gone unsent={unsent} />
        )
      }
    </WhenLoaded>
  );
}
