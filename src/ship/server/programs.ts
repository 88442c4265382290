import { type SpawnSyncOptions, spawnSync } from "node:child_process";
import { AgentfoldError } from "../../core/errors/error.ts";

export interface Outcome {
  ok: boolean;
  /** Standard output, then standard error. */
  output: string;
}

/** With no shell. */
export function attempt(program: string, args: string[], options?: SpawnSyncOptions): Outcome {
  const { status, error, stdout, stderr } = spawnSync(program, args, { ...options, encoding: "utf8" });
  return { ok: status === 0, output: `${stdout ?? ""}${stderr ?? ""}${error?.message ?? ""}`.trim() };
}

export function run(program: string, args: string[], options?: SpawnSyncOptions): string {
  const { ok, output } = attempt(program, args, options);
  if (ok) return output;
  throw new AgentfoldError("command-failed", `"${[program, ...args].join(" ")}" failed: ${output}`);
}
