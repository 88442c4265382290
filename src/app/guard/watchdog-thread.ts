import type { StorePlace } from "../../store/open-store.ts";

/** The places of the numbers that the two threads share. From `open` on, each source has its count of open calls. */
export const SLOTS = { beat: 0, isInCall: 1, isRepeatable: 2, source: 3, runIdLength: 4, open: 5 };

export interface WatchdogData {
  slots: typeof SLOTS;
  numbers: Int32Array;
  runId: Uint8Array;
  tickMs: number;
  warnAfterMs: number;
  endAfterMs: number;
  isServer: boolean;
  isSilent: boolean;
  /** The module that has `markAsBlocking`, and the store to pass to it. */
  runtime: string;
  place: StorePlace;
}

/** The whole program of the watchdog's thread. It is sent there as text, so it can use nothing around it. */
export function watch(load: (url: string) => Promise<Record<string, (...given: unknown[]) => unknown>>): void {
  const { workerData, parentPort } = process.getBuiltinModule("node:worker_threads");
  const { slots, numbers, runId, tickMs, warnAfterMs, endAfterMs, isServer, isSilent, runtime, place }: WatchdogData =
    workerData;
  const LAST_WRITE_MS = 5000;
  const sources: string[] = [];
  const read = (slot: number): number => Atomics.load(numbers, slot);
  let beat = 0;
  // In ticks and not by the clock, so that a process that was suspended does not count as blocked.
  let blockedMs = 0;
  let culprit: { source?: string; runId?: string } | undefined;
  let isRepeatable = false;
  let hasWarned = false;

  function log(level: string, message: string, fields: object): void {
    const line = JSON.stringify({ time: new Date().toISOString(), level, message, ms: blockedMs, ...fields });
    try {
      // The thread's own standard error goes through the one that is blocked.
      if (!isSilent) process.getBuiltinModule("node:fs").writeSync(2, `${line}\n`);
    } catch {}
  }

  function kill(): void {
    process.kill(process.pid, "SIGKILL");
    // The first process of a container cannot be signalled from within. The inspector interrupts its script.
    const session = new (process.getBuiltinModule("node:inspector").Session)();
    session.connectToMainThread();
    session.post("Runtime.evaluate", { expression: 'globalThis[Symbol.for("agentfold.exit")](137)' });
    session.disconnect();
  }

  async function end(blamed: object): Promise<void> {
    clearInterval(timer);
    log("error", "The process was blocked for longer than limits.blockTimeout, and is ended.", blamed);
    setTimeout(kill, LAST_WRITE_MS);
    try {
      if (isRepeatable) await (await load(runtime)).markAsBlocking?.(place, culprit?.runId);
    } catch {
      log("error", "The run that blocked could not be marked, so it will be tried again.", blamed);
    }
    kill();
  }

  function tick(): void {
    if (read(slots.beat) !== beat) {
      beat = read(slots.beat);
      [blockedMs, culprit, isRepeatable, hasWarned] = [0, undefined, false, false];
      return;
    }
    blockedMs += tickMs;
    if (read(slots.isInCall)) {
      const id = Buffer.from(runId.slice(0, read(slots.runIdLength))).toString();
      culprit = { source: sources[read(slots.source)], runId: id || undefined };
      isRepeatable = !!id && !!read(slots.isRepeatable);
    }
    const suspects = sources.filter((_, index) => read(slots.open + index) > 0);
    const blamed = culprit ?? { suspects };
    const isUnderWay = !!culprit || suspects.length > 0;
    if (blockedMs >= endAfterMs && (isUnderWay || isServer)) return void end(blamed);
    if (blockedMs < warnAfterMs || hasWarned || !isUnderWay) return;
    hasWarned = true;
    log("warn", "The project's code blocks the process, and every other run waits.", blamed);
  }

  const timer = setInterval(tick, tickMs);
  parentPort?.on("message", (source: string) => sources.push(source));
}
