// `type: none`, which confines nothing.
import { spawn } from "node:child_process";
import path from "node:path";
import type { Sandbox } from "../../core/api/sandbox.ts";
import { follow, kill } from "./programs.ts";

const IS_WINDOWS = process.platform === "win32";
const PROGRAMS: Record<string, string> = { node: process.execPath, ...(IS_WINDOWS && { python3: "python" }) };
/** A process that has left the group can keep the output open for ever. */
const LAST_OUTPUT_MS = 1000;

export const host: Sandbox = {
  async run(job) {
    const [name = "", ...args] = job.command;
    const { PATH, SYSTEMROOT } = process.env;
    const child = spawn(PROGRAMS[name] ?? name, args, {
      cwd: job.workspace,
      env: { ...job.env, PATH, SYSTEMROOT, HOME: job.workspace },
      stdio: ["ignore", "pipe", "pipe"],
      detached: !IS_WINDOWS,
    });
    // With whatever it has started.
    const end = (): void => void (child.pid && kill(IS_WINDOWS ? child.pid : -child.pid));
    job.signal.addEventListener("abort", end);
    child.on("exit", () => {
      job.signal.removeEventListener("abort", end);
      if (!IS_WINDOWS) end();
      setTimeout(() => [child.stdout, child.stderr].map((stream) => stream.destroy()), LAST_OUTPUT_MS).unref();
    });
    return follow(child, job).catch((error: NodeJS.ErrnoException) => {
      throw new Error(`${path.basename(name)} could not be started (${error.code}). It may not be installed.`);
    });
  },
};
