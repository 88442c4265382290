// What the user sees of a handover, in the web app and in the widget.

import type { Author } from "agentfold/client";
import { Clock, UserRound } from "lucide-preact";
import type { VNode } from "preact";
import { useCallback } from "preact/hooks";
import type { Conversation } from "../chat/conversation.ts";
import { OutsideLink } from "../components/link.tsx";
import { usePolling } from "../state/loading.ts";

export const POLL_MS = 2000;

const ADDRESS = /(https?:\/\/[^\s<>]*[^\s<>.,;:!?)"'])/;

/** A person's words are shown as they were typed, and not as Markdown. Only their addresses become links. */
export const Words = ({ text }: { text: string }): VNode => (
  <p class="words" dir="auto">
    {text.split(ADDRESS).map((part, index) =>
      index % 2 ? (
        <OutsideLink key={index} href={part}>
          {part}
        </OutsideLink>
      ) : (
        part
      ),
    )}
  </p>
);

export function Authored({ author, text }: { author: Author; text: string }): VNode {
  if (author.type === "system") return <p class="handover-notice">{text}</p>;
  return (
    <div class="staff-message">
      <p class="speaker">
        <UserRound size={14} aria-hidden="true" />
        <bdi>{author.name}</bdi>
        <span class="muted">Staff</span>
      </p>
      <Words text={text} />
    </div>
  );
}

/** Says who is answering, and meanwhile looks for their replies, which no stream of the user's announces. */
export function HandoverStatus({ conversation, isOwn }: { conversation: Conversation; isOwn: boolean }): VNode {
  const { status, staff } = conversation.info.value?.handover ?? {};
  usePolling(
    useCallback(() => conversation.refresh(), [conversation]),
    !!status && POLL_MS,
  );
  const latest = conversation.turns.value.at(-1)?.messages.at(-1);
  return (
    <div class="handover-status" role="status">
      {status === "waiting" && (
        <p>
          <Clock size={14} aria-hidden="true" /> Waiting for a person.{isOwn && " You can keep writing."}
        </p>
      )}
      {status === "taken" && (
        <p class="taken">
          <UserRound size={14} aria-hidden="true" />
          <span>
            <bdi>{staff}</bdi> is answering
          </span>
        </p>
      )}
      {latest?.author && <span class="unseen">New message: {latest.text}</span>}
    </div>
  );
}
