import type { DecidedCall, Session, SessionMessage, SessionRun } from "../../core/api/session.ts";
import { innermost, type Logged, type QueuedRun, textOf, toPending, VERDICTS } from "./entries.ts";
import { standingEntries } from "./replaced-turns.ts";
import { type CallState, RunState, toToolCall } from "./run-state.ts";

function withDecision(call: CallState): DecidedCall {
  const described = toToolCall(call);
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

/** A session's log as people read it: one message for each thing said, with the calls under the step that made them. */
export function transcriptOf(log: Logged[], queue: QueuedRun[]): Pick<Session, "messages" | "runs"> {
  const lasts = new Map<string, { state: RunState; position: number; isWaiting: boolean }>();
  const drafts: (Omit<SessionMessage, "toolCalls"> & { calls: CallState[] })[] = [];
  let state = new RunState();
  let runId = "";
  const standing = new Set(standingEntries(log).map(({ entry }) => entry.type === "run.started" && entry.runId));
  for (const { position, at: time, entry } of log) {
    if (entry.type === "run.started") [state, runId] = [new RunState(), entry.runId];
    // A part of the log can begin within a run.
    if (!runId) continue;
    state.apply(entry);
    lasts.set(runId, { state, position, isWaiting: entry.type === "run.waiting" });
    const at = new Date(time).toISOString();
    const inner = innermost(entry);
    if (entry.type === "run.started" || entry.type === "steered") {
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
  }
  const started = [...lasts].map(
    ([runId, { state, position, isWaiting }]): SessionRun => ({
      runId,
      status: state.ended?.status ?? (isWaiting ? "waiting" : "running"),
      ...(state.ended?.error && { error: state.ended.error }),
      ...(state.ended && state.action && { action: state.action }),
      approvals: state.ended ? [] : state.pending.map(toPending),
      lastEventId: `${position}`,
    }),
  );
  return {
    messages: drafts.map(({ calls, ...message }) => ({
      ...message,
      toolCalls: calls.map(withDecision),
      ...(!standing.has(message.runId) && { isReplaced: true }),
    })),
    runs: [...started, ...queue.filter(({ id }) => !lasts.has(id)).map(describeQueued)],
  };
}

/** In a code fence longer than any inside it, text cannot become markup, a link or a remote image. */
export function fenced(text: string, language: string): string {
  const longest = (text.match(/`+/g) ?? []).reduce((length, run) => Math.max(length, run.length), 2);
  const fence = "`".repeat(longest + 1);
  return `${fence}${language}\n${text}\n${fence}`;
}

export const escaped = (text: string): string => text.replace(/\s+/g, " ").replace(/[\\`*_[\]<>&!#|~:]/g, "\\$&");

export function toMarkdown({ title, id, messages }: Session): string {
  const sections = messages.flatMap(({ role, at, text, files, toolCalls }) => [
    `## ${role === "user" ? "User" : "Agent"}, ${at}`,
    ...(text ? [fenced(text, "text")] : []),
    ...toolCalls.flatMap(({ id: _id, name, status, ...details }) => [
      `Called ${escaped(name)} (${status})`,
      ...(Object.values(details).some((value) => value != null)
        ? [fenced(JSON.stringify(details, null, 2), "json")]
        : []),
    ]),
    ...files.map(({ name, size }) => `File: ${escaped(name)}, ${size} bytes`),
  ]);
  return `${[`# ${escaped(title || id)}`, ...sections].join("\n\n")}\n`;
}
