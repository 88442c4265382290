import { type ChildProcess, fork } from "node:child_process";
import { packageFile } from "../compiler/project/package-files.ts";
import { NO_USAGE } from "../core/api/usage.ts";
import type { Spending } from "./meter.ts";
import type { Trial } from "./trial.ts";
import type { Delivery, Order } from "./trial-process.ts";

const FULLEST_HEAP = 200 * 1024 * 1024;

interface Runner {
  child: ChildProcess;
  waiting: Map<number, (trial: Trial) => void>;
  judged?: Spending;
  ended: Promise<void>;
}

const lostTrial = (cause: string): Trial => ({
  status: "error",
  problems: [`The agent's process ended during this trial: ${cause}.`],
  ms: 0,
  usage: NO_USAGE,
  cost: null,
  transcript: [],
});

/**
 * Each trial imports the tools afresh, and Node never frees a module. So trials run in a second process, which is
 * replaced when it has grown, or when a tool has ended it.
 */
export class TrialPool {
  readonly #runners: Runner[] = [];
  #current: Runner | undefined;
  #orders = 0;

  run(order: Omit<Order, "id">): Promise<Trial> {
    const { child, waiting } = (this.#current ??= this.#start());
    const id = this.#orders++;
    // If this fails, the process has ended, and that settles the trial.
    child.send({ ...order, id }, () => {});
    return new Promise((resolve) => waiting.set(id, resolve));
  }

  /** Resolves to what the judge used in each process. */
  async close(): Promise<Spending[]> {
    if (this.#current?.child.connected) this.#current.child.disconnect();
    await Promise.all(this.#runners.map(({ ended }) => ended));
    return this.#runners.flatMap(({ judged }) => judged ?? []);
  }

  #start(): Runner {
    // Whatever a tool prints goes to standard error.
    const child = fork(packageFile("lib/eval-trials.mjs"), { stdio: ["ignore", 2, 2, "ipc"] });
    const retire = (): void => {
      if (this.#current === runner) this.#current = undefined;
    };
    const ended = new Promise<string>((resolve) => {
      child.on("exit", (code, signal) => resolve(signal ?? `exit status ${code}`));
      child.on("error", ({ message }) => resolve(message));
    }).then((cause) => {
      retire();
      for (const settle of runner.waiting.values()) settle(lostTrial(cause));
    });
    const runner: Runner = { child, ended, waiting: new Map() };
    child.on("message", ({ id, trial, judged, heapBytes }: Delivery) => {
      runner.judged = judged ?? runner.judged;
      if (heapBytes > FULLEST_HEAP) retire();
      runner.waiting.get(id)?.(trial);
      runner.waiting.delete(id);
      if (this.#current !== runner && !runner.waiting.size && child.connected) child.disconnect();
    });
    this.#runners.push(runner);
    return runner;
  }
}
