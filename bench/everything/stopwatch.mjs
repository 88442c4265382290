// Wall time and CPU time. The second tells more on a machine that is doing other things.
import { readdirSync, readFileSync } from "node:fs";
import { treeCpuMs } from "../lib/process-usage.mjs";
import { millisecondsOf } from "../wide/set-up.mjs";

/** The scheduler counts in nanoseconds, where `treeCpuMs` has ticks of 10 ms: too coarse for one request. */
export const cpuOfServer =
  ({ pid }) =>
  () =>
    readdirSync(`/proc/${pid}/task`).reduce(
      (sum, thread) => sum + Number.parseInt(readFileSync(`/proc/${pid}/task/${thread}/schedstat`, "utf8"), 10) / 1e6,
      0,
    );

export const cpuOfChildren = () =>
  treeCpuMs(process.pid) - (process.cpuUsage().user + process.cpuUsage().system) / 1000;

export async function time(cpuMs, work) {
  const before = cpuMs();
  return { wall: await millisecondsOf(work), cpu: cpuMs() - before };
}
