// Every sandbox but bubblewrap works on a folder in the data folder.
import fs from "node:fs/promises";
import path from "node:path";
import type { Log } from "../../core/api/run.ts";
import type { Sandbox } from "../../core/api/sandbox.ts";
import { messageOf } from "../../core/errors/error.ts";
import { createDataFolder } from "../../core/system/data-folder.ts";
import { removeTree } from "../../core/system/remove-tree.ts";
import { timerDelay } from "../../core/time/duration.ts";
import { watching } from "./programs.ts";
import type { Job, Runner, Stage } from "./runner.ts";
import { survey } from "./survey.ts";

const LOOK_EVERY_MS = 250;
/** How long a sandbox has to end a command, once it is told to. */
const PATIENCE_MS = 15_000;
/** For taking the files over, after a command's time is up. */
const SPARE_MS = 5 * 60_000;

/** A sandbox that ignores its signal must not hold up the session for ever. */
function withPatience(running: Promise<number>, signal: AbortSignal): Promise<number> {
  let timer: NodeJS.Timeout | undefined;
  return new Promise<number>((resolve, reject) => {
    signal.addEventListener("abort", () => void (timer = setTimeout(() => reject(signal.reason), PATIENCE_MS).unref()));
    running.then(resolve, reject);
  }).finally(() => clearTimeout(timer));
}

export class Copies {
  readonly #dataFolder: string;
  readonly #root: string;
  readonly #log: Log;

  constructor(dataFolder: string, log: Log) {
    this.#dataFolder = dataFolder;
    this.#root = path.join(dataFolder, "command-copies");
    this.#log = log;
  }

  /** Its name says when it is no longer needed. */
  async make(timeoutMs: number): Promise<string> {
    createDataFolder(this.#dataFolder);
    await fs.mkdir(this.#root, { recursive: true, mode: 0o700 });
    return fs.mkdtemp(path.join(this.#root, `${Date.now() + timerDelay(timeoutMs) + SPARE_MS}-`));
  }

  remove(folder: string): Promise<void> {
    const warn = (error: unknown): void =>
      this.#log.warn("A command's copy of a workspace could not be removed.", { folder, cause: messageOf(error) });
    return removeTree(folder).catch(warn);
  }

  /** Those that a crash has left hold people's files. Each goes when it is due, since another process may be using it. */
  async removeLeftovers(): Promise<void> {
    for (const name of await fs.readdir(this.#root).catch(() => [])) {
      const dueInMs = Math.max(0, Number.parseInt(name, 10) - Date.now() || 0);
      setTimeout(() => this.remove(path.join(this.#root, name)), timerDelay(dueInMs)).unref();
    }
  }

  runnerOf(sandbox: Sandbox): Runner {
    const open = async ({ stop, mostFiles, ...job }: Job): Promise<Stage> => {
      const folder = await this.make(job.limits.timeoutMs);
      const measure = (): Promise<unknown> =>
        survey(folder, { most: { bytes: job.limits.diskBytes, files: mostFiles } });
      const run = async (): Promise<number> => {
        const running = withPatience(Promise.resolve(sandbox.run({ ...job, workspace: folder })), job.signal);
        const exitCode = await watching(running, LOOK_EVERY_MS, measure, stop);
        if (!Number.isInteger(exitCode)) throw new Error("The sandbox's run() must resolve to the exit code.");
        return exitCode;
      };
      return { folder, run, close: () => this.remove(folder) };
    };
    return { open, close: () => sandbox.close?.() };
  }
}
