import { type FileInfo, hasEnded, type RunResult, type ToolCall, type Usage } from "../../core/run.ts";
import {
  type ApprovalDecided,
  type ApprovalRequested,
  type CallPart,
  type Entry,
  type Logged,
  type RunEnded,
  type RunRequest,
  type Step,
  type ToolOutcome,
  textOf,
} from "../log-entry.ts";
import type { RunRecord } from "../store.ts";

export interface CallState {
  part: CallPart;
  requested?: ApprovalRequested;
  decided?: ApprovalDecided;
  started?: Extract<Entry, { type: "tool.started" }>;
  outcome?: ToolOutcome;
}

/** The arguments as they stand after repairs, defaults and an approver's edits. */
export const argumentsOf = ({ started, decided, requested, part }: CallState): Record<string, unknown> =>
  started?.arguments ?? decided?.arguments ?? requested?.arguments ?? part.arguments;

export const awaitsDecision = (call: CallState): call is CallState & { requested: ApprovalRequested } =>
  call.requested !== undefined && !call.decided && !call.outcome;

export const toToolCall = (call: CallState): ToolCall => ({
  id: call.part.id,
  name: call.part.name,
  arguments: argumentsOf(call),
  status: call.outcome?.status ?? "pending",
  ...(call.outcome && { result: call.outcome.result }),
});

/** One run's log entries, folded. The loop keeps no other state. */
export class RunState {
  request: RunRequest = { text: "" };
  readonly calls = new Map<string, CallState>();
  /** The last step's calls that have no result yet. */
  readonly open = new Set<CallState>();
  readonly files: FileInfo[] = [];
  readonly usage: Usage = { inputTokens: 0, outputTokens: 0 };
  cost = 0;
  steps = 0;
  lastStep: Step | undefined;
  /** Whether the model has yet to see the latest message or results. */
  needsStep = true;
  /** Whether `beforeRun` has had its say. */
  isPrepared = false;
  isOutOfSteps = false;
  invalidOutputs = 0;
  isCancelled = false;
  ended: RunEnded | undefined;

  static of(entries: readonly Logged[]): RunState {
    const state = new RunState();
    for (const { entry } of entries) state.apply(entry);
    return state;
  }

  apply(entry: Entry): void {
    if ("usage" in entry) {
      this.usage.inputTokens += entry.usage.inputTokens;
      this.usage.outputTokens += entry.usage.outputTokens;
      this.cost += entry.cost ?? 0;
    }
    switch (entry.type) {
      case "run.started":
        this.request = entry;
        break;
      case "run.prepared":
        this.isPrepared = true;
        break;
      case "step":
        this.#applyStep(entry);
        break;
      case "notice":
        if (entry.reason === "step-limit") this.isOutOfSteps = true;
        else this.invalidOutputs++;
        this.needsStep = true;
        break;
      case "steered":
        this.needsStep = true;
        break;
      case "cancelled":
        this.isCancelled = true;
        break;
      case "tool.started":
        this.#call(entry.callId).started = entry;
        break;
      case "file.created":
        this.files.push(entry.file);
        break;
      case "tool.finished":
        this.#call(entry.callId).outcome = entry;
        this.open.delete(this.#call(entry.callId));
        break;
      case "approval.requested":
        this.#call(entry.callId).requested = entry;
        break;
      case "approval.decided":
        for (const call of this.open) if (call.requested?.id === entry.id) call.decided = entry;
        break;
      case "run.ended":
        this.ended = entry;
        break;
    }
  }

  result({ id, sessionId, status }: Pick<RunRecord, "id" | "sessionId" | "status">): RunResult {
    const pending = hasEnded(status) ? [] : [...this.open].filter(awaitsDecision);
    return {
      runId: id,
      sessionId,
      status,
      output: textOf(this.lastStep?.parts ?? []),
      ...(this.ended?.data !== undefined && { data: this.ended.data }),
      files: [...this.files],
      toolCalls: [...this.calls.values()].map(toToolCall),
      approvals: pending.map(({ requested }) => ({
        id: requested.id,
        tool: requested.tool,
        arguments: requested.arguments,
      })),
      usage: { ...this.usage },
      ...(this.ended?.error && { error: this.ended.error }),
    };
  }

  #call(id: string): CallState {
    return this.calls.get(id) as CallState;
  }

  #applyStep(step: Step): void {
    this.steps++;
    this.lastStep = step;
    for (const part of step.parts) {
      if (part.type !== "call") continue;
      const call: CallState = { part };
      this.calls.set(part.id, call);
      this.open.add(call);
    }
    this.needsStep = this.open.size > 0;
  }
}
