import { type FileInfo, hasEnded, type RunResult, type ToolCall, type Usage } from "../../core/api/run.ts";
import type { RunRecord } from "../store/store.ts";
import {
  type ApprovalDecided,
  type ApprovalRequested,
  type CallPart,
  type Entry,
  innermost,
  type Logged,
  type RunEnded,
  type RunRequest,
  type Step,
  type ToolOutcome,
  type ToolStarted,
  textOf,
  toPending,
} from "./entries.ts";

export interface CallState {
  part: CallPart;
  requested?: ApprovalRequested;
  decided?: ApprovalDecided;
  started?: ToolStarted;
  /** What the tool itself has asked for since it started, and the reply. */
  asked?: ApprovalRequested;
  answered?: ApprovalDecided;
  child?: ChildRun;
  outcome?: ToolOutcome;
}

/** The run of a subagent. */
export interface ChildRun {
  state: RunState;
  entries: Entry[];
}

/** The arguments as they stand after repairs, defaults and an approver's edits. */
export const argumentsOf = ({ started, decided, requested, part }: CallState): Record<string, unknown> =>
  started?.arguments ?? decided?.arguments ?? requested?.arguments ?? part.arguments;

const unanswered = ({ requested, decided, asked, answered }: CallState): ApprovalRequested | undefined =>
  (decided ? undefined : requested) ?? (answered ? undefined : asked);

/** Whether an open call can get no further until someone replies. */
export function awaitsDecision(call: CallState): boolean {
  const open = call.child?.state.open;
  return open?.size ? [...open].every(awaitsDecision) : unanswered(call) !== undefined;
}

function applyToChild(child: ChildRun | undefined, entry: Entry): void {
  child?.state.apply(entry);
  child?.entries.push(entry);
}

export const toToolCall = (call: CallState): ToolCall => ({
  id: call.part.id,
  name: call.part.name,
  arguments: argumentsOf(call),
  status: call.outcome?.status ?? "pending",
  ...(call.outcome && { result: call.outcome.result }),
  ...(call.child && { toolCalls: [...call.child.state.calls.values()].map(toToolCall) }),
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
  isCommandStarted = false;
  commandProfile: string | undefined;
  action: RunResult["action"];
  isOutOfSteps = false;
  invalidOutputs = 0;
  isCancelled = false;
  ended: RunEnded | undefined;

  static of(entries: readonly Logged[]): RunState {
    const state = new RunState();
    for (const { entry } of entries) state.apply(entry);
    return state;
  }

  /** What waits for a reply, in subagents too. */
  get pending(): ApprovalRequested[] {
    return [...this.open].flatMap((call) => call.child?.state.pending ?? unanswered(call) ?? []);
  }

  /** With those of subagents. */
  *allCalls(): Generator<CallState> {
    for (const call of this.calls.values()) {
      yield call;
      if (call.child) yield* call.child.state.allCalls();
    }
  }

  apply(entry: Entry): void {
    this.#count(innermost(entry));
    switch (entry.type) {
      case "run.started":
        this.request = entry;
        break;
      case "run.prepared":
        this.isPrepared = true;
        this.commandProfile = entry.profile;
        break;
      case "command.started":
        this.isCommandStarted = true;
        break;
      case "command.finished":
        this.action = entry.action;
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
        for (const { child } of this.open) applyToChild(child, entry);
        break;
      case "tool.started":
        Object.assign(this.#call(entry.callId), { started: entry, asked: undefined, answered: undefined });
        break;
      case "delegated":
        applyToChild((this.#call(entry.callId).child ??= { state: new RunState(), entries: [] }), entry.entry);
        break;
      case "tool.finished":
        this.#call(entry.callId).outcome = entry;
        this.open.delete(this.#call(entry.callId));
        break;
      case "approval.requested":
        this.#call(entry.callId)[entry.kind ? "asked" : "requested"] = entry;
        break;
      case "approval.decided":
        for (const call of this.open) {
          if (call.requested?.id === entry.id) call.decided = entry;
          else if (call.asked?.id === entry.id) call.answered = entry;
          else applyToChild(call.child, entry);
        }
        break;
      case "run.ended":
        this.ended = entry;
        break;
    }
  }

  result({ id, sessionId, status }: Pick<RunRecord, "id" | "sessionId" | "status">): RunResult {
    return {
      runId: id,
      sessionId,
      status,
      output: textOf(this.lastStep?.parts ?? []),
      ...(this.ended?.data !== undefined && { data: this.ended.data }),
      files: [...this.files],
      toolCalls: [...this.calls.values()].map(toToolCall),
      approvals: hasEnded(status) ? [] : this.pending.map(toPending),
      usage: { ...this.usage },
      ...(this.action && { action: this.action }),
      ...(this.ended?.error && { error: this.ended.error }),
    };
  }

  #count(entry: Entry): void {
    if (entry.type === "file.created") this.files.push(entry.file);
    if (!("usage" in entry)) return;
    this.usage.inputTokens += entry.usage.inputTokens;
    this.usage.outputTokens += entry.usage.outputTokens;
    this.cost += entry.cost ?? 0;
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
