// One run's log entries, folded into what took time and what it cost.

import type { Span, Spent } from "../../core/api/observing.ts";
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
} from "../log/entries.ts";
import { sum } from "../model/weights.ts";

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

export class RunSpans {
  readonly spans: Span[] = [];
  /** For how long the whole run has waited. */
  waited = 0;
  /** The tool calls' own share of that. */
  readonly waitedIn = new Map<Span, number>();
  readonly #startedAt: number;
  /** By call id and by wait id, at any depth. */
  readonly #known = new Map<string, { span: Span; siblings: Span[] }>();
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
    const { span, siblings } = this.#known.get(callId) ?? {};
    if (!span || this.#open.has(span)) return span;
    span.id = position;
    span.start = at - this.#startedAt;
    siblings?.push(span);
    this.#open.add(span);
    return span;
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

  #openCall(logged: Logged, { id, name, arguments: args }: Call, siblings: Span[]): void {
    const span = this.#span(logged, "tool", name, { arguments: args });
    span.isSkipped = true;
    this.#known.set(id, { span, siblings });
  }

  #waitSpan(logged: Logged, wait: WaitOpened): Span {
    if (isForPerson(wait)) return this.#span(logged, "wait", wait.on.kind ?? "approval", { tool: wait.on.tool });
    return wait.on === "time"
      ? this.#span(logged, "wait", "time", {})
      : this.#span(logged, "wait", "signal", { ...wait.on });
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
    } else if (entry.type === "steered") siblings.push(this.#span(logged, "steering", "user", { text: entry.text }));
    else if (entry.type === "tool.started") {
      const span = this.#begin(entry.callId, logged);
      if (span) Object.assign(span, { isSkipped: undefined, details: { arguments: entry.arguments } });
    } else if (entry.type === "tool.finished") {
      const span = this.#begin(entry.callId, logged);
      if (!span) return;
      span.details.result = entry.result;
      this.#end(span, logged.at, entry.status);
    } else if (entry.type === "delegated") {
      const span = this.#begin(entry.callId, logged);
      if (!span) return;
      span.kind = "subagent";
      this.#apply(logged, entry.entry, span.children);
    } else if (entry.type === "wait.opened") {
      const span = this.#waitSpan(logged, entry);
      siblings.push(span);
      this.#open.add(span);
      this.#known.set(entry.id, { span, siblings });
    } else if (entry.type === "wait.resolved") {
      const { outcome, by, reason, arguments: edited } = entry;
      const span = this.#known.get(entry.id)?.span;
      if (!span || !this.#open.has(span)) return;
      const isPause = span.name === "time";
      if (!isPause)
        Object.assign(span.details, { decision: VERDICTS[outcome], by: by?.name ?? by?.id, reason, edited });
      this.#end(span, logged.at, isPause || outcome === "fulfilled" ? "ok" : "rejected");
    } else if (entry.type === "run.ended") {
      for (const span of siblings) if (this.#open.has(span)) this.#end(span, logged.at, "rejected");
    }
  }
}
