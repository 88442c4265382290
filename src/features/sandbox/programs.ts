import type { ChildProcess } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { SandboxJob } from "../../core/api/sandbox.ts";

export function findProgram(name: string): string | undefined {
  const file = process.platform === "win32" ? `${name}.exe` : name;
  const folders = (process.env.PATH ?? "").split(path.delimiter).filter((folder) => path.isAbsolute(folder));
  return folders.map((folder) => path.join(folder, file)).find((place) => fs.existsSync(place));
}

/** Passes on the program's output. Resolves to its exit code, which for a signal is the one that a shell gives. */
export async function follow(child: ChildProcess, { write }: Pick<SandboxJob, "write">): Promise<number> {
  child.stdout?.on("data", (data: Buffer) => write("stdout", data));
  child.stderr?.on("data", (data: Buffer) => write("stderr", data));
  const [code, signal] = (await once(child, "close")) as [number | null, NodeJS.Signals];
  return code ?? 128 + os.constants.signals[signal];
}

export function kill(pid: number): void {
  try {
    process.kill(pid, "SIGKILL");
  } catch {
    // It has ended already.
  }
}

/** Settles as `work` does, and meanwhile calls `look` again and again. If that throws, `onFailure` is told once. */
export async function watching<Value>(
  work: Promise<Value>,
  pauseMs: number,
  look: () => Promise<unknown>,
  onFailure: (error: Error) => void,
): Promise<Value> {
  const ended = new AbortController();
  const watch = async (): Promise<void> => {
    while (await sleep(pauseMs, true, { signal: ended.signal }).catch(() => false)) await look();
  };
  const watched = watch().catch(onFailure);
  try {
    return await work;
  } finally {
    ended.abort();
    await watched;
  }
}
