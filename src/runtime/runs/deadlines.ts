import { timerDelay } from "../../core/time/duration.ts";
import type { WaitOpened } from "../log/entries.ts";
import type { LoopJournal } from "./session-journal.ts";

/** Expires a run's waits on time while this process holds it. Once it has let go, the store wakes the run. */
export class Deadlines {
  readonly #journal: LoopJournal;
  readonly #onFailure: (error: unknown) => void;
  readonly #timers = new Map<string, NodeJS.Timeout>();
  #isCleared = false;

  constructor(journal: LoopJournal, onFailure: (error: unknown) => void) {
    this.#journal = journal;
    this.#onFailure = onFailure;
  }

  watch(waits: WaitOpened[]): void {
    for (const wait of waits) if (!this.#timers.has(wait.id) && !this.#isCleared) this.#setTimer(wait);
  }

  async expireOverdue(): Promise<void> {
    const overdue = this.#journal.state.openWaits.filter(({ until }) => until <= Date.now());
    await Promise.all(overdue.map(({ id }) => this.#journal.expire(id)));
  }

  clear(): void {
    this.#isCleared = true;
    for (const timer of this.#timers.values()) clearTimeout(timer);
  }

  #setTimer(wait: WaitOpened): void {
    const fire = (): void => {
      if (this.#journal.state.wait(wait.id)?.resolved) this.#timers.delete(wait.id);
      else if (wait.until > Date.now()) this.#setTimer(wait);
      else this.#expire(wait).catch(this.#onFailure);
    };
    this.#timers.set(wait.id, setTimeout(fire, timerDelay(Math.max(0, wait.until - Date.now()))).unref());
  }

  async #expire({ id }: WaitOpened): Promise<void> {
    await this.#journal.expire(id);
    if (!this.#isCleared) await this.#journal.collectMail();
  }
}
