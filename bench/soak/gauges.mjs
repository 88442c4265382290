// What the long-lived server holds, and how much more of each it may hold late than early.
import { existsSync, readdirSync, readFileSync, readlinkSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { BENCH_FOLDER } from "../lib/environment.mjs";
import { until } from "./job.mjs";

const MIB = 2 ** 20;

/** The allowances cover the work that happens to be under way at a sample. */
export const ALLOWANCES = {
  "Heap after collection, MiB": 2,
  "Buffers outside the heap, MiB": 5,
  "Resident memory, less the young heap, MiB": 30,
  "Open files": 5,
  Sockets: 20,
  "Child processes": 0,
  "Write-ahead log, MiB": 16,
};

export const gaugeOptions = (folder) => ({
  nodeFlags: ["--expose-gc", "--import", join(BENCH_FOLDER, "wide/report-heap.mjs")],
  env: { HEAP_FILE: join(folder, "heap") },
});

function descriptorsOf(pid) {
  return readdirSync(`/proc/${pid}/fd`).flatMap((name) => {
    try {
      return readlinkSync(`/proc/${pid}/fd/${name}`);
    } catch {
      // It was closed after the listing.
      return [];
    }
  });
}

export async function readGauges({ pid }, folder) {
  const heapFile = gaugeOptions(folder).env.HEAP_FILE;
  rmSync(heapFile, { force: true });
  process.kill(pid, "SIGUSR2");
  await until("the heap's size", () => existsSync(heapFile), 20);
  const descriptors = descriptorsOf(pid);
  const sockets = descriptors.filter((target) => target.startsWith("socket:")).length;
  const log = statSync(join(folder, ".data/agentfold.db-wal"), { throwIfNoEntry: false });
  const { heapUsed, external, rss, young } = JSON.parse(readFileSync(heapFile, "utf8"));
  return {
    "Heap after collection, MiB": heapUsed / MIB,
    "Buffers outside the heap, MiB": external / MIB,
    // V8 doubles the room for new objects from time to time under load, and gives it back at rest. It holds nothing now.
    "Resident memory, less the young heap, MiB": (rss - young) / MIB,
    "Open files": descriptors.length - sockets,
    Sockets: sockets,
    "Child processes": readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8").split(" ").length - 1,
    ...(log && { "Write-ahead log, MiB": log.size / MIB }),
  };
}
