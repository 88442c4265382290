import { type Feedback, LONGEST_COMMENT, type NewFeedback, type Rating } from "agentfold/client";
import { MessageSquareText, ThumbsDown, ThumbsUp } from "lucide-preact";
import type { VNode } from "preact";
import { useRef, useState } from "preact/hooks";
import { IconButton } from "../components/button.tsx";
import { Ask } from "../components/dialog.tsx";
import { attempt, tell } from "../components/toasts.tsx";
import { useAgent } from "../state/agent.ts";
import { useKept } from "../state/kept.ts";
import type { Turn } from "./turn-state.ts";

/** A turn that is over is not read again, so what has been given since is kept beside it. */
const givenSince = new WeakMap<Turn, Feedback | undefined>();

export function FeedbackButtons({ turn }: { turn: Turn }): VNode {
  const { client } = useAgent();
  const { runId } = turn;
  const [feedback, setFeedback] = useState(givenSince.has(turn) ? givenSince.get(turn) : turn.feedback);
  const [isCommenting, setCommenting] = useState(false);
  const [draft, setDraft] = useKept<string>(`comment ${runId}`);
  const last = useRef<Promise<unknown>>(Promise.resolve());

  /** One after the other, so that the last click counts. */
  function store(given: NewFeedback | undefined): Promise<void> {
    const send = async (): Promise<void> => {
      const stored = given ? await client.feedback(runId, given) : void (await client.deleteFeedback(runId));
      givenSince.set(turn, stored);
      setFeedback(stored);
    };
    return (last.current = last.current.then(send, send));
  }
  const rate = (rating: Rating) =>
    attempt(async () => {
      if (feedback?.rating === rating) return store(undefined);
      // A comment says why that rating was given, and so goes with it.
      await store({ rating });
      setDraft(undefined);
      setCommenting(rating === "down");
    });
  async function comment(rating: Rating, fields: FormData): Promise<void> {
    await store({ rating, comment: `${fields.get("comment")}` });
    setDraft(undefined);
    tell("Thank you for your feedback.");
  }
  const isDown = feedback?.rating === "down";
  return (
    <>
      <IconButton icon={ThumbsUp} label="Good answer" aria-pressed={feedback?.rating === "up"} onClick={rate("up")} />
      <IconButton icon={ThumbsDown} label="Bad answer" aria-pressed={isDown} onClick={rate("down")} />
      {feedback && (
        <IconButton
          icon={MessageSquareText}
          label={feedback.comment ? "Edit your comment" : "Add a comment"}
          onClick={() => setCommenting(true)}
        />
      )}
      {feedback && isCommenting && (
        <Ask
          title={isDown ? "What was wrong?" : "What was good?"}
          verb="Send comment"
          onConfirm={(fields) => comment(feedback.rating, fields)}
          onClose={() => setCommenting(false)}
        >
          <textarea
            class="comment"
            name="comment"
            aria-label="Comment"
            dir="auto"
            maxLength={LONGEST_COMMENT}
            value={draft ?? feedback.comment ?? ""}
            onInput={({ currentTarget }) => setDraft(currentTarget.value)}
          />
          <p class="muted">Your rating is saved. The people who run this agent can read it, with this chat.</p>
        </Ask>
      )}
    </>
  );
}
