import type { ToolContext } from "../../../core/api/tool-context.ts";
import { AgentfoldError } from "../../../core/errors/error.ts";
import { toJson } from "../../../core/json/to-json.ts";
import { formatDuration, timerDelay } from "../../../core/time/duration.ts";
import type { CallSite } from "../run-port.ts";
import type { Arguments } from "./argument-reader.ts";
import { type CallScope, contextOf } from "./context.ts";
import type { Tool } from "./tool.ts";

/** The call was given up on while it may still be running. */
export class Interrupted extends AgentfoldError {}

export const isGenerator = (value: unknown): value is AsyncGenerator<unknown, unknown> =>
  /Generator\]$/.test(Object.prototype.toString.call(value));

/** One call of a tool's own code, which can be interrupted without waiting for it. */
export class Invocation {
  readonly context: ToolContext;
  #controller: AbortController | undefined;
  #interruption: Interrupted | undefined;
  #reject: ((reason: Interrupted) => void) | undefined;

  constructor(scope: CallScope) {
    this.context = contextOf(scope, () => {
      this.#controller ??= new AbortController();
      if (this.#interruption) this.#controller.abort(this.#interruption);
      return this.#controller.signal;
    });
  }

  interrupt(code: string, message: string): void {
    this.#interruption ??= new Interrupted(code, message);
    this.#reject?.(this.#interruption);
    this.#controller?.abort(this.#interruption);
  }

  /** Settles with `work`, or rejects with `Interrupted` as soon as the time is up or `interrupt` is called. */
  async within<Value>(timeoutMs: number, work: () => Value | Promise<Value>): Promise<Value> {
    if (this.#interruption) throw this.#interruption;
    const timeOut = (): void =>
      this.interrupt("tool-timeout", `The call timed out after ${formatDuration(timeoutMs)}.`);
    const started = work();
    // Most tools and hooks are done at once, and a timer costs more than they do.
    if (typeof Object(started).then !== "function") return started;
    const timer = setTimeout(timeOut, timerDelay(timeoutMs));
    try {
      return await new Promise<Value>((resolve, reject) => {
        this.#reject = reject;
        Promise.resolve(started).then(resolve, reject);
        if (this.#interruption) reject(this.#interruption);
      });
    } finally {
      clearTimeout(timer);
    }
  }

  /** Resolves to the function's own value. `args` are already revived. */
  run(tool: Tool, args: Arguments, defaultTimeoutMs: number, site?: CallSite): Promise<unknown> {
    return this.within(tool.timeoutMs ?? defaultTimeoutMs, () => {
      const drained = (value: unknown): unknown => (isGenerator(value) ? this.#drain(value) : value);
      const value = tool.execute(args, this.context, site);
      return typeof Object(value).then === "function" ? Promise.resolve(value).then(drained) : drained(value);
    });
  }

  async #drain(generator: AsyncGenerator<unknown, unknown>): Promise<unknown> {
    let last: unknown;
    while (!this.#interruption) {
      const { done, value } = await generator.next();
      if (done) return value === undefined ? last : value;
      last = value;
      this.context.progress(typeof value === "string" ? value : JSON.stringify(toJson(value)));
      // A generator that never awaits would otherwise starve its own timeout.
      await new Promise(setImmediate);
    }
    return generator.return(undefined);
  }
}
