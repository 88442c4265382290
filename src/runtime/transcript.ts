import type { DecidedCall, Session, SessionMessage } from "../core/session.ts";
import { innermost, type Logged, textOf } from "./log-entry.ts";
import { type CallState, RunState, toToolCall } from "./loop/run-state.ts";
import { standingEntries } from "./replaced-turns.ts";

function withDecision(call: CallState): DecidedCall {
  const described = toToolCall(call);
  if (call.child) described.toolCalls = [...call.child.state.calls.values()].map(withDecision);
  if (!call.decided) return described;
  const { decision, by, decidedAt, reason } = call.decided;
  const approval = { decision, by: by && { id: by.id, name: by.name }, at: new Date(decidedAt).toISOString(), reason };
  return { ...described, approval };
}

/** A session's log as people read it: one message for each thing said, with the calls under the step that made them. */
export function messagesOf(log: Logged[]): SessionMessage[] {
  const drafts: (Omit<SessionMessage, "toolCalls"> & { calls: CallState[] })[] = [];
  let state = new RunState();
  let runId = "";
  const standing = new Set(standingEntries(log).map(({ entry }) => entry.type === "run.started" && entry.runId));
  for (const { at: time, entry } of log) {
    if (entry.type === "run.started") [state, runId] = [new RunState(), entry.runId];
    state.apply(entry);
    const at = new Date(time).toISOString();
    const inner = innermost(entry);
    if (entry.type === "run.started" || entry.type === "steered") {
      const files = (entry.type === "run.started" && entry.files) || [];
      const messageId = entry.type === "run.started" && entry.messageId;
      drafts.push({ role: "user", runId, at, text: entry.text, files, calls: [], ...(messageId && { messageId }) });
    } else if (entry.type === "step") {
      drafts.push({ role: "assistant", runId, at, text: textOf(entry.parts), files: [], calls: [...state.open] });
    } else if (inner.type === "file.created")
      drafts.findLast(({ role }) => role === "assistant")?.files.push(inner.file);
  }
  return drafts.map(({ calls, ...message }) => ({
    ...message,
    toolCalls: calls.map(withDecision),
    ...(!standing.has(message.runId) && { isReplaced: true }),
  }));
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
