// Asks a server for /health without pause. It has a thread of its own, so that the benchmark's work is not counted.
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { Agent, get } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { isMainThread, parentPort, Worker, workerData } from "node:worker_threads";

const GAP_MS = 2;

/** `take()` gives the longest wait since the last call, and the most CPU time that the event loop spent during one. */
export function startProbe({ pid, port }) {
  const worker = new Worker(import.meta.filename, { workerData: { pid, port } });
  const failure = once(worker, "error").then(([error]) =>
    Promise.reject(new Error("The server is gone.", { cause: error })),
  );
  async function take() {
    worker.postMessage("take");
    return (await Promise.race([once(worker, "message"), failure]))[0];
  }
  return { take, stop: () => worker.terminate() };
}

if (!isMainThread) {
  const { pid, port } = workerData;
  const request = { host: "127.0.0.1", port, path: "/health", agent: new Agent({ keepAlive: true }) };
  const loopCpuMs = () => Number.parseInt(readFileSync(`/proc/${pid}/task/${pid}/schedstat`, "utf8"), 10) / 1e6;
  let longest = { wall: 0, cpu: 0 };
  let isAsked = false;
  parentPort.on("message", () => (isAsked = true));
  for (; ; await sleep(GAP_MS)) {
    const [startedAt, cpu] = [performance.now(), loopCpuMs()];
    const [response] = await once(get(request), "response");
    await once(response.resume(), "end");
    longest = {
      wall: Math.max(longest.wall, performance.now() - startedAt),
      cpu: Math.max(longest.cpu, loopCpuMs() - cpu),
    };
    if (!isAsked) continue;
    parentPort.postMessage(longest);
    [longest, isAsked] = [{ wall: 0, cpu: 0 }, false];
  }
}
