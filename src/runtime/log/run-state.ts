import type { RunError, RunLabels } from "../../core/api/run.ts";
import { type FileInfo, hasEnded, type RunResult, type Source, type ToolCall, type Usage } from "../../core/api/run.ts";
import { distinctSources } from "../../core/api/sources.ts";
import { NO_USAGE, sumUsage } from "../../core/api/usage.ts";
import {
  type Call,
  type Entry,
  innermost,
  isForPerson,
  type Logged,
  marksOf,
  type PersonWait,
  type RunEnded,
  type RunRequest,
  type Step,
  spendingOf,
  type ToolOutcome,
  type ToolStarted,
  textOf,
  toPending,
  type WaitOpened,
  type WaitResolved,
} from "./entries.ts";
import { waitsOf } from "./run-waits.ts";

export interface WaitState {
  opened: WaitOpened;
  resolved?: WaitResolved;
}

export interface CallState {
  part: Call;
  /** The wait for approval, before the call started. */
  approval?: WaitState;
  started?: ToolStarted;
  /** What the tool itself has waited for. */
  waits: WaitState[];
  /** Set from when the tool asks to wait until it starts again. Meanwhile, it has done nothing that is not logged. */
  isPaused?: boolean;
  /** The first wait, its own or its child run's, to be resolved since it last started. */
  news?: WaitState;
  /** Set if it is to start again although none of its waits has been resolved. */
  isWoken?: boolean;
  /** Set if the call was open when the run was cancelled. */
  isCancelled?: boolean;
  /** In place of that, if its child run tidies up first. */
  isTidyingUp?: boolean;
  child?: ChildRun;
  outcome?: ToolOutcome;
  finishedAt?: number;
}

/** A run within a call, such as a subagent's. Its positions count from 1. */
export interface ChildRun {
  state: RunState;
  entries: Logged[];
}

/** The arguments as they stand after repairs, defaults and an approver's edits. */
export function argumentsOf({ started, approval, part }: CallState): Record<string, unknown> {
  const asked = approval && isForPerson(approval.opened) ? approval.opened.on.arguments : undefined;
  return started?.arguments ?? approval?.resolved?.arguments ?? asked ?? part.arguments;
}

/** The call's own waits that are not resolved. */
export const ownOpenWaits = ({ approval, waits }: CallState): WaitOpened[] =>
  (approval ? [approval, ...waits] : waits).flatMap(({ opened, resolved }) => (resolved ? [] : [opened]));

/** How the call's latest wait has ended, be that the one for its approval. */
export const lastWaitOutcome = ({ approval, waits }: CallState): WaitResolved["outcome"] | undefined =>
  (waits.at(-1) ?? approval)?.resolved?.outcome;

/** With those of its child run. */
export const openWaitsOf = (call: CallState): WaitOpened[] => call.child?.state.openWaits ?? ownOpenWaits(call);

/** Whether an open call can get no further until one of its waits is resolved. */
export const isBlocked = ({ started, isPaused, news, isWoken, approval }: CallState): boolean =>
  started ? !!isPaused && !news && !isWoken : !!approval && !approval.resolved;

const isCutInCall = ({ stoppedBy, parts }: Step): boolean =>
  stoppedBy === "length" &&
  parts.at(-1)?.type === "call" &&
  parts.every((part) => part.type !== "call" || part.problem);

function applyToChild(child: ChildRun | undefined, entry: Entry, at = 0): void {
  child?.state.apply(entry, at);
  child?.entries.push({ position: child.entries.length + 1, at, entry });
}

/** Whether the call is, or leads to, code that is replayed and has not ended. */
export const isReplaying = ({ child }: CallState): boolean =>
  !!child && !child.state.ended && (!!child.state.request.replays || [...child.state.open].some(isReplaying));

const awaitsSignal = (call: CallState): boolean => ownOpenWaits(call).some(({ on }) => on !== "time" && "signal" in on);

export const toToolCall = (call: CallState): ToolCall => ({
  id: call.part.id,
  name: call.part.name,
  ...marksOf(call.part),
  arguments: argumentsOf(call),
  status: call.outcome?.status ?? "pending",
  ...(call.outcome && { result: call.outcome.result }),
  ...(call.outcome?.backgroundRunId && { backgroundRunId: call.outcome.backgroundRunId }),
  ...(call.child && { toolCalls: [...call.child.state.calls.values()].map(toToolCall) }),
});

