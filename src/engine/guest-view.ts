import type { PendingApproval, RunError, RunEvent, RunResult } from "../core/api/run.ts";
import type { DecidedCall } from "../core/api/session.ts";
import { delegationToolOf } from "../core/config/definition.ts";
import type { Settings } from "../core/config/settings.ts";
import { type Caller, decidersFor, isAdmin, mayDecide } from "../runtime/access/rules.ts";
import { MEMBER_VIEW, mapped, type View } from "./member-view.ts";

/** What decides how much a guest is shown. */
interface Agent {
  settings: Pick<Settings, "expose" | "approvers" | "tools">;
  toolbox: { approversOf(tool: string): readonly string[] | undefined };
  subagents: ReadonlyMap<string, Agent>;
}

const ADMIN_VIEW: View = { result: (result) => result, events: (events) => events, session: (session) => session };

/** What a provider or a failing hook says can name hosts, files and variables. */
const plainError = ({ code, message }: RunError): RunError => ({
  code,
  message: /^(model-|interceptor-|command-failed)/.test(code) ? "The agent could not answer." : message,
});

/** What a caller is shown of a run. Whoever is no admin only ever sees runs of their own. */
export function viewFor(root: Agent, caller: Caller): View {
  if (caller.isMember) return isAdmin(caller.user) ? ADMIN_VIEW : MEMBER_VIEW;
  const guests = guestView(root, caller);
  return {
    result: (result) => guests.result(MEMBER_VIEW.result(result)),
    events: (events) => guests.events(MEMBER_VIEW.events(events)),
    session: (session) => guests.session(MEMBER_VIEW.session(session)),
  };
}

function guestView(root: Agent, caller: Caller): View {
  const isExposed = (tool: string): boolean => root.settings.expose?.includes(tool) ?? false;
  const isToDecide = ({ tool, agent, kind, url }: PendingApproval): boolean => {
    // Whoever is sent to an address has no need of the call's arguments.
    if (kind) return !url;
    const host = agent === undefined ? root : root.subagents.get(agent);
    return mayDecide(caller, decidersFor(caller, host?.toolbox.approversOf(tool) ?? host?.settings.approvers));
  };
  const call = <Call extends Pick<DecidedCall, "name" | "kind" | "toolCalls" | "approval"> & { status?: string }>(
    full: Call,
  ): Call => {
    // A subagent's failure quotes the arguments of its calls, exposed or not.
    const isFailedDelegation = full.status === "error" && full.name.startsWith(delegationToolOf(""));
    const shown = { ...full, toolCalls: full.toolCalls?.map(call), ...(isFailedDelegation && { result: undefined }) };
    // The reason for a rejection is part of the call's result.
    const approval = full.approval && { ...full.approval, reason: undefined };
    // The guest was shown the question, and the result is their answer.
    const isAnswered = full.name === "ask_user" && full.status === "ok" && root.settings.tools?.includes(full.name);
    return (isExposed(full.name) || isAnswered) && !full.kind
      ? shown
      : { ...shown, arguments: undefined, result: undefined, approval };
  };
  const approval = (full: PendingApproval): PendingApproval => {
    if (full.question) return full.isForOthers ? { ...full, question: undefined, arguments: undefined } : full;
    return isExposed(full.tool) || isToDecide(full)
      ? full
      : { ...full, arguments: undefined, parsedArguments: undefined };
  };
  const result = (full: RunResult): RunResult => ({
    ...full,
    toolCalls: full.toolCalls.map(call),
    approvals: full.approvals.map(approval),
    delayedBy: full.delayedBy && plainError(full.delayedBy),
    error: full.error && plainError(full.error),
  });
  const exposedCalls = new Set<string>();
  const event = (full: RunEvent): RunEvent[] => {
    // Reasoning quotes the prompt and tool results freely.
    if (full.type === "reasoning.delta") return [];
    if (full.type === "tool.started" && isExposed(full.name) && !full.kind) exposedCalls.add(full.callId);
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
      messages: mapped(full.messages, (message) => ({
        ...message,
        reasoning: undefined,
        toolCalls: message.toolCalls.map(call),
      })),
      runs: mapped(full.runs, (run) => ({
        ...run,
        approvals: run.approvals.map(approval),
        error: run.error && plainError(run.error),
      })),
    }),
  };
}
