import type { RunError } from "../../core/api/run.ts";
import { framesOf } from "../../core/system/logger.ts";
import { type Driver, failure, Halted, Postponed } from "../calls/driver.ts";
import { beforeEnding } from "../calls/hooks/before-ending.ts";
import type { ChildOptions } from "../calls/run-port.ts";
import type { RunEnded } from "../log/entries.ts";
import { isBlocked } from "../log/run-state.ts";
import { type Committed, type InboxItem, isTemporaryStoreError } from "../store/store.ts";
import type { ActiveRun } from "./active-run.ts";
import { cancelledEnding } from "./cancelled-ending.ts";
import { Deadlines } from "./deadlines.ts";
import { type ChildLoop, OpenCalls } from "./open-calls.ts";
import { personalHost } from "./personal-host.ts";
import type { Closing } from "./session-journal.ts";

/** The driver that a run's request names. Undefined if this build has none of that name. */
export type DriverFor = (active: ActiveRun) => Promise<Driver | undefined> | Driver | undefined;

/**
 * Carries one run on until it ends or waits. It knows drivers, calls and waits, and no feature. What comes next depends
 * only on the log, so a new run, a resolved wait and a recovery all take this one path.
 */
export class RunLoop implements ChildLoop {
  /** Set if the loop has left the run for later. */
  resumeAt: number | undefined;
  readonly #active: ActiveRun;
  readonly #driverFor: DriverFor;
  readonly #calls: OpenCalls;
  readonly #deadlines: Deadlines;
  readonly #seen = new Set<number>();
  #abort = new AbortController();
  #wake: (() => void) | undefined;
  /** Whether something has happened since the driver was last asked. */
  #hasNews = false;
  /** A run that has failed is not driven on, whatever arrives before its end is stored. */
  #failure: RunEnded | undefined;
  #hasSeenCancel: boolean;
  #broken: unknown;

  #driver: Driver | undefined;

  /** `own` is this run's driver if its call has brought one. */
  constructor(active: ActiveRun, driverFor: DriverFor, own?: ChildOptions["driver"]) {
    const onSettled = (error?: unknown): void => {
      if (error instanceof Halted) this.#failure ??= error.ending;
      else this.#broken ??= error;
      this.nudge();
    };
    this.#active = active;
    this.#driverFor = (own as DriverFor | undefined) ?? driverFor;
    this.#hasSeenCancel = active.journal.state.isCancelled;
    this.#deadlines = new Deadlines(active.journal, onSettled);
    const loopFor = (child: ActiveRun, driver: typeof own): ChildLoop => new RunLoop(child, driverFor, driver);
    this.#calls = new OpenCalls(active, { deadlines: this.#deadlines, loopFor, onSettled });
  }

  /** Call it before `run`, which then only ends the run. */
  fail(error: RunError): void {
    const { prepared, steps } = this.#active.journal.state;
    // No hook may have seen the message, and it may be what the run fails on.
    this.#failure = { ...failure(error), ...(!prepared && !steps && { withdraws: true }) };
  }

  receive(items: InboxItem[]): void {
    for (const item of items) {
      if (this.#seen.has(item.id)) continue;
      this.#seen.add(item.id);
      this.#active.mail.push(item);
      if (item.entry.type === "cancelled") this.#abort.abort();
      this.nudge();
    }
  }

  /** Tells the loop that the log has changed. */
  nudge(): void {
    if (this.#active.journal.state.isCancelled && !this.#hasSeenCancel) {
      this.#hasSeenCancel = true;
      this.#abort.abort();
    }
    this.#hasNews = true;
    this.#wake?.();
  }

  /** Lets what is under way finish, and starts nothing more. */
  stop(): void {
    this.#active.stop();
    this.#calls.stop();
    this.nudge();
  }

  /** Drops what is under way, as a crash would. */
  abandon(): void {
    this.#active.stop();
    this.#active.journal.isAbandoned = true;
    this.#abort.abort();
    this.#calls.abandon();
    this.nudge();
  }

  /** Resolves to the commit that gave up the lease, or to undefined if the run was stopped or postponed first. */
  run(): Promise<Committed | undefined> {
    const leave = (): void => {
      this.#deadlines.clear();
      this.#driver?.close?.();
    };
    return this.#active.host.telemetry.run(this.#active, () => this.#carryOn().finally(leave));
  }

  /** A child run of the same agent is part of the run around it: it has that one's secrets, and hooks see no end of it. */
  get #isOwnRun(): boolean {
    return !this.#active.parent || this.#active.journal.state.request.agent !== undefined;
  }

