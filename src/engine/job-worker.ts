import { setTimeout as sleep } from "node:timers/promises";
import type { Log } from "../core/api/run.ts";
import { messageOf } from "../core/errors/error.ts";
import { asNotReady } from "../core/errors/not-ready.ts";
import type { Job, JobOutcome, Jobs } from "./store/jobs.ts";

const POLL_MS = 500;
const [RENEW_MS, HOLD_MS] = [2000, 8000];
const LONGEST_BACKOFF_MS = 5 * 60_000;
/** How long a stopping process waits for a job that it has aborted. */
const ABORTING_MS = 5000;

export interface Queue<Payload = never> {
  name: string;
  /** How many of its jobs one process does at once. */
  limit: number;
  /** Set if a job stays with its process for as long as that lives, as when it may block the event loop. */
  isHeldForLife?: boolean;
  /** How long its jobs may go on once the process stops. */
  graceMs?: number;
  /** Resolves to whether this process is to take the due jobs now. */
  mayClaim?(): Promise<boolean>;
  /**
   * `signal` aborts when the process stops, or another has taken the job over. A job that throws is tried again.
   * `detach` says that the rest may take long, so that `doNow` does not wait for it.
   */
  work(job: Job<Payload>, signal: AbortSignal, detach: () => void): Promise<JobOutcome>;
}

export const retryLater = ({ attempts }: Job): JobOutcome => ({
  is: "due",
  at: Date.now() + Math.min(500 * 2 ** attempts, LONGEST_BACKOFF_MS) * (0.75 + Math.random() / 4),
});

interface QueueState {
  queue: Queue;
  busy: number;
  claiming?: Promise<void>;
  isAskedAgain?: boolean;
}

interface Doing {
  job: Job;
  queue: Queue;
  abort: AbortController;
  settled: Promise<void>;
  detached: Promise<void>;
}

async function within(ms: number, work: Promise<unknown>): Promise<void> {
  const timer = new AbortController();
  await Promise.race([work, sleep(ms, undefined, timer)]);
  timer.abort();
}

/** Does the jobs of all features. Those that it is told of start at once, and others within `POLL_MS`. */
export class JobWorker {
  readonly #store: Jobs;
  readonly #log: Log;
  readonly #queues = new Map<string, QueueState>();
  readonly #held = new Map<number, AbortController>();
  readonly #doing = new Set<Doing>();
  readonly #timers: NodeJS.Timeout[] = [];
  #stopped: Promise<void> | undefined;

  constructor(store: Jobs, log: Log) {
    this.#store = store;
    this.#log = log;
  }

  /** Takes the queue's jobs from now on. Until the first call, the worker costs nothing. */
  serve(queue: Queue): void {
    if (!this.#queues.size) {
      this.#timers.push(
        setInterval(() => this.#poll(), POLL_MS).unref(),
        setInterval(() => this.#tend().catch(this.#report), RENEW_MS).unref(),
      );
      this.#tend().catch(this.#report);
    }
    this.#queues.set(queue.name, { queue, busy: 0 });
    this.look(queue.name);
  }

  /** Says that the queue has a new job. */
  look(name: string): void {
    const state = this.#queues.get(name);
    if (!state || this.#stopped) return;
    state.isAskedAgain = true;
    state.claiming ??= this.#claimWhileAsked(state);
  }

  /** Does the first job of each lane here, due or not, unless another process has it. The queue need not be served. */
  async doNow(queue: Queue, lanes: string[]): Promise<void> {
    if (!lanes.length || this.#stopped) return;
    const state = this.#queues.get(queue.name) ?? { queue, busy: 0 };
    await this.#store.reap();
    await this.#claim(state, lanes);
    await state.claiming;
    const wanted = [...this.#doing].filter(({ job }) => lanes.includes(job.lane));
    await Promise.all(wanted.map(({ settled, detached }) => Promise.race([settled, detached])));
  }

  /** A job that does not heed its signal is taken over once this process is gone. */
  stop(): Promise<void> {
    const end = async ({ queue, abort, settled }: Doing): Promise<void> => {
      if (queue.graceMs) await within(queue.graceMs, settled);
      abort.abort(new Error("The server is stopping."));
      await within(ABORTING_MS, settled);
    };
    const stop = async (): Promise<void> => {
      await Promise.all([...this.#queues.values()].map(({ claiming }) => claiming));
      await Promise.all([...this.#doing].map(end));
      for (const timer of this.#timers) clearInterval(timer);
    };
    return (this.#stopped ??= stop());
  }

  readonly #report = (error: unknown): void => {
    if (!this.#stopped && !asNotReady(error))
      this.#log.error(`Work in the background failed and will be tried again: ${messageOf(error)}`);
  };

  async #poll(): Promise<void> {
    await this.#store.wakeParked().catch(this.#report);
    for (const name of this.#queues.keys()) this.look(name);
  }

  async #tend(): Promise<void> {
    const held = [...this.#held];
    const kept = new Set(held.length ? await this.#store.renew(Date.now() + HOLD_MS) : []);
    for (const [id, abort] of held) if (!kept.has(id)) abort.abort(new Error("Another process has taken this over."));
    await this.#store.reap();
  }

  async #claimWhileAsked(state: QueueState): Promise<void> {
    const { queue } = state;
    do {
      const mayClaim = await (queue.mayClaim?.().catch(this.#report) ?? true);
      state.isAskedAgain = false;
      const room = mayClaim && !this.#stopped ? queue.limit - state.busy : 0;
      if (room > 0) await this.#claim(state, room).catch(this.#report);
    } while (state.isAskedAgain && !this.#stopped);
    state.claiming = undefined;
  }

  async #claim(state: QueueState, which: number | string[]): Promise<void> {
    const { queue } = state;
    const until = queue.isHeldForLife ? Number.MAX_SAFE_INTEGER : Date.now() + HOLD_MS;
    for (const job of await this.#store.claim(queue.name, which, until)) {
      // After a stall, a process finds its own jobs overdue.
      if (this.#held.has(job.id)) continue;
      const abort = new AbortController();
      let detach = (): void => {};
      const detached = new Promise<void>((resolve) => (detach = resolve));
      const settled = this.#do(state, job, abort, detach).finally(() => this.#doing.delete(doing));
      const doing: Doing = { job, queue, abort, settled, detached };
      this.#doing.add(doing);
    }
  }

  async #do(state: QueueState, job: Job, abort: AbortController, detach: () => void): Promise<void> {
    const { signal } = abort;
    this.#held.set(job.id, abort);
    state.busy++;
    const outcome = await state.queue.work(job as Job<never>, signal, detach).catch((error): JobOutcome => {
      if (signal.aborted) return { is: "due", at: 0 };
      this.#report(error);
      return retryLater(job);
    });
    // Once settled it may be claimed again, even before this process hears that it is.
    this.#held.delete(job.id);
    // Renewal keeps the job from others, so it must not be given up unsettled.
    const settle = (): Promise<boolean> =>
      this.#store.settle(job, outcome).then(
        () => true,
        (error) => this.#report(error) ?? sleep(POLL_MS, !!this.#stopped),
      );
    while (!(await settle()));
    state.busy--;
    this.look(state.queue.name);
    if (outcome.is === "done") for (const next of outcome.next ?? []) this.look(next.queue);
  }
}
