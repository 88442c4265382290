import type { DecidedCall, SessionMessage } from "agentfold/client";
import { Brain } from "lucide-preact";
import type { VNode } from "preact";
import { Fold } from "../components/fold.tsx";
import { isRecord } from "../components/value.tsx";
import { Markdown } from "../markdown/markdown.tsx";
import { useAgent } from "../state/agent.ts";
import type { Conversation } from "./conversation.ts";
import { Files } from "./files.tsx";
import { ToolCard } from "./tool-card.tsx";
import type { Turn } from "./turn-state.ts";
import { UserMessage } from "./user-message.tsx";

interface StepProps {
  turn: Turn;
  conversation: Conversation;
  step: Partial<SessionMessage>;
  isGrowing?: boolean;
}

function Call({ call, turn, conversation }: { call: DecidedCall } & Omit<StepProps, "step">): VNode | null {
  const { show } = useAgent().me.ui;
  const { name, status, arguments: args, result } = call;
  // Its approval card says it all.
  if (
    status === "pending" &&
    !call.toolCalls &&
    turn.status === "waiting" &&
    turn.approvals.some(({ tool }) => tool === name)
  )
    return null;
  if (name === "ask_user" && status === "ok" && isRecord(args) && typeof result === "string") {
    return (
      <>
        <Markdown text={`${args.question}`} />
        <UserMessage text={result} />
      </>
    );
  }
  return show.tools ? <ToolCard call={call} turn={turn} conversation={conversation} /> : null;
}

/** What the model wrote and called in one step. */
export function Step({
  step: { text, reasoning, toolCalls = [], files },
  turn,
  conversation,
  isGrowing,
}: StepProps): VNode {
  const { show } = useAgent().me.ui;
  const thinking = (
    <>
      <Brain size={16} aria-hidden="true" /> {isGrowing && !text ? "Thinking…" : "Reasoning"}
    </>
  );
  return (
    <>
      {reasoning && show.reasoning && (
        <Fold class="aside" summary={thinking}>
          {() => <Markdown text={reasoning} isGrowing={isGrowing} />}
        </Fold>
      )}
      {text && <Markdown text={text} isGrowing={isGrowing} />}
      {toolCalls.map((call) => (
        <Call key={call.id} call={call} turn={turn} conversation={conversation} />
      ))}
      <Files files={files} />
    </>
  );
}