/** One run's log entries, folded. The loop keeps no other state. Applying an entry does not scan the earlier ones. */
export class RunState {
  request: RunRequest = { text: "" };
  readonly calls = new Map<string, CallState>();
  /** The calls that have no result yet. */
  readonly open = new Set<CallState>();
  /** The others, in the order in which they got it. */
  finished: CallState[] = [];
  /** The calls that may or may not have acted, in child runs too. */
  unknown: CallState[] = [];
  /** How many calls drivers have opened by themselves, in child runs too. */
  openedCalls = 0;
  marks: Map<string, string> | undefined;
  startedAt = 0;
  readonly files: FileInfo[] = [];
  readonly sources: Source[] = [];
  usage: Usage = NO_USAGE;
  cost = 0;
  steps = 0;
  lastStep: Step | undefined;
  /** Whether the model has yet to see the latest message or results. */
  needsStep = true;
  /** What `beforeRun` and the driver have made of the message. */
  prepared: Extract<Entry, { type: "run.prepared" }> | undefined;
  hasRecalled = false;
  isEffectStarted = false;
  action: RunResult["action"];
  labels: RunLabels | undefined;
  isOutOfSteps = false;
  invalidOutputs = 0;
  /** How often the model has been asked again since its last step. */
  badReplies = 0;
  /** The steps in a row that the output limit left with no call that could run. */
  cutSteps = 0;
  isCancelled = false;
  isForced = false;
  ended: RunEnded | undefined;
  /** Why it waits for a provider, or a child run does. */
  delayedBy: RunError | undefined;
  /** By id, also those of child runs, each with the call of this run that it belongs to. */
  readonly #waits = new Map<string, { call: CallState; wait: WaitState }>();
  #changed: CallState[] = [];
  /** The values of a hidden call show again in the calls that it makes, so those are hidden too. */
  #isHidden: boolean | undefined;

  static of(entries: readonly Logged[]): RunState {
    const state = new RunState();
    for (const { entry, at } of entries) state.apply(entry, at);
    return state;
  }

  /** In child runs too. */
  get openWaits(): WaitOpened[] {
    return [...this.open].flatMap(openWaitsOf);
  }

  /** What waits for a person. */
  get pending(): PersonWait[] {
    return this.openWaits.filter(isForPerson);
  }

  /** In child runs too. */
  wait(id: string): WaitState | undefined {
    return this.#waits.get(id)?.wait;
  }

  /** The open calls that may have become able to go on since this was last asked. */
  takeChanged(): CallState[] {
    return this.#changed.splice(0).filter(({ outcome }) => !outcome);
  }

  /** With those of child runs. */
  *allCalls(): Generator<CallState> {
    for (const call of this.calls.values()) {
      yield call;
      if (call.child) yield* call.child.state.allCalls();
    }
  }

  apply(entry: Entry, at = 0): void {
    this.#count(innermost(entry));
    switch (entry.type) {
      case "run.started":
        this.request = entry;
        this.startedAt = at;
        break;
      case "run.prepared":
        this.prepared = entry;
        break;
      case "recalled":
        this.hasRecalled = true;
        break;
      case "effect.started":
        this.isEffectStarted = true;
        break;
      case "directive":
        this.action = entry.action;
        this.labels = entry.labels;
        break;
      case "step":
        this.steps++;
        this.badReplies = 0;
        this.lastStep = entry;
        for (const part of entry.parts) if (part.type === "call") this.#open(part);
        this.needsStep = this.open.size > 0;
        this.cutSteps = isCutInCall(entry) ? this.cutSteps + 1 : 0;
        break;
      case "call.opened":
        this.#open(entry.call).isCancelled = entry.isCancelled;
        break;
      case "call.woken":
        this.#wake(entry);
        break;
      case "marked":
        (this.marks ??= new Map()).set(entry.name, entry.value);
        break;
      case "notice":
        if (entry.reason === "step-limit") this.isOutOfSteps = true;
        else if (entry.reason === "bad-reply") this.badReplies++;
        else this.invalidOutputs++;
        this.needsStep = true;
        break;
      case "steered":
        this.needsStep = true;
        break;
      case "cancelled":
        this.#cancel(entry);
        break;
      case "tool.started":
        Object.assign(this.#call(entry.callId), { started: entry, isPaused: false, news: undefined, isWoken: false });
        break;
      case "tool.paused":
        this.#call(entry.callId).isPaused = true;
        break;
      case "delegated":
        this.#applyDelegated(this.#call(entry.callId), entry.entry, at);
        break;
      case "tool.finished": {
        const call = this.#call(entry.callId);
        call.outcome = entry;
        call.finishedAt = at;
        this.open.delete(call);
        this.finished.push(call);
        if (entry.status === "unknown") this.unknown.push(call);
        break;
      }
      case "wait.opened":
        this.#openWait(this.#call(entry.callId), { opened: entry });
        break;
      case "wait.resolved":
        this.#resolveWait(entry);
        break;
      case "run.ended":
        this.ended = entry;
        break;
      case "run.retried":
        this.#reopenCalls(entry);
        [this.ended, this.invalidOutputs, this.badReplies, this.cutSteps] = [undefined, 0, 0, 0];
        // An answer that stands is judged again. Where there is none, the model is asked again.
        this.needsStep ||= this.lastStep?.stoppedBy === "filter" || !textOf(this.lastStep?.parts ?? []).trim();
        break;
    }
  }

  result({ id, sessionId, status }: { id: string } & Pick<RunResult, "sessionId" | "status">): RunResult {
    return {
      runId: id,
      sessionId,
      status,
      output: textOf(this.lastStep?.parts ?? []),
      ...(this.lastStep?.author && { author: this.lastStep.author }),
      ...this.labels,
      ...(this.ended?.data !== undefined && { data: this.ended.data }),
      files: [...this.files],
      ...(this.sources.length && { sources: distinctSources(this.sources) }),
      toolCalls: [...this.calls.values()].map(toToolCall),
      approvals: hasEnded(status) ? [] : this.pending.map(toPending),
      ...(!hasEnded(status) && waitsOf(this.openWaits)),
      usage: { ...this.usage },
      ...(this.action && { action: this.action }),
      ...(this.delayedBy && { delayedBy: this.delayedBy }),
      ...(this.ended?.error && { error: this.ended.error }),
    };
  }

  #count(entry: Entry): void {
    if (entry.type === "step.retried") this.delayedBy = entry.delayedBy ?? this.delayedBy;
    if (entry.type === "step" || entry.type === "run.ended") this.delayedBy = undefined;
    if (entry.type === "call.opened") this.openedCalls++;
    if (entry.type === "file.created") this.files.push(entry.file);
    if (entry.type === "step" && entry.sources) this.sources.push(...entry.sources);
    const spent = spendingOf(entry);
    if (!spent) return;
    this.usage = sumUsage([this.usage, spent.usage]);
    this.cost += spent.cost ?? 0;
  }

