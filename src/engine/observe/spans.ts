// One run's log entries, folded into what took time and what it cost.

import type { Span, Spent } from "../../core/api/observing.ts";
import type { OperationKind, RunWait } from "../../core/api/run.ts";
import { NO_USAGE, sumUsage } from "../../core/api/usage.ts";
import {
  type Call,
  type Compacted,
  type Entry,
  isForPerson,
  type Logged,
  type Step,
  textOf,
  VERDICTS,
  type WaitOpened,
  type WaitResolved,
} from "../../runtime/log/entries.ts";
import { toRunWait } from "../../runtime/log/run-waits.ts";
import { sum } from "../../runtime/model/weights.ts";

const NOTHING: Spent = { ...NO_USAGE, cost: 0, unpriced: 0 };

export function totalOf(parts: readonly Spent[]): Spent {
  const [cost, unpriced] = [sum(parts, (part) => part.cost ?? 0), sum(parts, (part) => part.unpriced)];
  return { ...sumUsage(parts), cost: unpriced && !cost ? null : cost, unpriced };
}

/** A provider that counted no tokens has still charged for them. */
function spentOn({ usage, cost, provider }: Pick<Compacted, "usage" | "cost" | "provider">): Spent {
  const isKnown = provider === "mock" || (cost !== undefined && usage.inputTokens > 0);
  return { ...usage, cost: isKnown ? (cost ?? 0) : null, unpriced: Number(!isKnown) };
}

const modelOf = ({ provider, model }: { provider?: string; model?: string }): string =>
  provider === "mock" ? provider : `${provider}/${model}`;

/** A workflow's operations that do nothing but wait, with the names of their waits. Each is one span with its wait. */
const WAITING: Partial<Record<OperationKind, RunWait["on"]>> = {
  approve: "approval",
  ask: "question",
  sleep: "time",
  receive: "signal",
};

export class RunSpans {
  readonly spans: Span[] = [];
  /** For how long the whole run has waited. */
  waited = 0;
  /** The tool calls' own share of that. */
  readonly waitedIn = new Map<Span, number>();
  readonly #startedAt: number;
  /** By call id and by wait id, at any depth. */
  readonly #known = new Map<string, { span: Span; siblings: Span[]; isPlaced?: boolean; isOfCall?: boolean }>();
  readonly #open = new Set<Span>();
  #last: Logged | undefined;

  /** What has not ended lasts until `now`. */
  constructor(entries: readonly Logged[], now: number) {
    this.#startedAt = entries[0]?.at ?? now;
    for (const logged of entries) {
      this.#passTime(logged.at);
      this.#apply(logged, logged.entry, this.spans);
      this.#last = logged;
    }
    this.#passTime(now);
    for (const span of this.#open) this.#end(span, now, "pending");
  }

  #passTime(until: number): void {
    if (this.#last?.entry.type !== "run.waiting" && this.#last?.entry.type !== "run.ended") return;
    const gap = until - this.#last.at;
    this.waited += gap;
    for (const span of this.#open) this.waitedIn.set(span, (this.waitedIn.get(span) ?? 0) + gap);
  }

  #span({ position, at }: Logged, kind: Span["kind"], name: string, details: Span["details"], took = 0): Span {
    const start = Math.max(0, at - took - this.#startedAt);
    return { id: position, kind, name, start, duration: took, status: "ok", ...NOTHING, details, children: [] };
  }

  #end(span: Span, at: number, status: Span["status"]): void {
    span.duration = Math.max(0, at - this.#startedAt - span.start);
    span.status = status;
    if (span.children.length) Object.assign(span, totalOf(span.children));
    this.#open.delete(span);
  }

  /** A call gets its place once something happens to it, so that it follows the wait for its approval. */
  #begin(callId: string, { position, at }: Logged): Span | undefined {
    const known = this.#known.get(callId);
    if (!known || this.#open.has(known.span)) return known?.span;
    // After a retry, a workflow goes on in its span, and the call that failed gets another.
    if (!known.isPlaced || !known.span.children.length) {
      const { result: _, ...details } = known.span.details;
      known.span = { ...known.span, id: position, start: at - this.#startedAt, details, children: [] };
      known.siblings.push(known.span);
    }
    known.isPlaced = true;
    this.#open.add(known.span);
    return known.span;
  }

  #applyStep(logged: Logged, step: Step, siblings: Span[]): void {
    const { parts, took, sent, stoppedBy } = step;
    const calls = parts.filter((part) => part.type === "call");
    const details = {
      reasoning: textOf(parts, "reasoning") || undefined,
      text: textOf(parts) || undefined,
      calls: calls.map(({ name }) => name).join(", ") || undefined,
      stoppedBy,
    };
    if (!step.model && step.provider !== "mock") siblings.push(this.#span(logged, "answer", step.provider, details));
    else {
      const span = this.#span(logged, "model", modelOf(step), details, took);
      siblings.push(Object.assign(span, spentOn(step), { hasRequest: !!sent }));
    }
    for (const call of calls) this.#openCall(logged, call, siblings);
  }

  #openCall(logged: Logged, { id, name, kind, arguments: args }: Call, siblings: Span[]): void {
    const waitsFor = kind && WAITING[kind];
    const span = waitsFor
      ? this.#span(logged, "wait", waitsFor, kind === "receive" ? { signal: name } : { ...args })
      : this.#span(
          logged,
          kind === "step" || kind === "generate" ? "step" : "tool",
          name,
          kind === "step" ? {} : { arguments: args },
        );
    span.isSkipped = true;
    this.#known.set(id, { span, siblings });
  }

  #openWait(logged: Logged, wait: WaitOpened, siblings: Span[]): void {
    const { on, key: signal, until } = toRunWait(wait);
    const call = this.#known.get(wait.callId)?.span;
    const isOfCall = call?.kind === "wait";
    const span = isOfCall
      ? call
      : this.#span(logged, "wait", on, isForPerson(wait) ? { tool: wait.on.tool } : { signal });
    if (!isOfCall && on === "approval" && isForPerson(wait)) span.details.arguments = wait.on.arguments;
    span.details.until = until;
    if (!isOfCall) siblings.push(span);
    this.#open.add(span);
    this.#known.set(wait.id, { span, siblings, isOfCall });
  }

