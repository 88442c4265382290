import type { ServicesContext } from "./services.ts";

export interface SandboxLimits {
  memoryBytes: number;
  /** Threads count too. */
  processes: number;
  /** What the workspace may hold. */
  diskBytes: number;
  timeoutMs: number;
}

/** One command that a sandbox is to run. */
export interface SandboxJob {
  /** The program and its arguments, which no shell may read again. It starts in the workspace, with no input. */
  command: string[];
  /** A copy of the session's files, on this machine. What it holds when `run` resolves becomes the workspace. */
  workspace: string;
  /** Folders of this machine, by the place where the command expects to read them, such as `/skills/pdf`. */
  mounts: Record<string, string>;
  /** The variables to set. None comes from the server's own. */
  env: Record<string, string>;
  network: boolean;
  limits: SandboxLimits;
  sessionId: string;
  /** Fires when the time is up, the output is too long or the call is cancelled. The command then has to end. */
  signal: AbortSignal;
  /** Takes the command's output, whole or in pieces. */
  write(stream: "stdout" | "stderr", data: string | Uint8Array): void;
}

/** The default export of `sandbox.ts`, or what that returns. */
export interface Sandbox {
  /** Resolves to the exit code, once nothing writes to `job.workspace` any more. */
  run(job: SandboxJob): Promise<number>;
  /** Called when the agent starts, which it does not if this throws. */
  check?(): void | Promise<void>;
  close?(): void | Promise<void>;
}

export type SandboxContext = Omit<ServicesContext, "data">;
