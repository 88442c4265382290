import type { SessionMessage } from "agentfold/client";
import { Activity, GitBranch, RotateCcw } from "lucide-preact";
import { Component, type VNode } from "preact";
import { Approvals } from "../approvals/approvals.tsx";
import { Button, CopyButton, IconButton } from "../components/button.tsx";
import { Problem } from "../components/page.tsx";
import { Time } from "../components/time.tsx";
import { attempt, tell } from "../components/toasts.tsx";
import { Fields } from "../components/value.tsx";
import { Waits } from "../components/waits.tsx";
import { Authored } from "../handover/in-chat.tsx";
import { useAgent } from "../state/agent.ts";
import { useKept } from "../state/kept.ts";
import { newKey } from "../state/key.ts";
import { useAction } from "../state/requests.ts";
import { BackgroundCall } from "./background-call.tsx";
import type { ChatProps } from "./chat-view.tsx";
import type { Conversation } from "./conversation.ts";
import type { Outgoing } from "./deliver.ts";
import { FeedbackButtons } from "./feedback.tsx";
import { Sources } from "./sources.tsx";
import { Step } from "./step.tsx";
import { isOver, type Turn } from "./turn-state.ts";
import { UserMessage } from "./user-message.tsx";

interface TurnProps extends ChatProps {
  turn: Turn;
  isOwn: boolean;
  isLast: boolean;
}

function UnderWay({ turn, conversation }: { turn: Turn; conversation: Conversation }): VNode {
  const steps = conversation.live.value;
  return (
    <>
      {turn.status === "running" && !steps.at(-1)?.text && <span class="working" aria-hidden="true" />}
      {turn.unread?.map((text, index) => (
        <UserMessage key={index} text={text} note="Will be read at the next step" />
      ))}
    </>
  );
}

const firstWord = (text: string): string | undefined => text.split(/\s/, 1)[0];

function TurnContent({ turn, conversation, onMove, isOwn, isLast }: TurnProps): VNode | null {
  const { runId, status, queued, error } = turn;
  // Nobody has written to a run that was started with a tool. What the tool returns is its answer.
  const messages = turn.tool ? turn.messages.slice(1) : turn.messages;
  const returned = turn.tool && status === "completed" ? messages[0]?.toolCalls[0]?.result : undefined;
  const { me, linkToRun } = useAgent();
  const { show } = me.ui;
  const action = useAction();
  // A turn that brings the outcome of a background call has no message to send again.
  const request = messages[0]?.role === "user" ? messages[0] : undefined;
  // With the steering, which is as much a part of what was asked.
  const asked = messages.flatMap(({ role, text }) => (role === "user" && text) || []).join("\n\n");
  const again = (text: string, key: string): Outgoing => ({
    text,
    key,
    files: request?.files ?? [],
    // "//review" is stored and shown as "/review".
    isPlain: !turn.command && text.startsWith("/") && firstWord(text) === firstWord(asked),
  });
  const moveTo = (sessionId: string): void => {
    onMove(sessionId, true);
    tell("This is a new branch. The original chat is unchanged.");
  };
  const replace = async (message: Outgoing): Promise<void> => moveTo(await conversation.replace(turn, message));
  // In place after a failure, so that the model knows which tools have run already.
  const isInPlace = isLast && status !== "completed";
  const [retryKey, setRetryKey] = useKept<string>(`${isInPlace ? "repeat" : "retry"} ${runId}`);
  const retry = (): Promise<void> =>
    action.run(async () => {
      if (!request) return conversation.retry(runId);
      const message = again(asked, retryKey ?? newKey());
      setRetryKey(message.key);
      await (isInPlace ? conversation.send(message) : replace(message));
      setRetryKey(undefined);
    });
  const answer = messages.flatMap(({ role, text }) => (role === "assistant" && text) || []).join("\n\n");
  const mayChange = isOwn && isOver(turn) && !turn.handover;
  const timeline = linkToRun && (
    <a class="button quiet icon" href={linkToRun(runId)} aria-label="Timeline" title="Timeline">
      <Activity size={16} aria-hidden="true" />
    </a>
  );

  // In one list with the stored steps, so that a step keeps its elements when it is stored.
  const steps: Partial<SessionMessage>[] = [...messages, ...(isOver(turn) ? [] : conversation.live.value)];

  if (queued) {
    // A reply from staff, or the outcome of a background call. It is no message of the user's to show or to cancel.
    if (!queued.text && !queued.files.length) return null;
    const note = (
      <>
        Queued
        {Date.parse(queued.startAt) > Date.now() && (
          <>
            , starts <Time at={queued.startAt} />
          </>
        )}
        <Button look="quiet" onClick={attempt(() => conversation.stop(runId))}>
          Cancel
        </Button>
      </>
    );
    return <UserMessage {...queued} note={note} />;
  }
  return (
    <>
      {steps.map((message, index) =>
        message.role === "user" ? (
          <UserMessage
            key={index}
            text={message.text ?? ""}
            files={message.files}
            editing={
              mayChange && !index
                ? { id: runId, text: asked, send: (text, key) => replace(again(text, key)) }
                : undefined
            }
          />
        ) : message.author ? (
          <Authored key={index} author={message.author} text={message.text ?? ""} />
        ) : (
          <Step key={index} step={message} turn={turn} conversation={conversation} isGrowing={!message.role} />
        ),
      )}
      {returned !== undefined && returned !== null && <Fields of={returned} />}
      <Approvals of={turn.approvals} />
      {status === "waiting" && <Waits of={turn.waits} hasCards />}
      {messages
        .flatMap(({ toolCalls }) => toolCalls)
        .map(
          ({ id, name, backgroundRunId }) =>
            backgroundRunId && (
              <BackgroundCall key={id} runId={backgroundRunId} name={name} conversation={conversation} />
            ),
        )}
      {!isOver(turn) && <UnderWay turn={turn} conversation={conversation} />}
      {isOver(turn) && show.sources && <Sources messages={messages} answer={answer} />}
      {request?.isReplaced && <p class="note">A later message has replaced this turn.</p>}
      {status === "cancelled" && <p class="note">Stopped</p>}
      {status === "completed" && error && <p class="note">{error.message}</p>}
      {status === "failed" && (
        <Problem text={error?.message ?? "The run failed."}>
          {mayChange && isLast && <Button onClick={retry}>Try again</Button>}
          {isLast && timeline}
        </Problem>
      )}
      {isOver(turn) && !turn.handover && !(status === "failed" && isLast) && (
        <div class={isLast ? "turn-actions shown" : "turn-actions"}>
          {answer && <CopyButton text={answer} label="Copy answer" />}
          {mayChange && !turn.command && <FeedbackButtons turn={turn} />}
          {mayChange && request && <IconButton icon={RotateCcw} label="Retry" onClick={retry} />}
          {mayChange && (
            <IconButton
              icon={GitBranch}
              label="Branch from here"
              onClick={() => action.run(() => conversation.branch(turn).then(moveTo))}
            />
          )}
          {timeline}
        </div>
      )}
      <Problem text={action.problem} />
    </>
  );
}

/** A turn that is over keeps its object, and so is drawn once. */
export class TurnView extends Component<TurnProps> {
  override shouldComponentUpdate({ turn, isLast }: TurnProps): boolean {
    return turn !== this.props.turn || isLast !== this.props.isLast;
  }

  render(): VNode {
    return (
      <article class="turn">
        <TurnContent {...this.props} />
      </article>
    );
  }
}
