import type { ToolRun } from "../../core/api/run.ts";
import type { ScheduleConfig, SchedulesConfig } from "../../core/api/schedule.ts";
import { isAgentfoldError, messageOf } from "../../core/errors/error.ts";
import { escaped } from "../../core/text/markdown.ts";
import { localTime } from "../../core/time/timetable.ts";
import { decide } from "../../engine/approvals.ts";
import type { Engine } from "../../engine/engine.ts";
import type { Queue } from "../../engine/job-worker.ts";
import type { Job, JobOutcome } from "../../engine/store/jobs.ts";
import { type Caller, callerFrom } from "../../runtime/access/rules.ts";
import type { RunRecord } from "../../runtime/store/store.ts";
import { type Destination, deliver, notifyAfter, originOf } from "../gateways/delivery.ts";
import { type Ending, QUEUE, type StoredFiring } from "./firing-store.ts";
import { callFunction, type ScheduleFunction } from "./function-call.ts";
import { presentCaller } from "./routine-owner.ts";
import type { ScheduleStore } from "./timers.ts";

const MOST_ATTEMPTS = 5;
const RETRY_MS = 5000;
const AT_ONCE = 2000;
const STOP_GRACE_MS = 5000;
const LONGEST_REASON = 500;
const PASSING = /^(queue-full|shutting-down|not-ready|storage-.*)$/;
const NOBODY_THERE = "This run was started by a schedule, so nobody can answer. Do what you can without.";

const DONE = { is: "done" } as const;

type FillIn = (schedule: ScheduleConfig) => ScheduleConfig;

/** Tools and the model can tell from these attributes that nobody asked just now. */
function fired({ user, ...caller }: Caller, { timer, dueAt }: StoredFiring, timezone: string): Caller {
  const attributes = { ...user.attributes, scheduledBy: timer, dueAt: localTime(timezone, dueAt) };
  return { ...caller, user: { ...user, attributes } };
}

/** The jobs of open firings: starts their runs or functions, and records how those end. */
export class Firings {
  readonly #config: SchedulesConfig;
  readonly #store: ScheduleStore;
  readonly #functions: Map<string, ScheduleFunction>;
  readonly #fillIn: FillIn;

  constructor(config: SchedulesConfig, store: ScheduleStore, functions: Map<string, ScheduleFunction>, fillIn: FillIn) {
    this.#config = config;
    this.#store = store;
    this.#functions = functions;
    this.#fillIn = fillIn;
  }

  queue(engine: Engine): Queue<string> {
    const work: Queue<string>["work"] = (...given) => this.#work(engine, ...given);
    return { name: QUEUE, limit: AT_ONCE, isHeldForLife: true, graceMs: STOP_GRACE_MS, work };
  }

  /** Brings these firings up to date in this process. Waits for no function. */
  carryOn(engine: Engine, ids: string[]): Promise<void> {
    return engine.jobs.doNow(this.queue(engine), ids);
  }

  async #work(engine: Engine, job: Job<string>, signal: AbortSignal, detach: () => void): Promise<JobOutcome> {
    const { firings } = this.#store;
    const firing = await firings.get(job.payload);
    if (firing?.runId) return this.#follow(engine, firing, firing.runId);
    if (firing?.status !== "due" && firing?.status !== "running") return DONE;
    const isFunction = this.#functions.has(firing.timer);
    const earlier = job.attempts - 1;
    if (isFunction && firing.status === "running" && (firing.isManual || earlier >= MOST_ATTEMPTS)) {
      const reason = `Its process ended before it did${earlier > 1 ? `, ${earlier} times` : ""}.`;
      return this.#end(engine, firing, { status: "failed", reason });
    }
    if (isFunction) await firings.begin(firing, null).then(detach);
    const schedule = this.#config.schedules.find(({ name }) => name === firing.timer);
    let outcome: RunRecord | Ending;
    try {
      outcome = await (schedule
        ? this.#startSchedule(engine, firing, schedule, signal)
        : this.#startRoutine(engine, firing));
    } catch (error) {
      if (signal.aborted) throw error;
      const isPassing =
        isAgentfoldError(error) && error.code !== "interceptor-failed"
          ? PASSING.test(error.code)
          : earlier < MOST_ATTEMPTS;
      if (isPassing && !isFunction) return { is: "due", at: Date.now() + RETRY_MS };
      outcome = { status: "failed", reason: messageOf(error) };
    }
    if (!("id" in outcome)) return this.#end(engine, firing, outcome);
    await firings.begin(firing, outcome.id);
    return this.#follow(engine, { ...firing, runId: outcome.id }, outcome.id);
  }

  async #startSchedule(
    engine: Engine,
    firing: StoredFiring,
    schedule: ScheduleConfig,
    stopping: AbortSignal,
  ): Promise<RunRecord | Ending> {
    const { name, roles, timezone, prompt, tool, arguments: given, deliver: to } = this.#fillIn(schedule);
    const attributes = to ? { deliver: to } : {};
    const caller = fired(callerFrom("schedule", { id: name, name, roles, attributes }), firing, timezone);
    const input = tool ? { tool, arguments: given } : prompt;
    if (input) return this.#submit(engine, firing, caller, input, to);
    const call = { engine, firing, schedule, caller, stopping };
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

  async #follow(engine: Engine, firing: StoredFiring, runId: string): Promise<JobOutcome> {
    const { host, runs } = engine;
    if (firing.status === "failed") await this.#store.firings.reopen(firing);
    const mark = await host.store.jobs.markOf(runId);
    const { status } = mark;
    if (status === "completed" || status === "cancelled") return this.#end(engine, firing, { status });
    if (status === "queued" || status === "running") return { is: "parked", at: mark };
    const run = await host.store.runs.record(runId);
    if (!run) return this.#end(engine, firing, { status: "cancelled", reason: "Its session was deleted." });
    if (status === "failed") {
      // The run has the message, which is not for every routine's owner to read.
      await this.#end(engine, firing, { status, reason: (await runs.result(run)).error?.code });
      return { is: "done", againIfRetried: mark };
    }
    if (run.caller.owner.startsWith("schedule/"))
      // An admin can answer what a workflow asks, which has no way to do without.
      for (const { id, kind, question } of (await runs.result(run)).approvals)
        if (kind && !question) await decide(host, runs, run.caller, id, { decision: "reject", reason: NOBODY_THERE });
    return { is: "parked", at: mark };
  }

  async #end({ host }: Engine, firing: StoredFiring, { status, reason }: Ending): Promise<JobOutcome> {
    const shown = reason && host.secrets.mask(reason).slice(0, LONGEST_REASON).toWellFormed();
    if (status === "failed") host.log.warn("A scheduled run failed.", { schedule: firing.timer, reason: shown });
    await this.#store.firings.end(
      firing,
      { status, reason: shown },
      this.#config.routines?.pauseAfterFailures ?? Infinity,
    );
    const { routine, pausedFor } = (status === "failed" && (await this.#store.timer(firing.timer))) || {};
    if (!routine || !pausedFor) return DONE;
    const notice = `The routine "${escaped(routine.title)}" is paused. ${pausedFor} Ask me to resume it.`;
    await notifyAfter(host.store, firing.runId ?? firing.id, routine.caller, notice);
    return DONE;
  }
}
