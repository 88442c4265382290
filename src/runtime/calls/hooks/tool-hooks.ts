import type { HookCall } from "../../../core/api/interceptor.ts";
import type { ArgumentReader, Arguments } from "../../../core/json/argument-reader.ts";
import { toJson } from "../../../core/json/to-json.ts";
import type { Invocation } from "../tools/invoke.ts";
import { toResult } from "../tools/result.ts";
import type { Hooks } from "./hooks.ts";

export interface HookedCall {
  hooks: Hooks;
  invocation: Invocation;
  timeoutMs: number;
  resultBytes: number;
}

export interface Screened {
  arguments: Arguments;
  needsApproval: boolean;
  /** Set if a hook answered in the tool's place. */
  answer?: { result: unknown };
}

/** With `isSettled`, the arguments are those that a person approved, and no hook changes them again. */
export async function screenCall(
  { hooks, invocation, timeoutMs, resultBytes }: HookedCall,
  call: HookCall,
  reader: ArgumentReader,
  isSettled = false,
): Promise<Screened> {
  const screened: Screened = { arguments: call.arguments, needsApproval: false };
  const subject = (): HookCall => ({ name: call.name, arguments: structuredClone(screened.arguments) });
  await hooks.run("beforeTool", invocation, timeoutMs, subject, (changes) => {
    if (changes.arguments && !isSettled) {
      const read = reader.read(toJson(changes.arguments, undefined, resultBytes));
      if (read.problem !== undefined) throw new Error(`it returned invalid arguments: ${read.problem}.`);
      screened.arguments = read.arguments;
    }
    screened.needsApproval ||= changes.approval === true;
    if (changes.result !== undefined) screened.answer = { result: changes.result };
    return screened.answer !== undefined;
  });
  return screened;
}

/** Resolves to the result that takes the place of `result`, or to `result` itself. */
export async function screenResult(
  { hooks, invocation, timeoutMs, resultBytes }: HookedCall,
  call: HookCall,
  status: "ok" | "error",
  result: unknown,
): Promise<unknown> {
  let current = result;
  const subject = (): HookCall & { status: typeof status; result: unknown } => ({
    ...structuredClone(call),
    status,
    result: toResult(current, resultBytes),
  });
  await hooks.run("afterTool", invocation, timeoutMs, subject, (changes) => {
    if (changes.result !== undefined) current = changes.result;
  });
  return current;
}
