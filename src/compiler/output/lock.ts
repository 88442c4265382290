import fs from "node:fs";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

const ABANDONED_MS = 60_000;

function isAbandoned(file: string, longestMs = ABANDONED_MS): boolean {
  try {
    if (fs.statSync(file).mtimeMs < Date.now() - longestMs) return true;
    const pid = Number(fs.readFileSync(file, "utf8"));
    if (pid) process.kill(pid, 0);
    return false;
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "ESRCH";
  }
}

/** Makes the folder this process's for as long as it lives. False if it is another's. */
export function claim(folder: string): boolean {
  const file = path.join(folder, "owner");
  try {
    if (isAbandoned(file, Infinity)) fs.rmSync(file, { force: true });
    fs.mkdirSync(folder, { recursive: true });
    fs.writeFileSync(file, String(process.pid), { flag: "wx" });
    return true;
  } catch (error) {
    // A folder that cannot be written is for the build to report.
    if ((error as NodeJS.ErrnoException).code !== "EEXIST" || !fs.existsSync(file)) return true;
    return fs.readFileSync(file, "utf8") === String(process.pid);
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
