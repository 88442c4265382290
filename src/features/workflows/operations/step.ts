import type { ToolContext } from "../../../core/api/tool-context.ts";
import type { Duration, StepOptions } from "../../../core/api/workflow.ts";
import type { Tool } from "../../../runtime/calls/tools/tool.ts";
import { Wait, type WaitRequest } from "../../../runtime/calls/wait.ts";
import type { ScriptRun } from "../driver.ts";
import type { Operation } from "../replay.ts";
import { flatten } from "../values.ts";
import { checkName, internalTool, millisecondsOf, timeoutOf } from "./operation.ts";

const [FIRST_PAUSE_MS, LONGEST_PAUSE_MS] = [500, 5 * 60_000];
/** Up to these lengths, keeping the run costs less than replaying it. */
const [BRIEF_PAUSE_MS, BRIEF_SLEEP_MS] = [8000, 750];

function pauseAfter(failures: number): WaitRequest {
  const pause = Math.min(FIRST_PAUSE_MS * 2 ** (failures - 1), LONGEST_PAUSE_MS);
  return { on: "time", until: Date.now() + pause, isBrief: pause <= BRIEF_PAUSE_MS };
}

export function step(
  run: ScriptRun,
  name: string,
  work: (context: ToolContext) => unknown,
  { idempotent = false, retries = 0, timeout }: StepOptions = {},
): Operation {
  checkName("A step's name", name);
  if (typeof work !== "function") throw new TypeError(`The step "${name}" needs a function.`);
  if (!Number.isInteger(retries) || retries < 0)
    throw new TypeError(`The retries of "${name}" must be a whole number.`);
  const timeoutMs = timeoutOf(timeout);
  const refuseSecrets = (text: string): string => {
    if (run.host.secrets.mask(text) === text) return text;
    throw new Error("It holds a secret, which must not be stored. Read the secret in each step that needs it.");
  };
  const tool = (): Tool =>
    internalTool(run, name, {
      idempotent,
      timeoutMs,
      retryAfter: (failures) => (failures <= retries ? pauseAfter(failures) : undefined),
      flatten: (value) => flatten(value, run.host.limits.resultBytes, refuseSecrets),
      execute: (_args, context) => work(context),
    });
  return { kind: "step", name, hidden: true, arguments: {}, tool };
}

export function sleep(run: ScriptRun, given: Duration | Date): Operation {
  const now = Date.now();
  const length =
    given instanceof Date ? given.getTime() - (run.host.clockAt?.(now) ?? now) : millisecondsOf("A sleep", given);
  const end = new Date(now + length);
  if (Number.isNaN(end.getTime())) throw new TypeError("A sleep must end at a valid date.");
  const tool = (): Tool =>
    internalTool(run, "sleep", {
      onlyWaits: true,
      // The stored time counts, since a duration would start again with each replay.
      execute(args, _context, { call }) {
        const until = Date.parse(String(args.until));
        const left = until - Date.now();
        if (left <= 0 || call.waits[0]?.resolved) return undefined;
        return call.waits.length ? new Wait() : new Wait({ on: "time", until, isBrief: left <= BRIEF_SLEEP_MS });
      },
    });
  return { kind: "sleep", name: "sleep", arguments: { until: end.toISOString() }, tool };
}
