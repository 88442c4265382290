import {
  type Author,
  type CallMarks,
  type EventOrigin,
  hasEnded,
  type RunEvent,
  type RunEventBody,
  type RunResult,
  type RunStatus,
} from "../../core/api/run.ts";
import { AgentfoldError } from "../../core/errors/error.ts";
import {
  type Entry,
  type InboxEntry,
  isForPerson,
  type Logged,
  marksOf,
  type TextPart,
  textOf,
  toPending,
  VERDICTS,
} from "./entries.ts";
import { RunState } from "./run-state.ts";

/** What a model has streamed of a step that is not logged yet. */
export interface Attempt {
  number: number;
  text: string;
  reasoning: string;
  /** What was added last. */
  latest?: Pick<TextPart, "type" | "text">;
}

export interface Progress {
  sequence: number;
  /** The log position that it came after. */
  after: number;
  callId: string;
  message: string;
  origin?: EventOrigin & Pick<CallMarks, "hidden">;
}

interface RunIds {
  id: string;
  sessionId: string;
}

/** A run at one instant, from its feed or from the store. */
export interface RunView {
  status: RunStatus;
  entries: readonly Logged[];
  attempt?: Attempt;
  progress?: readonly Progress[];
  undrained?: InboxEntry[];
  /** The entries already folded, from the process in which the run has ended. */
  finalState?: RunState;
  isBlocked?: boolean;
}

export function resultOf(
  { id, sessionId }: RunIds,
  { status, entries, undrained = [], finalState }: RunView,
): RunResult {
  const state = finalState ?? RunState.of(entries);
  for (const entry of undrained) state.apply(entry);
  return state.result({ id, sessionId, status });
}

const EVENT_ID = /^(\d{1,15})(?:\.(\d{1,15})\.(\d{1,15})\.(\d{1,15})|\+(\d{1,15}))?$/;

/** A subagent's text is its call's result, and would garble the parent's if it came as deltas too. */
const SHOWN_ON_PARENT = /^(delegated|step$|tool\.|file\.|wait\.opened)/;

const KINDS_OF_TEXT = ["reasoning", "text"] as const;

/** What may be sent without parting the halves of an emoji. */
const withWholeEnd = (text: string): string =>
  (text.charCodeAt(text.length - 1) & 0xfc00) === 0xd800 ? text.slice(0, -1) : text;

/** Reading any part of a string that has been added to copies all of it, so a follower that keeps up gets the last piece. */
function textFrom(attempt: Attempt, type: TextPart["type"], from: number): string {
  const { latest } = attempt;
  const isLatest = latest?.type === type && from + latest.text.length === attempt[type].length;
  return isLatest ? latest.text : attempt[type].slice(from);
}

/**
 * One follower's place in a run. An event's id is `position`, the last entry that the follower has in full,
 * or, within the step after it, `position.attempt.reasoningOffset.textOffset`, or for progress `position+sequence`.
 */
export class EventCursor {
  isFinished = false;
  readonly #run: RunIds;
  readonly #state = new RunState();
  #position = 0;
  #partial: { attempt: number; reasoning: number; text: number } | undefined;
  #folded = 0;
  #progress: Pick<Progress, "after" | "sequence"> | undefined;
  #events: RunEvent[] = [];

  constructor(run: RunIds, lastEventId?: string) {
    this.#run = run;
    if (!lastEventId) return;
    const [position, attempt, reasoning = 0, text = 0, sequence] =
      EVENT_ID.exec(lastEventId)
        ?.slice(1)
        .map((part) => (part === undefined ? undefined : Number(part))) ?? [];
    if (position === undefined) throw new AgentfoldError("invalid-request", "Last-Event-ID is not the id of an event.");
    this.#position = position;
    if (sequence !== undefined) this.#progress = { after: position, sequence };
    if (attempt !== undefined) this.#partial = { attempt, reasoning, text };
  }

