import type { RunError, RunEvent, RunResult, ToolCall } from "../core/run.ts";
import type { DecidedCall, Session } from "../core/session.ts";
import { type Caller, decidersFor, mayDecide } from "./access.ts";
import type { Host } from "./host.ts";

export interface View {
  result(result: RunResult): RunResult;
  events(events: RunEvent[]): RunEvent[];
  session(session: Session): Session;
}

const MEMBER_VIEW: View = { result: (result) => result, events: (events) => events, session: (session) => session };

/** What a provider or a failing hook says can name hosts, files and variables. */
const plainError = ({ code, message }: RunError): RunError => ({
  code,
  message: /^(model|interceptor)-/.test(code) ? "The agent could not answer." : message,
});

/** What a caller is shown of a run. A guest only ever sees runs of their own. */
export function viewFor({ settings, toolbox }: Host, caller: Caller): View {
  if (caller.isMember) return MEMBER_VIEW;
  const isExposed = (tool: string): boolean => settings.expose?.includes(tool) ?? false;
  const isToDecide = (tool: string): boolean =>
    mayDecide(caller, decidersFor(caller, toolbox.get(tool)?.approvers ?? settings.approvers));
  const call = <Call extends Pick<ToolCall, "name">>(full: Call): Call =>
    isExposed(full.name) ? full : { ...full, arguments: undefined, result: undefined };
  // The reason for a rejection is part of the call's result.
  const decidedCall = (full: DecidedCall): DecidedCall =>
    isExposed(full.name) || !full.approval
      ? call(full)
      : { ...call(full), approval: { ...full.approval, reason: undefined } };
  const approval = <Approval extends { tool: string }>(full: Approval): Approval =>
    isExposed(full.tool) || isToDecide(full.tool) ? full : { ...full, arguments: undefined };
  const result = (full: RunResult): RunResult => ({
    ...full,
    toolCalls: full.toolCalls.map(call),
    approvals: full.approvals.map(approval),
    error: full.error && plainError(full.error),
  });
  const exposedCalls = new Set<string>();
  const event = (full: RunEvent): RunEvent[] => {
    // Reasoning quotes the prompt and tool results freely.
    if (full.type === "reasoning.delta") return [];
    if (full.type === "tool.started" && isExposed(full.name)) exposedCalls.add(full.callId);
    // A generator's last progress report is its result.
    if (full.type === "tool.progress") return exposedCalls.has(full.callId) ? [full] : [];
    if (full.type === "tool.started" || full.type === "tool.finished") return [call(full)];
    if (full.type === "approval.requested") return [{ ...full, approval: approval(full.approval) }];
    return [
      full.type === "run.waiting" || full.type === "run.finished" ? { ...full, result: result(full.result) } : full,
    ];
  };
  return {
    result,
    events: (events) => events.flatMap(event),
    session: (full) => ({
      ...full,
      messages: full.messages.map((message) => ({ ...message, toolCalls: message.toolCalls.map(decidedCall) })),
    }),
  };
}
