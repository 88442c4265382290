// The kernel limits memory only for each process, and processes not at all for root. So the sums are watched from outside.
import fs from "node:fs/promises";
import { type Job, LimitError, mebibytes } from "./runner.ts";
import { inBatches, tooManyFiles } from "./survey.ts";

const numberIn = (status: string, field: string): number =>
  Number(new RegExp(`^${field}:\\s+(\\d+)`, "m").exec(status)?.[1] ?? 0);

/** Throws if a limit is passed. `proc` is the sandbox's own /proc, and `disks` are the file systems that it can write. */
export async function checkUsage(proc: string, disks: string[], { limits, mostFiles }: Job): Promise<void> {
  const tooMany = (): LimitError =>
    new LimitError(`it had more than ${limits.processes} processes and threads (sandbox.processes)`);
  const pids = (await fs.readdir(proc)).filter((name) => /^\d+$/.test(name));
  if (pids.length > limits.processes) throw tooMany();
  let [threads, bytes] = [0, 0];
  await inBatches(pids, async (pid) => {
    // It may have ended.
    const status = await fs.readFile(`${proc}/${pid}/status`, "utf8").catch(() => "");
    threads += numberIn(status, "Threads");
    bytes += 1024 * (numberIn(status, "RssAnon") + numberIn(status, "RssShmem") + numberIn(status, "VmSwap"));
  });
  if (threads > limits.processes) throw tooMany();
  if (bytes > limits.memoryBytes)
    throw new LimitError(`it used more than ${mebibytes(limits.memoryBytes)} of memory (sandbox.memoryBytes)`);
  for (const disk of disks) {
    const { files, ffree } = await fs.statfs(disk);
    // One is the top folder.
    if (files - ffree - 1 > mostFiles) throw tooManyFiles(mostFiles);
  }
}
