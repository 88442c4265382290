import { createHash } from "node:crypto";
import { once } from "node:events";
import type { RunOptions } from "../../core/api/agent.ts";
import type { ToolRun } from "../../core/api/run.ts";
import type { ScheduleConfig, ScheduleContext } from "../../core/api/schedule.ts";
import { withFields } from "../../core/system/logger.ts";
import { parseDuration, timerDelay } from "../../core/time/duration.ts";
import { toAgent } from "../../engine/agent.ts";
import type { Engine } from "../../engine/engine.ts";
import type { Caller } from "../../runtime/access/rules.ts";
import { supervise } from "../../runtime/calls/tools/supervisor.ts";
import type { RunRecord } from "../../runtime/store/store.ts";
import type { StoredFiring } from "./firing-store.ts";

export type ScheduleFunction = (context: ScheduleContext) => unknown;

interface Call {
  engine: Engine;
  firing: StoredFiring;
  schedule: ScheduleConfig;
  caller: Caller;
  /** Aborts when this process has to give the work up. */
  stopping: AbortSignal;
}

/** Each run gets an idempotency key from what it says, so the order of calls may differ after a crash. */
function agentFor({ engine, firing, caller }: Call): ScheduleContext["agent"] {
  const { close: _, ...agent } = toAgent(engine, async () => {}, caller);
  const repeats = new Map<string, number>();
  function keyed<Data>(input: string | ToolRun, options: RunOptions<Data> = {}): RunOptions<Data> {
    const { user, sessionId, agent, idempotencyKey } = options;
    const said = JSON.stringify([input, user?.id, user?.tenant, sessionId, agent]);
    const hash = createHash("sha256").update(said).digest("base64url");
    repeats.set(hash, (repeats.get(hash) ?? 0) + 1);
    return { ...options, idempotencyKey: idempotencyKey ?? `${firing.id} ${hash} ${repeats.get(hash)}` };
  }
  return {
    ...agent,
    run: (input, options) => agent.run(input, keyed(input, options)),
    stream: (input, options) => agent.stream(input, keyed(input, options)),
    start: (input, options) => agent.start(input, keyed(input, options)),
  };
}

/** Resolves to the run whose result the function returns, if it returns one. Rejects once its signal aborts. */
export async function callFunction(work: ScheduleFunction, call: Call): Promise<RunRecord | undefined> {
  const { engine, firing, schedule, stopping } = call;
  const { services, log } = engine.host;
  const controller = new AbortController();
  const { signal } = controller;
  const stop = (): void => controller.abort(stopping.reason);
  stopping.addEventListener("abort", stop);
  const timeout = setTimeout(
    () => controller.abort(new Error(`It took longer than its timeout of ${schedule.timeout}.`)),
    timerDelay(parseDuration(schedule.timeout) as number),
  );
  try {
    stopping.throwIfAborted();
    const context = { agent: agentFor(call), dueAt: new Date(firing.dueAt), signal, services };
    const aborted = once(signal, "abort").then(() => signal.throwIfAborted());
    const start = (): unknown => work({ ...context, log: withFields(log, { schedule: schedule.name }) });
    const result = await Promise.race([supervise({ source: `schedule ${schedule.name}` }, start), aborted]);
    // A function may answer the signal by returning early.
    signal.throwIfAborted();
    const { runId } = Object(result);
    return typeof runId === "string" ? await engine.host.store.runs.record(runId) : undefined;
  } finally {
    clearTimeout(timeout);
    stopping.removeEventListener("abort", stop);
  }
}
