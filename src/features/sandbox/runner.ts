import type { SandboxJob } from "../../core/api/sandbox.ts";

/** A job before it has its copy of the workspace. */
export interface Job extends Omit<SandboxJob, "workspace"> {
  mostFiles: number;
  /** Fires the signal, with this as what the model is told. */
  stop(reason: Error): void;
}

/** Where one command runs. */
export interface Stage {
  /** Starts empty, and is the command's working folder. */
  folder: string;
  /** Resolves to the exit code, once nothing can change the folder any more. */
  run(): Promise<number>;
  /** Discards the folder. */
  close(): Promise<void>;
}

/** One type of sandbox. */
export interface Runner {
  open(job: Job): Promise<Stage>;
  close?(): void | Promise<void>;
}

/** A command has passed a limit. The message goes on from "The command was stopped, because". */
export class LimitError extends Error {}

export const mebibytes = (bytes: number): string => `${Math.round(bytes / 1024 ** 2)} MiB`;