  #resolveWait({ at }: Logged, { id, outcome, by, reason, arguments: edited }: WaitResolved): void {
    const { span, isOfCall } = this.#known.get(id) ?? {};
    if (!span || !this.#open.has(span)) return;
    const isPause = span.name === "time";
    if (span.name === "signal") span.details.timedOut = outcome === "expired" || undefined;
    else if (!isPause)
      Object.assign(span.details, { decision: VERDICTS[outcome], by: by?.name ?? by?.id, reason, edited });
    if (!isOfCall) this.#end(span, at, isPause || outcome === "fulfilled" ? "ok" : "rejected");
  }

  #applyDelegated(logged: Logged, callId: string, entry: Entry, siblings: Span[]): void {
    // Entries from a retry on hold neither the call nor its name, and their tokens still count.
    if (!this.#known.has(callId)) this.#openCall(logged, { id: callId, name: "", arguments: {} }, siblings);
    const span = this.#begin(callId, logged) as Span;
    if (span.kind === "tool" && entry.type === "run.started") span.kind = entry.replays ? "workflow" : "subagent";
    this.#apply(logged, entry, span.children);
  }

  #apply(logged: Logged, entry: Entry, siblings: Span[]): void {
    if (entry.type === "step") this.#applyStep(logged, entry, siblings);
    else if (entry.type === "call.opened") this.#openCall(logged, entry.call, siblings);
    else if (entry.type === "step.failed") {
      const span = this.#span(logged, "model", modelOf(entry), { ...entry.error }, entry.took);
      const spent = entry.usage && spentOn({ ...entry, usage: entry.usage });
      siblings.push({ ...span, ...spent, status: "error", hasRequest: !!entry.sent });
    } else if (entry.type === "compacted" && entry.provider) {
      const span = this.#span(logged, "compaction", modelOf(entry), { summary: entry.summary }, entry.took);
      siblings.push({ ...span, ...spentOn(entry) });
    } else if (entry.type === "consulted") {
      const span = this.#span(logged, "model", modelOf(entry), { askedBy: "interceptor" }, entry.took);
      siblings.push({ ...span, ...spentOn(entry) });
    } else if (entry.type === "steered") siblings.push(this.#span(logged, "steering", "user", { text: entry.text }));
    else if (entry.type === "tool.started") {
      const span = this.#begin(entry.callId, logged);
      if (span?.name) span.isSkipped = undefined;
      if (span?.details.arguments) span.details.arguments = entry.arguments;
    } else if (entry.type === "tool.finished") {
      const span = this.#begin(entry.callId, logged);
      if (!span) return;
      if (span.kind !== "wait" || entry.result !== null) span.details.result = entry.result;
      if (entry.isRefused) span.isRefused = true;
      this.#end(span, logged.at, entry.status);
    } else if (entry.type === "delegated") this.#applyDelegated(logged, entry.callId, entry.entry, siblings);
    else if (entry.type === "wait.opened") this.#openWait(logged, entry, siblings);
    else if (entry.type === "wait.resolved") this.#resolveWait(logged, entry);
    else if (entry.type === "run.ended" && !entry.keepsCalls) {
      for (const span of siblings) if (this.#open.has(span)) this.#end(span, logged.at, "rejected");
    }
  }
}