  /** The events that the follower has not had yet. */
  advance(view: RunView): RunEvent[] {
    this.#events = [];
    for (; this.#folded < view.entries.length; this.#folded++) {
      const logged = view.entries[this.#folded] as Logged;
      this.#state.apply(logged.entry);
      this.#emitProgress(view, logged.position);
      if (logged.position > this.#position) this.#emitEntry(logged, view);
    }
    this.#emitProgress(view, Infinity);
    // A reading of the store can be ahead of the feed, whose step the follower then has in full.
    if (view.attempt && view.entries.length === this.#folded) this.#emitDeltas(view.attempt, false);
    if (hasEnded(view.status)) {
      // A run cancelled in the queue never reached the log.
      if (!view.entries.length && !this.#position++)
        this.#emit({ type: "run.finished", result: resultOf(this.#run, view) });
      this.isFinished = true;
    }
    return this.#events;
  }

  #emit(body: RunEventBody & EventOrigin, suffix = ""): void {
    const partial = this.#partial;
    const id = partial
      ? `${this.#position}.${partial.attempt}.${partial.reasoning}.${partial.text}`
      : `${this.#position}${suffix}`;
    this.#events.push(Object.assign(body, { runId: this.#run.id, id }));
  }

  #emitProgress({ progress = [] }: RunView, before: number): void {
    for (const report of progress) {
      if (report.after >= before) return;
      const last = this.#progress;
      // Sequences start again in a new feed, but positions only grow.
      const isNew =
        !last || report.after > last.after || (report.after === last.after && report.sequence > last.sequence);
      if (!isNew || report.after < this.#position) continue;
      this.#progress = report;
      const { callId, message, origin } = report;
      this.#emit({ type: "tool.progress", callId, message, ...origin }, `+${report.sequence}`);
    }
  }

  #discardPartial(): void {
    if (!this.#partial) return;
    this.#partial = undefined;
    this.#emit({ type: "step.retried" });
  }

  #emitDeltas(attempt: Attempt, isComplete: boolean, author?: Author): void {
    if (this.#partial?.attempt !== attempt.number) this.#discardPartial();
    for (const type of KINDS_OF_TEXT) {
      const from = this.#partial?.[type] ?? 0;
      if (attempt[type].length <= from) continue;
      const rest = textFrom(attempt, type, from);
      const text = isComplete ? rest : withWholeEnd(rest);
      if (!text) continue;
      this.#partial ??= { attempt: attempt.number, reasoning: 0, text: 0 };
      this.#partial[type] = from + text.length;
      const delta = { type: type === "text" ? "text.delta" : "reasoning.delta", text } as const;
      this.#emit(author ? { ...delta, author } : delta);
    }
  }

  #emitEntry({ position, entry }: Logged, view: RunView): void {
    // What follows it voids the text: a retry, or the end.
    if (entry.type === "step.failed") return;
    if (entry.type === "step") {
      const { attempt, parts } = entry;
      this.#emitDeltas(
        { number: attempt, text: textOf(parts), reasoning: textOf(parts, "reasoning") },
        true,
        entry.author,
      );
    } else if (entry.type !== "step.retried") this.#discardPartial();
    this.#partial = undefined;
    this.#position = position;
    const isLast = entry === view.entries.at(-1)?.entry;
    // The run has gone on since: its wait was resolved, or it was retried.
    const isOvertaken =
      entry.type === "run.waiting" ? view.status !== "waiting" || !isLast : entry.type === "run.ended" && !isLast;
    const body = isOvertaken ? undefined : this.#bodyOf(entry, this.#state);
    if (body) this.#emit(body);
    if (body?.type === "run.waiting") this.isFinished = true;
  }

  #bodyOf(entry: Entry, state: RunState): (RunEventBody & EventOrigin) | undefined {
    const { id, sessionId } = this.#run;
    const named = (callId: string): CallMarks & { callId: string; name: string } => {
      const part = state.calls.get(callId)?.part;
      return { callId, name: part?.name ?? "", ...(part && marksOf(part)) };
    };
    switch (entry.type) {
      case "run.started":
        return { type: entry.type, sessionId };
      case "step":
        return entry.sources && { type: "sources.found", sources: entry.sources };
      case "step.retried":
        return { type: entry.type };
      case "delegated": {
        const child = state.calls.get(entry.callId)?.child?.state;
        const body = child && SHOWN_ON_PARENT.test(entry.entry.type) ? this.#bodyOf(entry.entry, child) : undefined;
        return body && { agent: child?.request.agent, parentCallId: entry.callId, ...body };
      }
      case "tool.started":
        if (entry.isRepeat) return undefined;
        return { type: entry.type, ...named(entry.callId), arguments: entry.arguments };
      case "tool.finished": {
        const { type, callId, status, result } = entry;
        return { type, ...named(callId), status, result };
      }
      case "file.created":
        return { type: entry.type, file: entry.file };
      case "wait.opened":
        if (!isForPerson(entry)) return undefined;
        return { type: "approval.requested", callId: entry.callId, approval: toPending(entry) };
      case "wait.resolved": {
        const wait = state.wait(entry.id);
        if (!wait || !isForPerson(wait.opened) || (wait.resolved ?? entry) !== entry) return undefined;
        const by = entry.by && { id: entry.by.id, name: entry.by.name };
        const at = new Date(entry.at).toISOString();
        return { type: "approval.decided", approvalId: entry.id, decision: VERDICTS[entry.outcome], by, at };
      }
      case "run.waiting":
        return { type: entry.type, result: this.#state.result({ id, sessionId, status: "waiting" }) };
      case "run.ended":
        return { type: "run.finished", result: this.#state.result({ id, sessionId, status: entry.status }) };
      default:
        return undefined;
    }
  }
}
