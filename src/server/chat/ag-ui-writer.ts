// AG-UI's events. Each step is one assistant message, whose id starts with the run's.
import { resultText } from "../../runtime/log/entries.ts";
import { type Ending, frame, type TextKind, type Writer } from "./narrator.ts";
import { type ShownRun, usageSince } from "./turn.ts";

export interface Thread {
  threadId: string;
  runId: string;
  messages: { id: string; role: string; toolCallId?: string }[];
}

interface Written {
  id: string;
  role: "assistant" | "reasoning" | "tool";
  content?: string;
  toolCallId?: string;
  toolCalls?: { id: string; type: "function"; function: { name: string; arguments: string } }[];
}

const objectOf = (properties: object, ...required: string[]): object => ({ type: "object", properties, required });
const DECISION = { approved: { type: "boolean" }, reason: { type: "string" } };
const PLAIN_VERDICT = objectOf(DECISION, "approved");
const VERDICT = objectOf({ ...DECISION, editedArgs: { type: "object" } }, "approved");

function toInterrupt({ id, callId, tool, kind, url, agent, mayDecide, ...rest }: Ending["pending"][number]): object {
  const known = {
    id,
    toolCallId: callId,
    metadata: { kind, url, agent, mayDecide, parsedArguments: rest.parsedArguments },
  };
  if (kind === "question") {
    const { question, options } = rest.arguments as { question?: string; options?: string[] };
    const { $defs, ...answer } = rest.answerSchema ?? { type: "string", examples: options };
    const responseSchema = { ...objectOf({ answer }, "answer"), $defs };
    return { ...known, reason: "input_required", message: question, responseSchema };
  }
  if (kind)
    return {
      ...known,
      reason: "confirmation",
      message: `Sign in at ${url} and give as the reason any code that you are shown.`,
      responseSchema: VERDICT,
    };
  const message = mayDecide ? (rest.question ?? `Approve ${tool}?`) : `Someone else has to approve ${tool}.`;
  return {
    ...known,
    reason: "tool_call",
    message,
    responseSchema: mayDecide ? (rest.question ? PLAIN_VERDICT : VERDICT) : undefined,
  };
}

function outcomeOf({ result, pending }: Ending): object {
  if (result.status === "cancelled") return { type: "cancelled" };
  const interrupts = pending.filter(({ kind }) => kind !== "client-tool").map(toInterrupt);
  if (interrupts.length) return { type: "interrupt", interrupts };
  return { type: "success", pendingToolCallIds: pending.length ? pending.map(({ callId }) => callId) : undefined };
}

const PREFIX = { text: "TEXT_MESSAGE", reasoning: "REASONING_MESSAGE" };

export function agUiWriter(
  { threadId, runId, messages }: Thread,
  { run, shownUsage }: ShownRun,
  basePath: string,
): Writer {
  /** The run's messages so far. The protocol takes nothing back except by a snapshot of all. */
  const written = new Map<string, Written>();
  let stepId = "";
  let open: Written;
  const messageOf = (kind: TextKind): Written => {
    const id = kind === "text" ? stepId : `${stepId}-reasoning`;
    if (!written.has(id)) written.set(id, { id, role: kind === "text" ? "assistant" : "reasoning" });
    return written.get(id) as Written;
  };
  const callOf = (callId: string | undefined) =>
    [...written.values()].flatMap(({ toolCalls = [] }) => toolCalls).find(({ id }) => id === callId);

  function snapshot(): string {
    const kept = messages.flatMap((message) => {
      if (written.has(message.id)) return [];
      if (!message.id.startsWith(run.id)) return [message];
      // A client holds on to reasoning that a snapshot leaves out.
      return message.role === "reasoning" ? [{ ...message, content: "" }] : [];
    });
    return frame({ type: "MESSAGES_SNAPSHOT", messages: [...kept, ...written.values()] });
  }

  return {
    start: () => frame({ type: "RUN_STARTED", threadId, runId, protocolVersion: "1.0" }),
    catchUp: snapshot,
    step(number) {
      stepId = `${run.id}-${number}`;
      return "";
    },
    openText(kind) {
      open = messageOf(kind);
      const start = frame({ type: `${PREFIX[kind]}_START`, messageId: open.id, role: open.role });
      return kind === "text" ? start : frame({ type: "REASONING_START", messageId: open.id }) + start;
    },
    text(kind, delta) {
      open.content = (open.content ?? "") + delta;
      return `data: {"type":"${PREFIX[kind]}_CONTENT","messageId":"${open.id}","delta":${JSON.stringify(delta)}}\n\n`;
    },
    closeText(kind) {
      const end = frame({ type: `${PREFIX[kind]}_END`, messageId: open.id });
      return kind === "text" ? end : end + frame({ type: "REASONING_END", messageId: open.id });
    },
    retry() {
      written.delete(stepId);
      if (written.has(`${stepId}-reasoning`)) messageOf("reasoning").content = "";
      return snapshot();
    },
    call({ id: toolCallId, name, arguments: args = {} }) {
      const called = { name, arguments: JSON.stringify(args) };
      const earlier = callOf(toolCallId);
      if (earlier) earlier.function = called;
      else (messageOf("text").toolCalls ??= []).push({ id: toolCallId, type: "function", function: called });
      return (
        frame({ type: "TOOL_CALL_START", toolCallId, toolCallName: name, parentMessageId: stepId }) +
        frame({ type: "TOOL_CALL_ARGS", toolCallId, delta: called.arguments }) +
        frame({ type: "TOOL_CALL_END", toolCallId })
      );
    },
    progress: (toolCallId, message) => frame({ type: "CUSTOM", name: "progress", value: { toolCallId, message } }),
    source: (value) => frame({ type: "CUSTOM", name: "source", value }),
    file: (file) =>
      frame({ type: "CUSTOM", name: "file", value: { ...file, url: `${basePath}/api/files/${file.id}` } }),
    outcome({ callId: toolCallId, status, result, request }) {
      // The client's own message with the result is updated, not doubled.
      const own = request && messages.findLast((message) => message.toolCallId === toolCallId);
      const id = own?.id ?? `${run.id}-${toolCallId}`;
      const content = resultText(result === undefined ? { status } : result);
      written.set(id, { id, role: "tool", toolCallId, content });
      return frame({ type: "TOOL_CALL_RESULT", messageId: id, toolCallId, content, role: "tool" });
    },
    end(ending) {
      const { cacheReadTokens, cacheWriteTokens, ...counts } = usageSince(shownUsage, ending.result);
      const usage = [{ ...counts, cachedInputTokens: cacheReadTokens, cacheWriteInputTokens: cacheWriteTokens }];
      const { handover: value } = ending.result;
      const finished = frame({ type: "RUN_FINISHED", threadId, runId, outcome: outcomeOf(ending), usage });
      return (value ? frame({ type: "CUSTOM", name: "handover", value }) : "") + finished;
    },
    fail: (error) => frame({ type: "RUN_ERROR", ...error }),
  };
}
