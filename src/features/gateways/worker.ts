import { setTimeout as sleep } from "node:timers/promises";
import type { Log } from "../../core/api/run.ts";
import { messageOf } from "../../core/errors/error.ts";
import { newId } from "../../core/system/ids.ts";
import type { GatewayStore, Job, JobOutcome } from "../../runtime/store/gateway-store.ts";

const POLL_MS = 500;
const [RENEW_MS, HOLD_MS] = [2000, 8000];
const LONGEST_BACKOFF_MS = 5 * 60_000;

export interface Queue<Payload = never> {
  /** How many of its jobs one process does at once. */
  limit: number;
  beforeClaim?(): Promise<void>;
  /** `signal` aborts when the process stops, or another has taken the job over. A job that throws is tried again. */
  work(job: Job<Payload>, signal: AbortSignal): Promise<JobOutcome>;
}

export const retryLater = ({ attempts }: Job): JobOutcome => ({
  is: "due",
  at: Date.now() + Math.min(500 * 2 ** attempts, LONGEST_BACKOFF_MS) * (0.75 + Math.random() / 4),
});

interface QueueState extends Queue {
  busy: number;
  claiming?: Promise<void>;
  isAskedAgain?: boolean;
}

/** Does stored jobs. Those added in this process start at once, and those of others within `POLL_MS`. */
export class Worker {
  readonly #self = newId("worker");
  readonly #store: GatewayStore;
  readonly #log: Log;
  readonly #queues: Map<string, QueueState>;
  readonly #held = new Map<number, AbortController>();
  readonly #doing = new Set<Promise<void>>();
  readonly #timers: NodeJS.Timeout[];
  #isStopped = false;

  constructor(store: GatewayStore, log: Log, queues: [name: string, queue: Queue][]) {
    this.#store = store;
    this.#log = log;
    this.#queues = new Map(queues.map(([name, queue]) => [name, { ...queue, busy: 0 }]));
    this.#timers = [
      setInterval(() => this.#poll(), POLL_MS).unref(),
      setInterval(() => this.#renew().catch(this.#report), RENEW_MS).unref(),
    ];
    this.#poll();
  }

  look(queue: string): void {
    const state = this.#queues.get(queue);
    if (!state || this.#isStopped) return;
    state.isAskedAgain = true;
    state.claiming ??= this.#claimWhileAsked(queue, state);
  }

  /** Jobs that outlast the grace are left for their hold to run out. */
  async stop(graceMs: number): Promise<void> {
    this.#isStopped = true;
    await Promise.all([...this.#queues.values()].map(({ claiming }) => claiming));
    for (const abort of this.#held.values()) abort.abort();
    await Promise.race([Promise.all(this.#doing), sleep(graceMs, undefined, { ref: false })]);
    for (const timer of this.#timers) clearInterval(timer);
  }

  readonly #report = (error: unknown): void => {
    if (!this.#isStopped) this.#log.error(`A gateway's work failed and will be tried again: ${messageOf(error)}`);
  };

  async #poll(): Promise<void> {
    await this.#store.wakeParked().catch(this.#report);
    for (const queue of this.#queues.keys()) this.look(queue);
  }

  async #renew(): Promise<void> {
    const held = [...this.#held];
    if (!held.length) return;
    const kept = new Set(await this.#store.renew(this.#self, Date.now() + HOLD_MS));
    for (const [id, abort] of held) if (!kept.has(id)) abort.abort();
  }

  async #claimWhileAsked(queue: string, state: QueueState): Promise<void> {
    do {
      await state.beforeClaim?.();
      state.isAskedAgain = false;
      const room = this.#isStopped ? 0 : state.limit - state.busy;
      const jobs =
        room > 0 && (await this.#store.claim(queue, this.#self, room, Date.now() + HOLD_MS).catch(this.#report));
      for (const job of jobs || []) {
        // After a stall, a process finds its own jobs overdue.
        if (this.#held.has(job.id)) continue;
        const doing = this.#do(queue, state, job).finally(() => this.#doing.delete(doing));
        this.#doing.add(doing);
      }
    } while (state.isAskedAgain && !this.#isStopped);
    state.claiming = undefined;
  }

  async #do(queue: string, state: QueueState, job: Job): Promise<void> {
    const abort = new AbortController();
    const { signal } = abort;
    this.#held.set(job.id, abort);
    state.busy++;
    const outcome = await state.work(job as Job<never>, signal).catch((error): JobOutcome => {
      if (signal.aborted) return { is: "due", at: 0 };
      this.#report(error);
      return retryLater(job);
    });
    // Once settled it may be claimed again, even before this process hears that it is.
    this.#held.delete(job.id);
    // Renewal keeps the job from others, so it must not be given up unsettled.
    const settle = (): Promise<boolean> =>
      this.#store.settle(job, this.#self, outcome).then(
        () => true,
        (error) => this.#report(error) ?? sleep(POLL_MS, this.#isStopped),
      );
    while (!(await settle()));
    state.busy--;
    this.look(queue);
    if (outcome.is === "done") for (const next of outcome.next ?? []) this.look(next.queue);
  }
}
