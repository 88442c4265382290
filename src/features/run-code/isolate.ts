// A program has a thread to itself, so that ending the thread stops any loop and holds up nobody else.
import type { Worker } from "node:worker_threads";
import { ThreadPool } from "../../core/system/thread-pool.ts";
import { formatDuration, timerDelay } from "../../core/time/duration.ts";
import type { Order, Reply } from "./isolate/messages.ts";

/** The build bundles `isolate/thread.ts` into this. */
declare const AGENTFOLD_ISOLATE_THREAD: string;

const IDLE_MS = 30_000;
const MOST_IDLE = 4;
const THREAD_LIMITS = { maxOldGenerationSizeMb: 512, maxYoungGenerationSizeMb: 16, stackSizeMb: 16 };

const threads = new ThreadPool(AGENTFOLD_ISOLATE_THREAD, IDLE_MS, MOST_IDLE);

/** The time that a program may spend computing. Waiting for a call takes none of it. */
export class Allowance {
  leftMs: number;
  readonly wholeMs: number;

  constructor(wholeMs: number) {
    this.leftMs = this.wholeMs = wholeMs;
  }
}

export class Isolate {
  #thread: Worker | undefined = threads.take(THREAD_LIMITS);
  #onReply: ((reply: Reply) => void) | undefined;

  constructor() {
    this.#thread?.on("message", this.#receive).on("error", this.#onError);
  }

  /** Resolves when the program can get no further. Whatever goes wrong is its ending. */
  send(orders: Order[], allowance: Allowance): Promise<Reply> {
    const timeUp = (): void =>
      this.stop(`It has computed for over ${formatDuration(allowance.wholeMs)}. It may have an endless loop.`);
    const timer = setTimeout(timeUp, timerDelay(Math.max(0, allowance.leftMs)));
    return new Promise((resolve) => {
      this.#onReply = (reply) => {
        clearTimeout(timer);
        allowance.leftMs -= reply.tookMs ?? 0;
        resolve(reply);
      };
      if (this.#thread) this.#thread.postMessage(orders);
      else this.stop();
    });
  }

  stop(error = "It was stopped."): void {
    this.#receive({ requests: [], ending: { error, logs: [] }, isSpent: true });
  }

  readonly #onError = (error: NodeJS.ErrnoException): void =>
    this.stop(
      error.code === "ERR_WORKER_OUT_OF_MEMORY"
        ? "It needs too much memory."
        : `It broke its isolate: ${error.message}`,
    );

  readonly #receive = (reply: Reply): void => {
    const [thread, onReply] = [this.#thread, this.#onReply];
    this.#onReply = undefined;
    if (reply.ending && thread) {
      this.#thread = undefined;
      thread.off("message", this.#receive).off("error", this.#onError);
      if (reply.isSpent) thread.terminate();
      else threads.putBack(thread, THREAD_LIMITS);
    }
    onReply?.(reply);
  };
}
