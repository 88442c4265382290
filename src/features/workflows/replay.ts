// Runs code from the top against a log. It changes nothing itself: what is new is left for its driver to record.

import { hash } from "node:crypto";
import type { CallMarks } from "../../core/api/run.ts";
import { StepError, type StepStatus } from "../../core/api/workflow.ts";
import { messageOf } from "../../core/errors/error.ts";
import { sortedJson } from "../../core/json/sorted-json.ts";
import { pacer } from "../../core/system/pacer.ts";
import type { Tool } from "../../runtime/calls/tools/tool.ts";
import { type Call, type Entry, type FailurePoint, resultText, type ToolOutcome } from "../../runtime/log/entries.ts";
import type { CallState, RunState } from "../../runtime/log/run-state.ts";
import { lastWaitOutcome } from "../../runtime/log/run-state.ts";
import { restore } from "./values.ts";

/** What code asks for. It becomes a call. */
export interface Operation extends CallMarks, Pick<Call, "name" | "arguments" | "types"> {
  /** The JSON that tells it from others of its kind and name. */
  identity?: unknown;
  /** What carries it out. Undefined if the run's user has no such tool. */
  tool(call: Call): Tool | undefined;
  /** Makes of the stored result what the code is given. It throws if that no longer fits the code. */
  read?(stored: unknown): unknown;
}

/** Code that does the same whenever it is given the same results in the same order. */
export interface Script {
  /** Settles when the code has ended. */
  start(): Promise<unknown>;
  /**
   * Resolves once the code has done all that it can with the results that it has. If another result follows at once, code
   * that is costly to reach may be given them together, in their order.
   */
  idle(isMoreReady: boolean): Promise<void>;
}

export type Verdict =
  | { is: "open" }
  | { is: "returned"; value: unknown }
  | { is: "thrown"; error: unknown; failedAt: FailurePoint }
  /** `cause` can follow "because". */
  | { is: "mismatch"; cause: string };

interface Asked {
  operation: Operation;
  resolve(value: unknown): void;
  reject(error: unknown): void;
}

/** From within a promise's reaction, a tick comes only once all promises that can go on have done so. */
export async function afterPromises(): Promise<void> {
  await undefined;
  await new Promise((resolve) => process.nextTick(resolve));
}

const OPEN: Verdict = { is: "open" };

export const digestOf = (identity: unknown): string =>
  identity === undefined ? "" : hash("sha256", sortedJson(identity)).slice(0, 20);

const labelOf = ({ kind, name }: Pick<Call, "kind" | "name">): string =>
  kind === name ? kind : `${kind ?? "call"} "${name}"`;

function statusOf(call: CallState): StepStatus {
  const { outcome, isCancelled, isTidyingUp } = call;
  const { status } = outcome as ToolOutcome;
  if (isCancelled || isTidyingUp) return "cancelled";
  if (status !== "rejected") return status === "unknown" ? status : "error";
  return lastWaitOutcome(call) === "expired" ? "expired" : "rejected";
}

export class Replay {
  /** When the last result that the code was given was stored. */
  now: number;
  readonly #state: RunState;
  readonly #scope: string;
  readonly #mostCalls: number;
  /** The stored calls that the code has not asked for yet, by label and key. */
  readonly #unreached = new Map<string, Call>();
  readonly #occurrences = new Map<string, number>();
  /** By call id, until the code has the result. */
  readonly #asked = new Map<string, Asked>();
  readonly #marks = new Map<string, string | undefined>();
  /** For each error that the code was given: its call, and how many operations it had asked for by then. */
  readonly #failures = new WeakMap<object, { callId: string; requests: number }>();
  #fresh: Entry[] = [];
  #requests = 0;
  #seen = 0;
  #isStarted = false;
  #isRunning = false;
  #knowsOfCancel = false;
  #verdict = OPEN;

  /** `scope` is the id of the call that runs the code. */
  constructor(state: RunState, scope = "", mostCalls = Infinity) {
    this.#scope = scope;
    this.#state = state;
    this.#mostCalls = mostCalls;
    this.now = state.startedAt;
    for (const { part } of state.calls.values()) this.#unreached.set(`${labelOf(part)} ${part.key}`, part);
  }

  /** Whether the code has yet to come as far as it had before. */
  get isReplaying(): boolean {
    return this.#unreached.size > 0;
  }

