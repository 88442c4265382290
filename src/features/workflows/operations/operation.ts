// What the operations of a workflow have in common.
import type { ToolContext } from "../../../core/api/tool-context.ts";
import type { Duration } from "../../../core/api/workflow.ts";
import type { ArgumentReader, Arguments } from "../../../core/json/argument-reader.ts";
import { DURATION_RULE, parseDuration } from "../../../core/time/duration.ts";
import type { CallSite } from "../../../runtime/calls/run-port.ts";
import type { Tool } from "../../../runtime/calls/tools/tool.ts";
import type { ScriptRun } from "../driver.ts";
import { flatten } from "../values.ts";

const LONGEST_NAME = 200;
const NO_SCHEMA = {};

/** The workflow's own code has made these arguments, and they are only there to be read in the log. */
export const AS_GIVEN = {
  read: (given: unknown) => ({ arguments: given as Arguments }),
  revive: (valid: Arguments) => valid,
} as ArgumentReader;

type Work = Partial<Omit<Tool, "execute">> & {
  execute(args: Arguments, context: ToolContext, site: CallSite): unknown;
};

export const internalTool = ({ host }: ScriptRun, name: string, work: Work): Tool => ({
  info: { name, description: "", inputSchema: NO_SCHEMA },
  approval: false,
  isInternal: true,
  idempotent: true,
  reader: () => AS_GIVEN,
  flatten: (value) => flatten(value, host.limits.resultBytes, host.secrets.mask),
  ...(work as Partial<Tool> & Pick<Tool, "execute">),
});

export function millisecondsOf(what: string, duration: Duration): number {
  const value = typeof duration === "string" ? parseDuration(duration) : duration;
  if (typeof value === "number" && value >= 0) return Math.ceil(value);
  throw new TypeError(`${what} must be ${DURATION_RULE}, or milliseconds. It is ${JSON.stringify(duration)}.`);
}

export const timeoutOf = (timeout: Duration | undefined): number | undefined =>
  timeout === undefined ? undefined : millisecondsOf("A timeout", timeout);

export function checkName(what: string, name: unknown): void {
  if (typeof name === "string" && name.length <= LONGEST_NAME && name.isWellFormed() && /^\P{Cc}+$/u.test(name)) return;
  throw new TypeError(`${what} must be text of 1 to ${LONGEST_NAME} characters, with no control characters.`);
}

/** Text for a person or a model, who must not get a callback address. */
export function textOf({ host }: ScriptRun, what: string, text: unknown): string {
  if (typeof text !== "string" || !text.trim()) throw new TypeError(`${what} must be text that is not empty.`);
  if (Buffer.byteLength(text) > host.limits.messageBytes)
    throw new RangeError(`${what} may hold ${host.limits.messageBytes} bytes (limits.messageBytes).`);
  return host.secrets.mask(text).toWellFormed();
}
