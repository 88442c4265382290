import { once } from "node:events";
import pLimit from "p-limit";
import { AgentfoldError, messageOf } from "../errors/error.ts";
import { ThreadPool } from "../system/thread-pool.ts";
import type { Document, Limits, ReadOrder, ReadResult } from "./document.ts";
import { READER_PROGRAM } from "./reader-program.ts";

const MIB = 1024 * 1024;
const IDLE_MS = 10_000;
const WATCH_MS = 50;

/** With two, one slow file does not hold up all others. */
const inTurn = pLimit(2);
const threads = new ThreadPool(READER_PROGRAM, IDLE_MS);

const tooLarge = (excess: string): AgentfoldError =>
  new AgentfoldError("document-too-large", `Reading it takes more than ${excess}. Split it into smaller files.`);
const outOfMemory = (bytes: number): AgentfoldError => tooLarge(`${Math.round(bytes / MIB)} MiB of memory`);

/** Aborts past a limit. The heap's own limit does not count buffers, so the growth of the process is watched too. */
function watch({ milliseconds, memoryBytes }: Limits): { signal: AbortSignal; stop(): void } {
  const controller = new AbortController();
  const [deadline, before] = [performance.now() + milliseconds, process.memoryUsage.rss()];
  const timer = setInterval(() => {
    if (performance.now() > deadline) controller.abort(tooLarge(`${milliseconds / 1000} seconds`));
    if (process.memoryUsage.rss() - before > memoryBytes) controller.abort(outOfMemory(memoryBytes));
  }, WATCH_MS);
  return { signal: controller.signal, stop: () => clearInterval(timer) };
}

async function ask(order: ReadOrder, given?: AbortSignal): Promise<ReadResult> {
  given?.throwIfAborted();
  const { memoryBytes } = order.limits;
  const heap = { maxOldGenerationSizeMb: memoryBytes / MIB, maxYoungGenerationSizeMb: 8 };
  const thread = threads.take(heap);
  const watching = watch(order.limits);
  const signal = AbortSignal.any(given ? [given, watching.signal] : [watching.signal]);
  try {
    thread.postMessage(order);
    const [result] = await once(thread, "message", { signal });
    threads.putBack(thread, heap);
    return result;
  } catch (error) {
    await thread.terminate();
    signal.throwIfAborted();
    if ((error as NodeJS.ErrnoException).code === "ERR_WORKER_OUT_OF_MEMORY") throw outOfMemory(memoryBytes);
    return { code: "unreadable-document", message: `It is damaged: ${messageOf(error)}` };
  } finally {
    watching.stop();
  }
}

export async function readInThread(order: ReadOrder, signal?: AbortSignal): Promise<Document> {
  const result = await inTurn(ask, order, signal);
  if ("document" in result) return result.document;
  throw new AgentfoldError(result.code, result.message);
}