  /** Settles when `catchUp` comes to the call's result. */
  request(operation: Operation): Promise<unknown> {
    this.#checkRunning();
    if (++this.#requests > this.#mostCalls && !this.isReplaying) throw this.end(tooMany(this.#mostCalls));
    const [label, digest] = [labelOf(operation), digestOf(operation.identity)];
    const occurrence = (this.#occurrences.get(label + digest) ?? 0) + 1;
    this.#occurrences.set(label + digest, occurrence);
    const key = `${digest}#${occurrence}`;
    const { id } = this.#unreached.get(`${label} ${key}`) ?? this.#open(operation, key);
    this.#unreached.delete(`${label} ${key}`);
    const result = new Promise((resolve, reject) => this.#asked.set(id, { operation, resolve, reject }));
    // Code may await it later, or never, as with the loser of a race.
    result.catch(() => {});
    return result;
  }

  /** What was decided under this name, or else what `decide` says now. That is kept, unless it is undefined. */
  mark(name: string, decide: () => string | undefined): string | undefined {
    if (this.#marks.has(name)) return this.#marks.get(name);
    this.#checkRunning();
    const stored = this.#state.marks?.get(name);
    const value = stored ?? decide();
    if (stored === undefined && value !== undefined) this.#fresh.push({ type: "marked", name, value });
    this.#marks.set(name, value);
    return value;
  }

  /** Fails the code with this error, whether or not it catches it. */
  end(error: Error): Error {
    this.#conclude(this.#thrown(error));
    return error;
  }

  toolFor(call: Call): Tool | undefined {
    return this.#asked.get(call.id)?.operation.tool(call);
  }

  /** The entries for what the code has newly asked for. Record them only after a `catchUp` that has not failed. */
  takeFresh(): Entry[] {
    return this.#fresh.splice(0);
  }

  /** Gives the code the results that it has not had, one at a time and in the order of the log, so that races replay. */
  async catchUp(script: Script): Promise<Verdict> {
    if (!this.#isStarted) {
      this.#isStarted = true;
      await this.#run(script, () =>
        script.start().then(
          (value) => this.#conclude({ is: "returned", value }),
          (error: unknown) => this.#conclude(this.#thrown(error)),
        ),
      );
    }
    const { finished } = this.#state;
    const pace = finished.length - this.#seen > 1 ? pacer() : undefined;
    while (this.#verdict === OPEN && this.#seen < finished.length) {
      const call = finished[this.#seen] as CallState;
      const asked = this.#asked.get(call.part.id);
      if (!asked) break;
      await this.#handOut(script, call, asked);
      await pace?.();
    }
    const [missed] = this.#unreached.values();
    return missed && this.#verdict.is !== "mismatch" ? { is: "mismatch", cause: this.#whyNot(missed) } : this.#verdict;
  }

  #open({ kind, hidden, name, arguments: args, types }: Operation, key: string): Call {
    // Users pass it on as an idempotency key, so it has to be the same even if a power cut loses this entry.
    const id = `call_${hash("sha256", `${this.#scope} ${kind} ${name} ${key}`).slice(0, 31)}`;
    const call = { id, kind, hidden, name, key, arguments: args, types };
    // The code asks this in answer to a result from before the cancellation, and has to hear of that somehow.
    const isCancelled = (this.#state.isCancelled && !this.#knowsOfCancel) || undefined;
    this.#fresh.push({ type: "call.opened", call, isCancelled });
    return call;
  }

  async #handOut(script: Script, call: CallState, { operation, resolve, reject }: Asked): Promise<void> {
    const { id: callId, name } = call.part;
    const { status, result, types } = call.outcome as ToolOutcome;
    let give: () => void;
    if (status === "ok") {
      let value = restore(result, types);
      try {
        if (operation.read) value = await operation.read(value);
      } catch (error) {
        const cause = `the stored result of ${labelOf(call.part)} no longer fits its type: ${messageOf(error)}`;
        return this.#conclude({ is: "mismatch", cause });
      }
      give = () => resolve(value);
    } else {
      const error = new StepError(statusOf(call), name, resultText(result));
      this.#knowsOfCancel ||= error.status === "cancelled";
      this.#failures.set(error, { callId, requests: this.#requests });
      give = () => reject(error);
    }
    this.#asked.delete(callId);
    this.#seen++;
    this.now = Math.max(this.now, call.finishedAt ?? 0);
    await this.#run(script, give);
  }

  async #run(script: Script, begin: () => unknown): Promise<void> {
    this.#isRunning = true;
    begin();
    await script.idle(this.#asked.has(this.#state.finished[this.#seen]?.part.id ?? ""));
    this.#isRunning = false;
  }

  #checkRunning(): void {
    if (this.#isRunning) return;
    throw new Error(
      "A workflow's context was used inside a step, or after waiting for something else than its operations. Use it only in the workflow's own code.",
    );
  }

  #conclude(verdict: Verdict): void {
    if (this.#verdict === OPEN) this.#verdict = verdict;
  }

  #thrown(error: unknown): Verdict {
    const failure = this.#failures.get(Object(error)) ?? this.#failures.get(Object(Object(error).cause));
    const isActedOn = (failure && this.#requests > failure.requests) || undefined;
    return { is: "thrown", error, failedAt: { callId: failure?.callId, isActedOn, seen: this.#seen } };
  }

  #whyNot(missed: Call): string {
    const verdict = this.#verdict;
    const instead = this.#fresh.find((entry) => entry.type === "call.opened")?.call;
    const before = `the run has made ${labelOf(missed)}, and the code now`;
    if (verdict.is === "thrown") return `${before} throws before that (${messageOf(verdict.error)})`;
    if (verdict.is === "returned") return `${before} returns without it`;
    if (!instead) return `${before} does not come to it`;
    return labelOf(instead) === labelOf(missed)
      ? `${before} makes it with other arguments`
      : `${before} makes ${labelOf(instead)} in its place. Guard the change with flow.since()`;
  }
}

export const tooMany = (most: number): Error =>
  new Error(
    `A run may make ${most} steps and calls (limits.workflowSteps). Do more in each step, or start several runs.`,
  );
