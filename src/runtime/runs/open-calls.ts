import { type Driver, Halted } from "../calls/driver.ts";
import type { ChildOptions } from "../calls/run-port.ts";
import { lastResults, StoredCall } from "../calls/stored-call.ts";
import { type RunRequest, startEntry } from "../log/entries.ts";
import { type CallState, isBlocked, openWaitsOf, type RunState } from "../log/run-state.ts";
import type { ActiveRun } from "./active-run.ts";
import type { Deadlines } from "./deadlines.ts";

/** The loop of a child run, as the call around it steers it. */
export interface ChildLoop {
  readonly resumeAt: number | undefined;
  run(): Promise<unknown>;
  nudge(): void;
  stop(): void;
  abandon(): void;
}

interface Surroundings {
  deadlines: Deadlines;
  loopFor(child: ActiveRun, driver: ChildOptions["driver"]): ChildLoop;
  /** Called whenever a call has come to rest, with the error if it could not be logged. */
  onSettled(error?: unknown): void;
}

/** The calls of one run that are under way. The work for each entry follows the calls that it concerns, not all. */
export class OpenCalls {
  readonly #active: ActiveRun;
  readonly #around: Surroundings;
  readonly #running = new Map<CallState, { stored: StoredCall; child?: ChildLoop }>();
  /** Those that have come to rest without a result since the last look. */
  #settled: CallState[] = [];
  /** Those whose child runs are postponed, with their times. */
  readonly #postponed = new Map<CallState, number>();
  #isStopping = false;

  constructor(active: ActiveRun, around: Surroundings) {
    this.#active = active;
    this.#around = around;
  }

  get areRunning(): boolean {
    return this.#running.size > 0;
  }

  /** When the first postponed call is to go on, or Infinity. */
  get resumeAt(): number {
    return [...this.#postponed.values()].reduce((first, each) => Math.min(first, each), Infinity);
  }

  /** Acts on each call that the log has changed. Resolves to whether that has given any a result already. */
  async advance(driver: Driver): Promise<boolean> {
    const { journal } = this.#active;
    const changed = new Set([...journal.state.takeChanged(), ...this.#settled.splice(0)]);
    const before = journal.state.open.size;
    const ready: CallState[] = [];
    for (const call of changed) {
      const running = this.#running.get(call);
      this.#postponed.delete(call);
      // A child run winds up by itself, so that its own calls get their results.
      if (running?.child) running.child.nudge();
      else if (running) {
        if (call.isCancelled) running.stored.interrupt("cancelled", "The run was cancelled during this call.");
      } else if (call.isCancelled) this.#giveUp(call, "The run was cancelled");
      else if (!isBlocked(call) && !this.#isStopping) ready.push(call);
      else this.#around.deadlines.watch(openWaitsOf(call));
    }
    const wanted = ready.flatMap(({ part }) => (part.kind ? [] : part.name));
    if (wanted.length) await this.#active.renewTools(wanted);
    for (const call of ready) if (!this.#isStopping) this.#start(call, driver);
    return journal.state.open.size < before;
  }

  /** Gives every open call a result, so that the history stays valid for the next run. Call it once none is running. */
  giveUpAll(cause: string): void {
    for (const call of this.#active.journal.state.open) this.#giveUp(call, cause);
  }

  /** Lets what is executing finish, and starts nothing more. */
  stop(): void {
    this.#isStopping = true;
    for (const { stored, child } of this.#running.values()) {
      stored.stop();
      child?.stop();
    }
  }

  abandon(): void {
    this.#isStopping = true;
    for (const { stored, child } of this.#running.values()) {
      child?.abandon();
      stored.interrupt("shutdown", "The process is shutting down.");
    }
  }

  #giveUp(call: CallState, cause: string): void {
    const { journal, parent } = this.#active;
    for (const entry of lastResults(call, cause, !!parent)) journal.record(entry);
  }

  #start(call: CallState, driver: Driver): void {
    const stored = new StoredCall(this.#active, call, (...given) => this.#runChild(call, ...given));
    this.#running.set(call, { stored });
    this.#around.deadlines.watch(call.child ? [] : openWaitsOf(call));
    const settle = (error?: unknown): void => {
      this.#running.delete(call);
      if (!call.outcome && (!this.#postponed.has(call) || call.isCancelled)) this.#settled.push(call);
      this.#around.onSettled(error);
    };
    stored.advance(driver).then(settle, settle);
  }

  async #runChild(call: CallState, request: RunRequest, options: ChildOptions = {}): Promise<RunState | undefined> {
    const { run, journal } = this.#active;
    const { id: callId } = call.part;
    if (!call.child && !call.isCancelled)
      journal.record({ type: "delegated", callId, entry: startEntry(run.id, request) });
    const running = this.#running.get(call);
    if (!call.child || call.child.state.ended || !running) return call.child?.state;
    const child = this.#active.child(callId, call.child, options);
    const loop = (running.child = this.#around.loopFor(child, options.driver));
    if (this.#isStopping) loop.stop();
    try {
      await loop.run();
    } catch (error) {
      if (!(error instanceof Halted)) loop.abandon();
      throw error;
    }
    if (loop.resumeAt !== undefined) {
      this.#postponed.set(call, loop.resumeAt);
      running.stored.stop();
    }
    return call.child.state;
  }
}
