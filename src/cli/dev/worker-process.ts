import { type ChildProcess, fork, spawn } from "node:child_process";
import { Agent } from "node:http";
import { packageFile } from "../../compiler/project/package-files.ts";
import { AgentfoldError } from "../../core/errors/error.ts";
import type { Env } from "../../core/system/env-file.ts";
import { toFailure } from "./failure.ts";
import { type Order, RETIRED, type Report } from "./messages.ts";

// Windows ends a process's children with it. Elsewhere each worker leads a group, which holds what its tools start.
const HAS_GROUPS = process.platform !== "win32";

/** Kills the group once our end of a pipe closes. That also happens if we are killed, and needs nothing of the worker. */
function guard(leader: ChildProcess): void {
  const script = 'read _; kill -s KILL -- "-$0"';
  const shell = spawn("/bin/sh", ["-c", script, `${leader.pid}`], {
    detached: true,
    stdio: ["pipe", "ignore", "ignore"],
  });
  // With no shell, the worker still exits when it loses its channel to us.
  shell.on("error", () => {});
  leader.once("exit", () => shell.stdin?.destroy());
}

/** One worker, as the `dev` process sees it. */
export class WorkerProcess {
  /** Resolves to how it ended. */
  readonly exited: Promise<string>;
  readonly connections = new Agent({ keepAlive: true });
  port = 0;
  isAlive = true;
  readonly #child: ChildProcess;
  readonly #root: string;
  #requests = 0;
  #isRetired = false;

  constructor(root: string, env: Env) {
    this.#root = root;
    this.#child = fork(packageFile("lib/dev-worker.mjs"), {
      cwd: root,
      env,
      execArgv: [],
      detached: HAS_GROUPS,
      stdio: ["ignore", 2, 2, "ipc"],
    });
    if (HAS_GROUPS && this.#child.pid) guard(this.#child);
    this.exited = new Promise<string>((resolve) => {
      this.#child.on("error", ({ message }) => resolve(message));
      this.#child.on("close", (status, signal) => resolve(signal ?? `exit status ${status}`));
    }).finally(() => {
      this.isAlive = false;
      this.connections.destroy();
    });
  }

  order(order: Order): void {
    // One that has died is noticed through `exited`.
    this.#child.send(order, () => {});
  }

  /** Loads the build that lies in `output`, and serves it. */
  start(output: string, hostname: string): Promise<Report> {
    this.order({ type: "start", output, hostname });
    return new Promise((resolve) => {
      this.#child.on("message", (report: Report | null) => {
        if (report?.type === "started") this.port = report.port;
        // Packages send messages of their own when they find a channel.
        if (report?.type === "started" || report?.type === "failed") resolve(report);
      });
      this.exited.then((how) => {
        const error = new AgentfoldError("load-failed", `The agent's process ended while loading (${how}).`);
        resolve(toFailure(this.#root, error));
      });
    });
  }

  /** Keeps the worker alive until the returned function is called. */
  hold(): () => void {
    this.#requests++;
    return () => {
      if (!--this.#requests && this.#isRetired) this.order({ type: "finish" });
    };
  }

  /** It exits when its requests are answered and its runs have ended or wait. Resolves once it takes up no more work. */
  retire(): Promise<unknown> {
    this.#isRetired = true;
    this.order({ type: this.#requests ? "retire" : "finish" });
    const answered = new Promise<void>((resolve) => this.#child.on("message", (text) => text === RETIRED && resolve()));
    return Promise.race([answered, this.exited]);
  }

  kill(): void {
    this.#child.kill("SIGKILL");
  }
}
