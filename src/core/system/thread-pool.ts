import { type ResourceLimits, Worker } from "node:worker_threads";

/** Threads that run one bundled program, and are kept for a while after their work. None keeps the process alive. */
export class ThreadPool {
  readonly #program: string;
  readonly #idleMs: number;
  readonly #mostIdle: number;
  readonly #idle = new Map<Worker, { heapMb?: number; timer: NodeJS.Timeout }>();

  constructor(program: string, idleMs: number, mostIdle = Infinity) {
    this.#program = program;
    this.#idleMs = idleMs;
    this.#mostIdle = mostIdle;
  }

  /**
   * An idle one with a heap of that size, or else a new one. The one that worked last comes first, because if they took
   * turns, a trickle of work would keep all that a burst has started.
   */
  take(resourceLimits: ResourceLimits): Worker {
    for (const [thread, { heapMb, timer }] of [...this.#idle].reverse()) {
      if (heapMb !== resourceLimits.maxOldGenerationSizeMb) continue;
      clearTimeout(timer);
      this.#idle.delete(thread);
      return thread;
    }
    // What a host preloads is not for this thread, and neither are its secrets.
    const thread = new Worker(this.#program, { eval: true, execArgv: [], env: {}, resourceLimits });
    thread.on("error", () => this.#idle.delete(thread)).unref();
    return thread;
  }

  putBack(thread: Worker, { maxOldGenerationSizeMb: heapMb }: ResourceLimits): void {
    const end = (): void => {
      this.#idle.delete(thread);
      thread.terminate();
    };
    if (this.#idle.size < this.#mostIdle)
      this.#idle.set(thread, { heapMb, timer: setTimeout(end, this.#idleMs).unref() });
    else end();
  }
}
