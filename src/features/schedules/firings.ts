import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import type { ToolRun } from "../../core/api/run.ts";
import type { ScheduleConfig, SchedulesConfig } from "../../core/api/schedule.ts";
import { isAgentfoldError, messageOf } from "../../core/errors/error.ts";
import { framesOf } from "../../core/system/logger.ts";
import { localTime } from "../../core/time/timetable.ts";
import { type Caller, callerFrom } from "../../runtime/access/rules.ts";
import { escaped } from "../../runtime/log/transcript.ts";
import { decide } from "../../runtime/runs/approvals.ts";
import { type Destination, deliver, notifyAfter, originOf } from "../../runtime/runs/delivery.ts";
import type { Engine } from "../../runtime/runs/engine.ts";
import type { Ending, ScheduleStore, StoredFiring } from "../../runtime/store/schedule-store.ts";
import type { RunRecord } from "../../runtime/store/store.ts";
import { callFunction, type ScheduleFunction } from "./function-call.ts";
import { presentCaller } from "./routine-owner.ts";

const MOST_ATTEMPTS = 5;
const RETRY_MS = 5000;
const STOP_GRACE_MS = 5000;
const LONGEST_REASON = 500;
const PASSING = /^(queue-full|shutting-down|not-ready|storage-.*)$/;
const NOBODY_THERE = "This run was started by a schedule, so nobody can answer. Do what you can without.";

type FillIn = (schedule: ScheduleConfig) => ScheduleConfig;

/** Tools and the model can tell from these attributes that nobody asked just now. */
function fired({ user, ...caller }: Caller, { timer, dueAt }: StoredFiring, timezone: string): Caller {
  const attributes = { ...user.attributes, scheduledBy: timer, dueAt: localTime(timezone, dueAt) };
  return { ...caller, user: { ...user, attributes } };
}

/** The longer a firing has been open, as when its run waits for days, the less often it is looked at. */
const nextLook = ({ dueAt }: StoredFiring): number =>
  Date.now() + Math.min(60_000, Math.max(500, (Date.now() - dueAt) / 10));

/** Carries open firings on: starts their runs or functions, and records how those end. */
export class Firings {
  readonly #config: SchedulesConfig;
  readonly #store: ScheduleStore;
  readonly #functions: Map<string, ScheduleFunction>;
  readonly #fillIn: FillIn;
  /** Those that this process holds, by id. */
  readonly #held = new Map<string, Promise<void>>();
  readonly #stopping = new AbortController();
  #stopped: Promise<void> | undefined;

