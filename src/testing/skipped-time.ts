// The clock that a test's workflows see. The store and the process keep the real one, so leases and time limits hold.
import { setTimeout as sleep } from "node:timers/promises";
import { innermost, type Logged } from "../runtime/log/entries.ts";
import type { RunState } from "../runtime/log/run-state.ts";

export interface Deadline {
  waitId: string;
  /** By the workflows' clock. */
  at: number;
}

export class SkippedTime {
  /** From each of these real times on, the clock is this far ahead. */
  readonly #leads: { from: number; ms: number }[] = [];

  /** What the clock showed at a real time. That never changes, so a replay sees the same. */
  readonly clockAt = (time: number): number => time + (this.#leads.findLast(({ from }) => from <= time)?.ms ?? 0);

  get now(): number {
    return this.clockAt(Date.now());
  }

  /** Those of the open waits that have an end, the earliest first. */
  deadlinesOf(state: RunState, entries: readonly Logged[]): Deadline[] {
    const open = new Set(state.openWaits.map(({ id }) => id));
    const deadlines = entries.flatMap(({ entry, at }) => {
      const wait = innermost(entry);
      if (wait.type !== "wait.opened" || !open.has(wait.id) || wait.until === Number.MAX_SAFE_INTEGER) return [];
      return { waitId: wait.id, at: wait.until + this.clockAt(at) - at };
    });
    return deadlines.sort((one, other) => one.at - other.at);
  }

  async moveTo(time: number): Promise<void> {
    // What has been stored in this very millisecond still belongs to the time before.
    const from = Date.now() + 1;
    if (time <= this.clockAt(from)) return;
    this.#leads.push({ from, ms: time - from });
    while (Date.now() < from) await sleep(1);
  }
}
