import type { ToolContext } from "../../../core/api/tool-context.ts";
import type { ErrorCode } from "../../../core/errors/codes/all.ts";
import { AgentfoldError } from "../../../core/errors/error.ts";
import type { Arguments } from "../../../core/json/argument-reader.ts";
import { toJson } from "../../../core/json/to-json.ts";
import { formatDuration, timerDelay } from "../../../core/time/duration.ts";
import type { CallSite } from "../run-port.ts";
import { type CallScope, contextOf, LONGEST_PROGRESS } from "./context.ts";
import { type Activity, supervise } from "./supervisor.ts";
import { isRepeatable, type Tool } from "./tool.ts";

/** What runs. */
type Code = Pick<Activity, "source" | "place" | "isRepeatable">;

/** The timer that threw may have been the one to end the call, or may not matter to it. */
const STRAY_GRACE_MS = 1000;
const STRAY = "A timer or listener of this call threw an exception, and the call did not end.";
/** A busy process also gets to a result a little late. */
const LATE_MS = 50;

let lastEndedAt = 0;

/** The call was given up on while it may still be running. */
export class Interrupted extends AgentfoldError {}

export const isGenerator = (value: unknown): value is AsyncGenerator<unknown, unknown> =>
  /Generator\]$/.test(Object.prototype.toString.call(value));

function progressOf(value: unknown): string {
  try {
    return JSON.stringify(toJson(value, undefined, LONGEST_PROGRESS));
  } catch {
    return "[too large or unreadable]";
  }
}

/** One call of a tool's own code, which can be interrupted without waiting for it. */
export class Invocation {
  readonly context: ToolContext;
  /** What was awaited last. After an interruption it may not have settled. */
  lastWork: Promise<unknown> | undefined;
  readonly scope: CallScope;
  #controller: AbortController | undefined;
  #interruption: Interrupted | undefined;
  #reject: ((reason: Interrupted) => void) | undefined;

  constructor(scope: CallScope) {
    this.scope = scope;
    this.context = contextOf(scope, () => {
      this.#controller ??= new AbortController();
      if (this.#interruption) this.#controller.abort(this.#interruption);
      return this.#controller.signal;
    });
  }

  interrupt(code: ErrorCode, message: string): void {
    this.#interruption ??= new Interrupted(code, message);
    this.#reject?.(this.#interruption);
    this.#controller?.abort(this.#interruption);
  }

  /** Settles with `work`, or rejects with `Interrupted` as soon as the time is up or `interrupt` is called. */
  async within<Value>(timeoutMs: number, work: () => Value | Promise<Value>, code: Code): Promise<Value> {
    if (this.#interruption) throw this.#interruption;
    const deadline = performance.now() + timeoutMs;
    const timers: NodeJS.Timeout[] = [];
    const onStray = (): void =>
      void timers.push(setTimeout(() => this.interrupt("tool-failed", STRAY), STRAY_GRACE_MS));
    const activity = { ...code, runId: this.scope.runId, onStray };
    try {
      let value = supervise(activity, work);
      // Most tools and hooks are done at once, and a timer costs more than they do.
      if (value instanceof Promise) {
        timers.push(setTimeout(() => this.#timeOut(timeoutMs), timerDelay(timeoutMs)));
        value = await this.#unlessInterrupted(value);
      }
      // No timer fires while the loop is blocked. If another call has ended since the deadline, that one blocked it.
      if (performance.now() <= deadline + LATE_MS || lastEndedAt > deadline) return value;
      const fields = { source: code.source, runId: activity.runId };
      this.scope.log.warn("A call blocked the process until after its timeout.", fields);
      throw this.#timeOut(timeoutMs);
    } finally {
      lastEndedAt = performance.now();
      for (const timer of timers) clearTimeout(timer);
      activity.onStray = () => {};
    }
  }

  #unlessInterrupted<Value>(started: Promise<Value>): Promise<Value> {
    return new Promise((resolve, reject) => {
      [this.#reject, this.lastWork] = [reject, started];
      started.then(resolve, reject);
      if (this.#interruption) reject(this.#interruption);
    });
  }

  #timeOut(timeoutMs: number): Interrupted | undefined {
    this.interrupt("tool-timeout", `The call timed out after ${formatDuration(timeoutMs)}.`);
    return this.#interruption;
  }

  /** Resolves to the function's own value. `args` are already revived. */
  run(tool: Tool, args: Arguments, defaultTimeoutMs: number, site?: CallSite): Promise<unknown> {
    const work = (): unknown => {
      const drained = (value: unknown): unknown => (isGenerator(value) ? this.#drain(value) : value);
      const value = tool.execute(args, this.context, site);
      return typeof Object(value).then === "function" ? Promise.resolve(value).then(drained) : drained(value);
    };
    const code = { source: `tool ${tool.info.name}`, place: tool.info, isRepeatable: !!site && isRepeatable(tool) };
    return this.within(tool.timeoutMs ?? defaultTimeoutMs, work, code);
  }

  async #drain(generator: AsyncGenerator<unknown, unknown>): Promise<unknown> {
    let last: unknown;
    while (!this.#interruption) {
      const { done, value } = await generator.next();
      if (done) return value === undefined ? last : value;
      last = value;
      this.context.progress(typeof value === "string" ? value : progressOf(value));
      // A generator that never awaits would otherwise starve its own timeout.
      await new Promise(setImmediate);
    }
    return generator.return(undefined);
  }
}