  #call(id: string): CallState {
    return this.calls.get(id) as CallState;
  }

  #open(given: Call): CallState {
    const part = this.#isHidden ? { ...given, hidden: true } : given;
    const call: CallState = { part, waits: [] };
    this.calls.set(part.id, call);
    this.open.add(call);
    this.#changed.push(call);
    return call;
  }

  #cancel(entry: Extract<Entry, { type: "cancelled" }>): void {
    if (this.isCancelled && !entry.force) return;
    [this.isCancelled, this.isForced] = [true, !!entry.force];
    for (const call of this.open) {
      if (!entry.force && isReplaying(call)) call.isTidyingUp = call.isWoken = true;
      else call.isCancelled = true;
      applyToChild(call.child, entry);
      this.#changed.push(call);
    }
  }

  /** The open call that has this id, or under which it lies. */
  #above(id: string): CallState | undefined {
    const own = this.calls.get(id);
    if (own) return own.outcome ? undefined : own;
    for (const call of this.open) if (call.child ? call.child.state.#above(id) : false) return call;
    return undefined;
  }

  #wake(entry: Extract<Entry, { type: "call.woken" }>): void {
    const call = this.#above(entry.callId);
    if (!call) return;
    call.isWoken = true;
    this.#changed.push(call);
    applyToChild(call.child, entry);
  }

  /** A model is told of its failed calls, and makes new ones. Code that is replayed needs the same call to run again. */
  #reopenCalls(entry: Extract<Entry, { type: "run.retried" }>): void {
    const { callId, seen = Infinity } = this.ended?.failedAt ?? {};
    const isToRepeat = ({ part, outcome, child, isCancelled }: CallState, index: number): boolean => {
      const isUnseen = this.request.replays && !isCancelled && (index >= seen || outcome?.isGivenUp);
      const mayRepeat = outcome?.status === "error" || (outcome?.status === "unknown" && (!!child || !!entry.force));
      return part.id === callId || (!!isUnseen && mayRepeat);
    };
    for (const call of this.finished.filter(isToRepeat)) {
      call.outcome = undefined;
      if (!call.child) Object.assign(call, { started: undefined, approval: undefined, waits: [], isPaused: false });
      this.open.add(call);
    }
    this.finished = this.finished.filter(({ outcome }) => outcome);
    for (const call of this.open) {
      // A signal may have been kept for it while the run stood still.
      call.isWoken ||= !!call.child || awaitsSignal(call);
      applyToChild(call.child, entry);
      this.#changed.push(call);
    }
    this.unknown = this.unknown.filter(({ outcome }) => outcome);
  }

  #applyDelegated(call: CallState, entry: Entry, at: number): void {
    const child = (call.child ??= { state: new RunState(), entries: [] });
    child.state.#isHidden = call.part.hidden;
    applyToChild(child, entry, at);
    const inner = innermost(entry);
    if (inner.type === "wait.opened")
      this.#waits.set(inner.id, { call, wait: child.state.wait(inner.id) as WaitState });
    if (inner.type === "tool.finished" && inner.status === "unknown")
      this.unknown.push(child.state.unknown.at(-1) as CallState);
  }

  #openWait(call: CallState, wait: WaitState): void {
    this.#waits.set(wait.opened.id, { call, wait });
    if (!call.started) call.approval = wait;
    else {
      call.waits.push(wait);
      call.isPaused = true;
    }
  }

  #resolveWait(entry: WaitResolved): void {
    const { call, wait } = this.#waits.get(entry.id) ?? {};
    if (!call || !wait || wait.resolved || call.outcome) return;
    this.#changed.push(call);
    if (wait.opened.callId === call.part.id) wait.resolved = entry;
    else applyToChild(call.child, entry);
    if (wait !== call.approval) call.news ??= wait;
  }
}