  constructor(config: SchedulesConfig, store: ScheduleStore, functions: Map<string, ScheduleFunction>, fillIn: FillIn) {
    this.#config = config;
    this.#store = store;
    this.#functions = functions;
    this.#fillIn = fillIn;
    setMaxListeners(0, this.#stopping.signal);
  }

  /** Waits for no function. */
  async look(engine: Engine, firings: StoredFiring[]): Promise<void> {
    const lookAt = (firing: StoredFiring): Promise<void> =>
      this.#lookAt(engine, firing).catch((error) => {
        engine.host.log.error("A schedule could not be carried on.", { error, at: framesOf(error) });
        return this.#store.postpone(firing, Date.now() + RETRY_MS);
      });
    await Promise.all(firings.map(lookAt));
  }

  /** A function that outlasts the grace stays held, and so is run again once this process is gone. */
  stop(): Promise<void> {
    const stop = async (): Promise<void> => {
      const grace = new AbortController();
      await Promise.race([Promise.all(this.#held.values()), sleep(STOP_GRACE_MS, undefined, grace)]);
      grace.abort();
      this.#stopping.abort(new Error("The server is stopping."));
    };
    return (this.#stopped ??= stop());
  }

  async #lookAt(engine: Engine, firing: StoredFiring): Promise<void> {
    const store = this.#store;
    const { id, holder, runId, attempts } = firing;
    if (runId) return this.#follow(engine, firing, runId);
    const isHeld = this.#held.has(id) || (holder && holder !== store.self && (await store.isAlive(holder)));
    if (isHeld || this.#stopped) return store.postpone(firing, Date.now() + 500);
    const isFunction = this.#functions.has(firing.timer);
    if (isFunction && holder && (firing.isManual || attempts >= MOST_ATTEMPTS)) {
      const reason = `Its process ended before it did${attempts > 1 ? `, ${attempts} times` : ""}.`;
      return this.#end(engine, firing, { status: "failed", reason });
    }
    if (!(await store.take(firing))) return;
    const work = this.#carryOut(engine, { ...firing, holder: store.self })
      .catch((error) => engine.host.log.error("A schedule's outcome could not be stored.", { error }))
      .finally(() => this.#held.delete(id));
    this.#held.set(id, work);
    if (!isFunction) await work;
  }

  async #carryOut(engine: Engine, firing: StoredFiring): Promise<void> {
    const schedule = this.#config.schedules.find(({ name }) => name === firing.timer);
    let outcome: RunRecord | Ending;
    try {
      outcome = await (schedule ? this.#startSchedule(engine, firing, schedule) : this.#startRoutine(engine, firing));
    } catch (error) {
      if (this.#stopping.signal.aborted) return;
      const isPassing = isAgentfoldError(error) ? PASSING.test(error.code) : firing.attempts < MOST_ATTEMPTS;
      if (isPassing && !this.#functions.has(firing.timer))
        return this.#store.release(firing, null, Date.now() + RETRY_MS);
      outcome = { status: "failed", reason: messageOf(error) };
    }
    if ("id" in outcome) await this.#store.release(firing, outcome.id, nextLook(firing));
    else await this.#end(engine, firing, outcome);
  }

  async #startSchedule(engine: Engine, firing: StoredFiring, schedule: ScheduleConfig): Promise<RunRecord | Ending> {
    const { name, roles, timezone, prompt, tool, arguments: given, deliver: to } = this.#fillIn(schedule);
    const caller = fired(callerFrom("schedule", { id: name, name, roles, attributes: {} }), firing, timezone);
    const input = tool ? { tool, arguments: given } : prompt;
    if (input) return this.#submit(engine, firing, caller, input, to);
    const call = { engine, store: this.#store, firing, schedule, caller, stopping: this.#stopping.signal };
    const run = await callFunction(this.#functions.get(name) as ScheduleFunction, call);
    if (run && to) await deliver(engine.host.store, run, to);
    return run ?? { status: "completed" };
  }

  async #startRoutine(engine: Engine, firing: StoredFiring): Promise<RunRecord | Ending> {
    const timer = await this.#store.timer(firing.timer);
    const { routines } = this.#config;
    if (!timer?.routine) return { status: "cancelled", reason: "It was removed from the project." };
    if (!routines) return { status: "skipped", reason: "Routines are turned off." };
    if (timer.pausedFor) return { status: "skipped", reason: timer.pausedFor };
    const { routine, timezone } = timer;
    const caller = await presentCaller(routine, routines, engine.host, this.#store);
    if (typeof caller !== "string")
      return this.#submit(engine, firing, fired(caller, firing, timezone), routine.prompt, originOf(routine.caller));
    await this.#store.updateRoutine({ ...timer, routine, nextAt: null, pausedFor: caller });
    return { status: "skipped", reason: caller };
  }

  /** Repeating it after a crash gives the same run and the same delivery. */
  async #submit(
    engine: Engine,
    firing: StoredFiring,
    caller: Caller,
    input: string | ToolRun,
    to?: Destination,
  ): Promise<RunRecord> {
    const { id } = firing;
    // A routine's prompt was written by the model, which may not call commands.
    const commands = caller.owner.startsWith("schedule/");
    const run = await engine.runs.submit(caller, {
      input,
      commands,
      isTrusted: true,
      sessionId: id,
      idempotencyKey: id,
      isBackground: true,
    });
    if (to) await deliver(engine.host.store, run, to);
    return run;
  }

  async #follow(engine: Engine, firing: StoredFiring, runId: string): Promise<void> {
    const { host, runs } = engine;
    const { runStatus } = firing;
    const isUnattended = runStatus === "waiting" && firing.owner?.startsWith("schedule/");
    if (runStatus === "completed" || runStatus === "cancelled") return this.#end(engine, firing, { status: runStatus });
    if (runStatus === null || runStatus === "failed" || isUnattended) {
      const run = await host.store.runs.record(runId);
      if (!run) return this.#end(engine, firing, { status: "cancelled", reason: "Its session was deleted." });
      const { error, approvals } = await runs.result(run);
      // The run has the message, which is not for every routine's owner to read.
      if (runStatus === "failed") return this.#end(engine, firing, { status: "failed", reason: error?.code });
      for (const { id, kind } of approvals)
        if (kind) await decide(host, runs, run.caller, id, { decision: "reject", reason: NOBODY_THERE });
    }
    await this.#store.postpone(firing, nextLook(firing));
  }

  async #end({ host }: Engine, firing: StoredFiring, { status, reason }: Ending): Promise<void> {
    const shown = reason && host.secrets.mask(reason).slice(0, LONGEST_REASON).toWellFormed();
    if (status === "failed") host.log.warn("A scheduled run failed.", { schedule: firing.timer, reason: shown });
    await this.#store.end(firing, { status, reason: shown }, this.#config.routines?.pauseAfterFailures ?? Infinity);
    const { routine, pausedFor } = (status === "failed" && (await this.#store.timer(firing.timer))) || {};
    if (!routine || !pausedFor) return;
    const notice = `The routine "${escaped(routine.title)}" is paused. ${pausedFor} Ask me to resume it.`;
    await notifyAfter(host.store, firing.runId ?? firing.id, routine.caller, notice);
  }
}
