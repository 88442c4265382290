import type { Asker } from "../../runtime/model/health.ts";
import { type Accepted, Rate } from "./rate.ts";

const FIRST_PAUSE_MS = 500;
const LONGEST_OWN_PAUSE_MS = 30_000;
const LONGEST_ASKED_PAUSE_MS = 15 * 60_000;
/** Timers fire late, and the rate must not lose that time. */
const CATCH_UP_MS = 50;

/** The leave for one request. */
export interface Ticket {
  /** Requests that were under way together pause the others only once. */
  round: number;
  counted: Accepted;
}

interface Waiter extends Asker {
  leave(ticket?: Ticket): void;
}

/** Spaces out the requests of all runs to one model, once the provider has refused one for the rate. */
export class Pace {
  pausedUntil = 0;
  readonly #rate = new Rate();
  readonly #urgent = new Set<Waiter>();
  readonly #others = new Set<Waiter>();
  #round = 0;
  #nextAt = 0;
  /** Set from a refusal until its pause ends. */
  #refusedAt: number | undefined;
  /** Since the last pause ended. */
  #refusals = 0;
  /** The pauses since the provider last took a request. */
  #pauses = 0;
  /** Whether requests go out one by one, because none of the last round was accepted. */
  #isProbing = false;
  #timer: NodeJS.Timeout | undefined;

  /** A ticket, if a request may go out at once. */
  tryEnter(): Ticket | undefined {
    return this.#urgent.size + this.#others.size ? undefined : this.#admit();
  }

  /** Resolves to undefined if the signal aborts or a pause outlasts the asker's patience. */
  enter(asker: Asker): Promise<Ticket | undefined> {
    const queue = asker.isUrgent ? this.#urgent : this.#others;
    return new Promise((resolve) => {
      const giveUp = (): void => {
        waiter.leave();
        // Which drops the timer with the last waiter, lest it keep the process alive.
        this.#serve();
      };
      const waiter: Waiter = {
        ...asker,
        leave(ticket) {
          queue.delete(waiter);
          asker.signal.removeEventListener("abort", giveUp);
          resolve(ticket);
        },
      };
      if (asker.signal.aborted || this.#outlasts(asker)) return resolve(undefined);
      asker.signal.addEventListener("abort", giveUp);
      queue.add(waiter);
      this.#serve();
    });
  }

  answered({ round }: Ticket): void {
    if (round !== this.#round) return;
    this.#pauses = 0;
    if (!this.#isProbing) return;
    [this.#isProbing, this.#nextAt] = [false, 0];
    this.#serve();
  }

  refused({ round, counted }: Ticket, retryAfterMs?: number): void {
    const now = Date.now();
    counted.count--;
    this.#refusals++;
    if (round === this.#round) {
      this.#round++;
      this.#refusedAt = now;
      const own = Math.min(FIRST_PAUSE_MS * 2 ** this.#pauses++, LONGEST_OWN_PAUSE_MS);
      if (retryAfterMs === undefined) this.pausedUntil = Math.max(this.pausedUntil, now + own);
    }
    this.pausedUntil = Math.max(this.pausedUntil, now + Math.min(retryAfterMs ?? 0, LONGEST_ASKED_PAUSE_MS));
    for (const waiter of [...this.#urgent, ...this.#others]) if (this.#outlasts(waiter)) waiter.leave();
    this.#serve();
  }

  #outlasts({ patienceMs }: Asker): boolean {
    return this.pausedUntil > Date.now() + patienceMs;
  }

  #admit(): Ticket | undefined {
    const now = Date.now();
    if (now < this.pausedUntil) return undefined;
    if (this.#refusedAt !== undefined) this.#endPause(this.#refusedAt, now);
    if (now < this.#nextAt) return undefined;
    const gap = this.#isProbing ? 2 * FIRST_PAUSE_MS : 1 / this.#rate.at(now);
    // With no limit on the rate, a clock that is set back must hold nobody up.
    this.#nextAt = gap ? Math.max(this.#nextAt, now - CATCH_UP_MS) + gap : 0;
    return { round: this.#round, counted: this.#rate.count(now) };
  }

  #endPause(refusedAt: number, now: number): void {
    [this.#refusedAt, this.#nextAt] = [undefined, now];
    // A refusal that has held nobody else up is no reason to slow later runs.
    const isLone = this.#urgent.size + this.#others.size <= 1 && this.#rate.at(now) === Infinity;
    this.#isProbing =
      !isLone && !this.#rate.lower(refusedAt, Math.max(this.pausedUntil, refusedAt + 1), this.#refusals);
    this.#refusals = 0;
    // A round can be refused before its first answer has come, and yet show that the provider takes requests.
    if (!isLone && !this.#isProbing) this.#pauses = 0;
  }

  readonly #serve = (): void => {
    clearTimeout(this.#timer);
    for (const queue of [this.#urgent, this.#others]) {
      for (const waiter of queue) {
        const ticket = this.#admit();
        if (ticket) waiter.leave(ticket);
        else {
          const readyAt = this.#refusedAt === undefined ? Math.max(this.pausedUntil, this.#nextAt) : this.pausedUntil;
          this.#timer = setTimeout(this.#serve, Math.ceil(readyAt - Date.now()));
          return;
        }
      }
    }
  };
}
