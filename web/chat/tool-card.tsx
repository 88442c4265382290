import type { DecidedCall } from "agentfold/client";
import { Ban, Check, CircleAlert, CircleHelp, Clock, type LucideIcon } from "lucide-preact";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { Button } from "../components/button.tsx";
import { CallValues, gistOf } from "../components/call-values.tsx";
import { Fold } from "../components/fold.tsx";
import { Spinner } from "../components/page.tsx";
import { Time } from "../components/time.tsx";
import { isRecord } from "../components/value.tsx";
import type { Conversation } from "./conversation.ts";
import type { Turn } from "./turn-state.ts";

const DELEGATION = /^delegate_to_/;
/** A workflow may have thousands of steps. */
const [INNER_AT_FIRST, INNER_AT_ONCE] = [8, 100];

const STATES: Record<DecidedCall["status"], [LucideIcon, string]> = {
  pending: [Clock, "Waiting"],
  ok: [Check, "Done"],
  error: [CircleAlert, "Failed"],
  rejected: [Ban, "Rejected"],
  unknown: [CircleHelp, "Outcome unknown"],
};

const DECISIONS = { approve: "Approved", reject: "Rejected", expire: "Expired" };

const stateOf = ({ status, isRefused, approval }: DecidedCall): [LucideIcon, string] =>
  isRefused ? [Ban, "Refused"] : approval?.decision === "expire" ? [Clock, DECISIONS.expire] : STATES[status];

/** So that a failure among the folded calls is not overlooked. */
function tallyOf(calls: DecidedCall[]): string {
  const troubled = Map.groupBy(
    calls.filter(({ status }) => status !== "ok"),
    (call) => stateOf(call)[1].toLowerCase(),
  );
  const counts = [...troubled].map(([state, { length }]) => `${length.toLocaleString("en")} ${state}`);
  return [`${calls.length.toLocaleString("en")} earlier`, ...counts].join(" · ");
}

function Details({ call: { name, arguments: args, result, approval } }: { call: DecidedCall }): VNode {
  return (
    <>
      <CallValues tool={name} args={args} result={result} />
      {approval && (
        <p class="muted">
          {DECISIONS[approval.decision]} {approval.by && `by ${approval.by.name ?? approval.by.id} `}
          <Time at={approval.at} />
          {approval.reason && `: ${approval.reason}`}
        </p>
      )}
    </>
  );
}

export function ToolCard({
  call,
  turn,
  conversation,
}: {
  call: DecidedCall;
  turn: Turn;
  conversation: Conversation;
}): VNode {
  const { id, name, status, toolCalls = [] } = call;
  const [shown, setShown] = useState(INNER_AT_FIRST);
  const earlier = toolCalls.length - shown;
  const isRunning = status === "pending" && turn.status === "running";
  const exitCode = name === "run_command" && isRecord(call.result) && call.result.exitCode;
  const look = exitCode ? "error" : status;
  const [Icon, state] = exitCode ? STATES.error : stateOf(call);
  const summary = (
    <>
      {isRunning ? <Spinner /> : <Icon class={look} size={16} aria-hidden="true" />}
      <span class="name">{DELEGATION.test(name) ? `Subagent ${name.replace(DELEGATION, "")}` : name}</span>
      <span class="gist">{(isRunning && conversation.progress.value[id]) || gistOf(call.arguments)}</span>
      <span class={look === "ok" ? "unseen" : "state"}>{isRunning ? "Running" : state}</span>
    </>
  );
  // A guest is sent only the name of a tool that is not exposed.
  const isBare = call.arguments === undefined && !call.approval;
  return (
    <div class="tool-card">
      {isBare ? (
        <div class="tool-head">{summary}</div>
      ) : (
        <Fold class="tool" summary={summary}>
          {() => <Details call={call} />}
        </Fold>
      )}
      {toolCalls.length > 0 && (
        <div class="inner-calls">
          {earlier > 0 && (
            <Button look="quiet" onClick={() => setShown(shown + INNER_AT_ONCE)}>
              {tallyOf(toolCalls.slice(0, earlier))}
            </Button>
          )}
          {toolCalls.slice(-shown).map((inner) => (
            <ToolCard key={inner.id} call={inner} turn={turn} conversation={conversation} />
          ))}
        </div>
      )}
    </div>
  );
}
