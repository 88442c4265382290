// Wall time and CPU time. The second tells more on a machine that is doing other things.
import { readdirSync, readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { treeCpuMs } from "../lib/process-usage.mjs";
import { millisecondsOf } from "../wide/set-up.mjs";

const CALM = { ms: 100, cpuMs: 30 };

/** The scheduler counts in nanoseconds, where `treeCpuMs` has ticks of 10 ms: too coarse for one request. */
export const cpuOfServer =
  ({ pid }) =>
  () =>
    readdirSync(`/proc/${pid}/task`).reduce(
      (sum, thread) => sum + Number.parseInt(readFileSync(`/proc/${pid}/task/${thread}/schedstat`, "utf8"), 10) / 1e6,
      0,
    );

/** Until the server has done what earlier requests left for later. */
export async function untilCalm(server) {
  const cpuMs = cpuOfServer(server);
  for (let before = -Infinity; cpuMs() - before > CALM.cpuMs; await sleep(CALM.ms)) before = cpuMs();
}

export const cpuOfChildren = () =>
  treeCpuMs(process.pid) - (process.cpuUsage().user + process.cpuUsage().system) / 1000;

export async function time(cpuMs, work) {
  const before = cpuMs();
  return { wall: await millisecondsOf(work), cpu: cpuMs() - before };
}
