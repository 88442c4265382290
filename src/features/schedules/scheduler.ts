import { DEFAULT_CATCH_UP, type SchedulesConfig } from "../../core/api/schedule.ts";
import { asNotReady } from "../../core/errors/not-ready.ts";
import { framesOf } from "../../core/system/logger.ts";
import { parseDuration } from "../../core/time/duration.ts";
import { latestTime, localTime, nextTime } from "../../core/time/timetable.ts";
import type { BackgroundWork, Engine } from "../../engine/engine.ts";
import type { Firings } from "./firings.ts";
import type { Advance, ScheduleStore, Timer } from "./timers.ts";

const TICK_MS = 1000;
const BATCH = 100;
/** This late still counts as on time. */
const LEEWAY_MS = 60_000;
const HOUR_MS = 3_600_000;

/** Turns due times into firings. Every server has one, and only the leader's does anything. */
export class Scheduler implements BackgroundWork {
  readonly #config: SchedulesConfig;
  readonly #store: ScheduleStore;
  readonly #firings: Firings;
  #timer: NodeJS.Timeout | undefined;
  #ticking: Promise<void> | undefined;
  #isStopping = false;

  constructor(config: SchedulesConfig, store: ScheduleStore, firings: Firings) {
    this.#config = config;
    this.#store = store;
    this.#firings = firings;
  }

  start(engine: Engine): void {
    // The leader's build is the newest, so its files are those that count.
    engine.jobs.serve({ ...this.#firings.queue(engine), mayClaim: () => this.#store.isLeading() });
    this.#keepTicking(engine);
  }

  #keepTicking(engine: Engine): void {
    this.#ticking = this.#tick(engine)
      .catch((error) => {
        if (asNotReady(error)) return;
        engine.host.log.error("The scheduler failed, and will try again.", { error, at: framesOf(error) });
      })
      .then((hasMore) => {
        if (this.#isStopping) return;
        this.#timer = setTimeout(
          () => this.#keepTicking(engine),
          hasMore ? 0 : TICK_MS - (Date.now() % TICK_MS),
        ).unref();
      });
  }

  async stop(): Promise<void> {
    this.#isStopping = true;
    clearTimeout(this.#timer);
    await this.#ticking;
    // If the store is out of reach, the others find this process gone.
    await this.#store.leave().catch(() => {});
  }

  /** Resolves to whether more is due already. */
  async #tick(engine: Engine): Promise<boolean> {
    const store = this.#store;
    const standing = await store.standing();
    if (standing === "following") return false;
    const now = Date.now();
    if (standing === "new") {
      const { schedules } = this.#config;
      await store.declare(
        schedules.map((each) => ({ ...each, id: each.name, nextAt: nextTime(each, now) ?? null, pausedFor: null })),
      );
    }
    await store.firings.adoptOlder();
    const due = await store.due(now, BATCH);
    if (due.length) {
      // Overlap and failures are judged by what has ended by now.
      await this.#firings.carryOn(engine, await store.firings.openIds(due.map(({ id }) => id)));
      const advances = due.map((timer) => this.#advanceOf(timer, now));
      await this.#firings.carryOn(engine, await store.advance(advances));
      for (const { timer, missed } of advances)
        if (missed) engine.host.log.warn("A due time was missed.", { schedule: timer.id, reason: missed.reason });
    }
    return due.length === BATCH;
  }

  /** Of several times that have passed, only the last can fire. */
  #advanceOf(timer: Timer, now: number): Advance {
    const { id, cron, timezone } = timer;
    const first = timer.nextAt as number;
    if (cron === null) return { timer, nextAt: null, fire: { dueAt: first, mayOverlap: true } };
    const schedule = this.#config.schedules.find(({ name }) => name === id);
    const last = latestTime({ cron, timezone }, first, now);
    const fires = now - last <= Math.max(LEEWAY_MS, parseDuration(schedule?.catchUp ?? DEFAULT_CATCH_UP) ?? 0);
    const reason =
      last === first
        ? "No server ran it in time."
        : `No server ran it, from then ${fires ? "until" : "through"} ${localTime(timezone, last)}.`;
    return {
      timer,
      nextAt: nextTime({ cron, timezone }, Math.max(now, last + this.#spacingOf(timer) - 1)) ?? null,
      missed: fires && last === first ? undefined : { dueAt: first, reason },
      fire: fires ? { dueAt: last, mayOverlap: schedule?.overlap === "allow" } : undefined,
    };
  }

  /** A limit that was tightened also holds for older routines. A day may be an hour short. */
  #spacingOf({ routine }: Timer): number {
    const least = (routine && parseDuration(this.#config.routines?.minInterval ?? "")) || 0;
    return least > HOUR_MS ? least - HOUR_MS : least;
  }
}