  async #carryOn(): Promise<Committed | undefined> {
    const active = this.#active;
    const { journal, mail } = active;
    if (this.#isOwnRun) active.host = await personalHost(active.host, active.run.caller);
    const driver = (this.#driver = await this.#driverFor(active));
    if (!driver) this.fail({ code: "not-found", message: "This build lacks the feature that started the run." });
    while (!journal.isAbandoned && !this.#broken) {
      for (const item of mail.splice(0)) journal.drain(item);
      this.nudge();
      this.#hasNews = false;
      if (this.#abort.signal.aborted) this.#abort = new AbortController();
      const next = await this.#advance(driver);
      if (next === "stopped") break;
      if (next === "again" || mail.length) continue;
      const closing = next.type === "run.ended" ? await this.#beforeEnding(next) : next;
      if (journal.isAbandoned) break;
      const committed = await journal.close(closing);
      if (committed.isClosed) return committed;
    }
    if (this.#broken) throw this.#broken;
    if (!journal.isAbandoned) await journal.commit();
    return undefined;
  }

  #beforeEnding(ending: RunEnded): Promise<RunEnded> | RunEnded {
    const active = this.#active;
    if (active.parent && ending.keepsCalls && ending.error) throw new Halted(ending.error);
    return this.#isOwnRun ? beforeEnding(active, ending, this.#abort.signal) : ending;
  }

  async #advance(driver: Driver | undefined): Promise<Closing | "again" | "stopped"> {
    const { journal } = this.#active;
    if (!driver || this.#failure) return this.#windUp(this.#failure as RunEnded);
    const next = await this.#ask(driver);
    if (next === "again" || journal.isAbandoned) return "again";
    if (next instanceof Postponed) return this.#postpone(next.until);
    if (next !== "idle") return this.#windUp(next);
    if (await this.#calls.advance(driver)) return "again";
    if (this.#calls.areRunning) return this.#untilNews();
    if (this.#hasNews) return "again";
    if (this.#calls.resumeAt < Infinity) return this.#postpone(this.#calls.resumeAt);
    const { open, openWaits } = journal.state;
    if (this.#active.stopping.aborted) {
      if (!(open.size && [...open].every(isBlocked))) return "stopped";
    } else if (openWaits.some(({ isBrief }) => isBrief)) return this.#untilNews();
    await this.#deadlines.expireOverdue();
    return this.#hasNews ? "again" : { type: "run.waiting" };
  }

  async #ask(driver: Driver): Promise<RunEnded | Postponed | "again" | "idle"> {
    try {
      const next = await driver.advance(this.#abort.signal);
      if (typeof next === "object" && next.status === "failed") this.#failure = next;
      return next;
    } catch (error) {
      if (error instanceof Postponed) return error;
      // The driver is asked again once the store is back.
      if (isTemporaryStoreError(error)) throw error;
      const { host, run } = this.#active;
      host.log.error("A step failed unexpectedly.", { runId: run.id, error, at: framesOf(error) });
      this.fail({ code: "internal", message: "The step failed unexpectedly. The server's log has the cause." });
      return "again";
    }
  }

  async #postpone(until: number): Promise<"again" | "stopped"> {
    await this.#deadlines.expireOverdue();
    if (this.#hasNews || this.#calls.areRunning) return this.#untilNews();
    const deadlines = this.#active.journal.state.openWaits.map((wait) => wait.until);
    this.resumeAt = deadlines.reduce((first, each) => Math.min(first, each), until);
    return "stopped";
  }

  /** Calls that are executing may finish, so that the log says what they did. */
  async #windUp(ending: RunEnded): Promise<Closing | "again"> {
    if (this.#calls.areRunning) {
      this.#calls.stop();
      return this.#untilNews();
    }
    if (ending.keepsCalls) return ending;
    const isCancelled = this.#active.journal.state.isCancelled && ending.status !== "completed";
    this.#calls.giveUpAll(
      isCancelled ? "The run was cancelled" : `The run ${ending.status === "failed" ? "failed" : "ended"}`,
    );
    return isCancelled ? cancelledEnding(this.#active.journal.state, ending) : ending;
  }

  #untilNews(): Promise<"again"> | "again" {
    if (this.#hasNews) return "again";
    return new Promise((resolve) => {
      this.#wake = () => resolve("again");
    });
  }
}
