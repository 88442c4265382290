import path from "node:path";
import { pathToFileURL } from "node:url";
import type { Worker } from "node:worker_threads";
import { SQLITE_ADDON } from "../../core/config/definition.ts";
import { limitsOf } from "../../core/config/resolve-settings.ts";
import type { Activity, Supervised } from "../../runtime/calls/tools/supervisor.ts";
import { SLOTS, type WatchdogData, watch } from "./watchdog-thread.ts";

const TICK_MS = 500;
const WARN_AFTER_MS = 3000;
/** Any further ones share the last name. */
const MOST_SOURCES = 4096;
const LONGEST_RUN_ID = 64;

/** A breakpoint blocks too. */
const isDebugged = (): boolean => process.features.inspector && !!process.getBuiltinModule("node:inspector").url();

/** A thread that notices when this one is blocked. It is told through shared memory, which costs a call next to nothing. */
export class Watchdog {
  readonly #numbers = new Int32Array(new SharedArrayBuffer(4 * (SLOTS.open + MOST_SOURCES + 1)));
  readonly #runId = Buffer.from(new SharedArrayBuffer(LONGEST_RUN_ID));
  readonly #sources = new Map<string, number>();
  readonly #thread: Worker | undefined;
  #described: Activity | undefined;

  constructor({ log, definition, env, dataFolder }: Supervised, isServer: boolean, onBeat: () => void) {
    const beat = (): void => {
      Atomics.add(this.#numbers, SLOTS.beat, 1);
      onBeat();
      if (isDebugged()) void this.#thread?.terminate();
    };
    setInterval(beat, TICK_MS).unref();
    if (isDebugged()) return;
    const { settings, folder } = definition;
    const { blockTimeout } = limitsOf(settings, env);
    const workerData: WatchdogData = {
      slots: SLOTS,
      numbers: this.#numbers,
      runId: this.#runId,
      tickMs: TICK_MS,
      warnAfterMs: WARN_AFTER_MS,
      // One tick may pass between two beats.
      endAfterMs: blockTimeout + TICK_MS,
      isServer,
      isSilent: env.AGENTFOLD_LOG?.toLowerCase() === "silent",
      runtime: pathToFileURL(path.join(folder, "runtime/agent.mjs")).href,
      place: { dataFolder, env: { ...env }, addonFile: path.join(folder, SQLITE_ADDON) },
    };
    const fail = (error: unknown): void => log.error("The watchdog has stopped.", { error });
    try {
      this.#thread = new (process.getBuiltinModule("node:worker_threads").Worker)(`(${watch})((url) => import(url))`, {
        eval: true,
        workerData,
        // Or it would load whatever the process was told to preload.
        execArgv: [],
        env: { ...process.env, NODE_OPTIONS: "" },
        resourceLimits: { maxYoungGenerationSizeMb: 1 },
      });
      this.#thread.on("error", fail).unref();
    } catch (error) {
      fail(error);
    }
  }

  count({ source }: Activity, change: 1 | -1): void {
    Atomics.add(this.#numbers, SLOTS.open + this.#indexOf(source), change);
  }

  /** Says whose code runs from now on. */
  show(activity: Activity | undefined): void {
    const numbers = this.#numbers;
    if (activity && activity !== this.#described) {
      this.#described = activity;
      numbers[SLOTS.source] = this.#indexOf(activity.source);
      numbers[SLOTS.isRepeatable] = Number(activity.isRepeatable ?? false);
      numbers[SLOTS.runIdLength] = this.#runId.write(activity.runId ?? "");
    }
    Atomics.store(numbers, SLOTS.isInCall, activity ? 1 : 0);
  }

  #indexOf(source: string): number {
    const { size } = this.#sources;
    const known = this.#sources.get(source);
    if (known !== undefined || size > MOST_SOURCES) return known ?? MOST_SOURCES;
    this.#sources.set(source, size);
    this.#thread?.postMessage(size < MOST_SOURCES ? source : "another tool");
    return size;
  }
}
