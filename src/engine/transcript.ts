import { hasEnded, messageMarksOf } from "../core/api/run.ts";
import type { DecidedCall, SessionMessage, SessionRun } from "../core/api/session.ts";
import type { SessionStream } from "../core/api/session-stream.ts";
import { distinctSources } from "../core/api/sources.ts";
import { innermost, type Logged, type QueuedRun, textOf, toPending, VERDICTS } from "../runtime/log/entries.ts";
import { type LogReader, replacedRuns } from "../runtime/log/replaced-turns.ts";
import { type CallState, RunState, toToolCall } from "../runtime/log/run-state.ts";
import { waitsOf } from "../runtime/log/run-waits.ts";

function withDecision(call: CallState): DecidedCall {
  const described: DecidedCall = toToolCall(call);
  if (call.outcome?.isRefused) described.isRefused = true;
  if (call.child) described.toolCalls = [...call.child.state.calls.values()].map(withDecision);
  if (!call.approval?.resolved) return described;
  const { outcome, by, at, reason } = call.approval.resolved;
  const person = by && { id: by.id, name: by.name };
  return {
    ...described,
    approval: { decision: VERDICTS[outcome], by: person, at: new Date(at).toISOString(), reason },
  };
}

const describeQueued = ({ id, startAt, request: { text, files = [] } }: QueuedRun): SessionRun => ({
  runId: id,
  status: "queued",
  approvals: [],
  queued: { text, files, startAt: new Date(startAt).toISOString() },
});

/** A run as people read it: one message for each thing said, with the calls under the step that made them. */
function turnOf(runId: string, entries: Logged[]): { messages: SessionMessage[]; run: SessionRun } {
  const drafts: (Omit<SessionMessage, "toolCalls"> & { calls: CallState[] })[] = [];
  const state = new RunState();
  for (const { at: time, entry } of entries) {
    state.apply(entry);
    const at = new Date(time).toISOString();
    const inner = innermost(entry);
    // A turn that a feature has started begins with no message.
    if ((entry.type === "run.started" && !entry.brief) || entry.type === "steered") {
      const files = (entry.type === "run.started" && entry.files) || [];
      const messageId = entry.type === "run.started" && entry.messageId;
      drafts.push({ role: "user", runId, at, text: entry.text, files, calls: [], ...(messageId && { messageId }) });
    } else if (entry.type === "step") {
      const reasoning = textOf(entry.parts, "reasoning");
      drafts.push({
        role: "assistant",
        runId,
        at,
        text: textOf(entry.parts),
        ...(entry.author && { author: entry.author }),
        ...(reasoning && { reasoning }),
        files: [],
        calls: [...state.open],
      });
    } else if (entry.type === "call.opened") {
      if (drafts.at(-1)?.role !== "assistant")
        drafts.push({ role: "assistant", runId, at, text: "", files: [], calls: [] });
      drafts.at(-1)?.calls.push(state.calls.get(entry.call.id) as CallState);
    } else if (inner.type === "file.created")
      drafts.findLast(({ role }) => role === "assistant")?.files.push(inner.file);
    const citing = inner.type === "step" && inner.sources && drafts.findLast(({ role }) => role === "assistant");
    if (citing) citing.sources = distinctSources([...(citing.sources ?? []), ...(inner.sources ?? [])]);
  }
  const last = entries.at(-1) as Logged;
  const [lastDraft, ending] = [drafts.at(-1), state.ended?.status];
  if (lastDraft && (ending === "failed" || ending === "cancelled")) lastDraft.ending = ending;
  return {
    messages: drafts.map(({ calls, ...message }) => ({ ...message, toolCalls: calls.map(withDecision) })),
    run: {
      runId,
      status: state.ended?.status ?? (last.entry.type === "run.waiting" ? "waiting" : "running"),
      ...(state.request.call && !state.request.brief && { tool: state.request.call.name }),
      ...messageMarksOf(state.request),
      ...(state.ended?.error && { error: state.ended.error }),
      ...(state.ended && state.action && { action: state.action }),
      ...state.labels,
      approvals: state.ended ? [] : state.pending.map(toPending),
      ...(!state.ended && waitsOf(state.openWaits)),
      lastEventId: `${last.position}`,
    },
  };
}

async function* turnsIn(log: AsyncIterable<Logged>): AsyncGenerator<ReturnType<typeof turnOf>> {
  let runId = "";
  const entries: Logged[] = [];
  for await (const logged of log) {
    // A turn is not over at its run's end, since a retry may follow.
    if (logged.entry.type === "run.started") {
      if (entries.length) yield turnOf(runId, entries.splice(0));
      runId = logged.entry.runId;
    }
    // A part of the log can begin within a run.
    if (runId) entries.push(logged);
  }
  if (entries.length) yield turnOf(runId, entries);
}

export function transcriptOf(
  read: LogReader,
  queue: AsyncIterable<QueuedRun>,
  unread?: string[],
): Pick<SessionStream, "messages" | "runs"> {
  const started = new Map<string, SessionRun>();
  async function* messages(): AsyncGenerator<SessionMessage> {
    const replaced = await replacedRuns(read);
    for await (const { messages, run } of turnsIn(read())) {
      started.set(run.runId, run);
      for (const message of messages) yield replaced.has(run.runId) ? { ...message, isReplaced: true } : message;
    }
  }
  async function* runs(): AsyncGenerator<SessionRun> {
    for (const run of started.values()) yield unread && !hasEnded(run.status) ? { ...run, unread } : run;
    for await (const queued of queue) if (!started.has(queued.id)) yield describeQueued(queued);
  }
  return { messages: messages(), runs: runs() };
}
