import fs from "node:fs";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

const ABANDONED_MS = 60_000;

function isAbandoned(file: string): boolean {
  try {
    if (fs.statSync(file).mtimeMs < Date.now() - ABANDONED_MS) return true;
    const pid = Number(fs.readFileSync(file, "utf8"));
    if (pid) process.kill(pid, 0);
    return false;
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "ESRCH";
  }
}

/** Lets one process at a time change `.build`. */
export async function withBuildLock<Value>(buildFolder: string, work: () => Value): Promise<Value> {
  const file = path.join(buildFolder, "lock");
  for (;;) {
    fs.mkdirSync(buildFolder, { recursive: true });
    try {
      fs.writeFileSync(file, String(process.pid), { flag: "wx" });
      break;
    } catch (error) {
      if (!["EEXIST", "ENOENT"].includes((error as NodeJS.ErrnoException).code ?? "")) throw error;
      if (isAbandoned(file)) fs.rmSync(file, { force: true });
      await sleep(20);
    }
  }
  try {
    return work();
  } finally {
    fs.rmSync(file, { force: true });
  }
}
