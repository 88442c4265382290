// What becomes of a run whose process has died.
import { HOOK_NAMES } from "../../core/api/interceptor.ts";
import type { RunError } from "../../core/api/run.ts";
import { Hooks } from "../calls/hooks/hooks.ts";
import { SUSPECT_CRASHES } from "../store/store.ts";
import type { LoopHost } from "./host.ts";

/** What the watchdog adds to the crashes of a run that it ends a process for. Far past the limit, so none repeats it. */
export const BLOCKED_CRASHES = 1000;

export function failureAfter(crashes: number): RunError | undefined {
  if (crashes <= SUSPECT_CRASHES) return undefined;
  const message =
    crashes < BLOCKED_CRASHES
      ? `The process died, or could not store the run, each of the ${SUSPECT_CRASHES} times that it was recovered, the last time with no other run beside it.`
      : "A tool or hook of this run blocked its process for longer than limits.blockTimeout. The server's log names it.";
  return { code: "crash-loop", message };
}

/** A run that has blocked a process even while it was only being ended does without the hooks that see its end. */
export function hostAfter(crashes: number, host: LoopHost): LoopHost {
  if (crashes < 2 * BLOCKED_CRASHES) return host;
  const names = HOOK_NAMES.filter((name) => name !== "afterRun" && name !== "onError");
  return { ...host, hooks: new Hooks().within(host.hooks, names, host.services) };
}
