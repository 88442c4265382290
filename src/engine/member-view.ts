// What is kept from all but admins: the values of a workflow's steps, and of its hidden calls.
import type { PendingApproval, RunEvent, RunResult, ToolCall } from "../core/api/run.ts";
import type { SessionStream } from "../core/api/session-stream.ts";

export interface View {
  result(result: RunResult): RunResult;
  events(events: RunEvent[]): RunEvent[];
  session(session: SessionStream): SessionStream;
}

export async function* mapped<Item>(items: AsyncIterable<Item>, change: (item: Item) => Item): AsyncGenerator<Item> {
  for await (const item of items) yield change(item);
}

function call<Call extends Pick<ToolCall, "name" | "kind" | "hidden" | "toolCalls">>(full: Call): Call {
  const shown = full.toolCalls ? { ...full, toolCalls: full.toolCalls.map(call) } : full;
  // A signal's key is usually made from what a step has returned.
  const name = full.kind === "receive" ? full.kind : full.name;
  return full.hidden ? { ...shown, name, arguments: undefined, result: undefined } : shown;
}

/** Nobody can decide on what they are not shown. */
const approval = (full: PendingApproval): PendingApproval =>
  full.hidden && full.isForOthers ? { ...full, arguments: undefined, parsedArguments: undefined } : full;

const waiting = <Run extends Pick<RunResult, "approvals" | "waits">>(full: Run): Run => ({
  ...full,
  approvals: full.approvals.map(approval),
  ...(full.waits && { waits: full.waits.map(({ key: _, ...wait }) => wait) }),
});

const result = (full: RunResult): RunResult => ({ ...waiting(full), toolCalls: full.toolCalls.map(call) });

function event(full: RunEvent): RunEvent | never[] {
  switch (full.type) {
    case "tool.started":
    case "tool.finished":
      return call(full);
    case "tool.progress":
      return full.hidden ? [] : full;
    case "approval.requested":
      return { ...full, approval: approval(full.approval) };
    case "run.waiting":
    case "run.finished":
      return { ...full, result: result(full.result) };
    default:
      return full;
  }
}

export const MEMBER_VIEW: View = {
  result,
  events: (events) => events.flatMap(event),
  session: (full) => ({
    ...full,
    messages: mapped(full.messages, (message) => ({ ...message, toolCalls: message.toolCalls.map(call) })),
    runs: mapped(full.runs, waiting),
  }),
};
