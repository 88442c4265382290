// The checks that tests and evals share. Each returns what is wrong, or undefined.
import { inspect, isDeepStrictEqual } from "node:util";
import type { CallStatus, RunResult, ToolCall } from "../core/api/run.ts";
import { isRecord } from "../core/json/json-schema.ts";

export interface ExpectedCall {
  tool: string;
  /** An object fits if it has at least these keys, and a `RegExp` fits text that matches it. */
  arguments?: Record<string, unknown>;
  /** Defaults to "ok". */
  status?: CallStatus;
  result?: unknown;
  /** Defaults to once or more. */
  times?: number;
  /** Counts only the calls of this subagent. */
  agent?: string;
}

export interface SeenCall extends ToolCall {
  /** The subagent that made the call. */
  agent?: string;
}

type Problem = string | undefined;

export const shown = (value: unknown): string =>
  inspect(value, { depth: 6, breakLength: Infinity, compact: true, maxStringLength: 500, maxArrayLength: 20 });

/** An object may have more keys than expected. A list must have the same length. */
export function fits(actual: unknown, expected: unknown): boolean {
  // An accent may be saved as a character of its own, and looks the same.
  if (typeof expected === "string") return typeof actual === "string" && actual.normalize() === expected.normalize();
  if (expected instanceof RegExp) return typeof actual === "string" && actual.search(expected) >= 0;
  if (expected instanceof Date) return typeof actual === "string" && Date.parse(actual) === expected.getTime();
  if (Array.isArray(expected))
    return (
      Array.isArray(actual) && actual.length === expected.length && expected.every((item, at) => fits(actual[at], item))
    );
  // A Map or a Set has no keys of its own, and would fit anything.
  if (!isRecord(expected) || Object.prototype.toString.call(expected) !== "[object Object]")
    return isDeepStrictEqual(actual, expected);
  return isRecord(actual) && Object.entries(expected).every(([key, item]) => fits(actual[key], item));
}

function differenceOf(call: SeenCall, { arguments: args = {}, status = "ok", result, agent }: ExpectedCall): Problem {
  if (agent !== undefined && call.agent !== agent) return `was made by ${call.agent ?? "the main agent"}`;
  if (!fits(call.arguments, args)) return `had the arguments ${shown(call.arguments)}`;
  if (call.status !== status) return `has the status "${call.status}", not "${status}"`;
  return result === undefined || fits(call.result, result) ? undefined : `returned ${shown(call.result)}`;
}

const isMatch = (call: SeenCall, expected: ExpectedCall): boolean =>
  call.name === expected.tool && !differenceOf(call, expected);

const describeCall = ({ tool, arguments: args = {}, result, agent }: ExpectedCall): string =>
  [
    tool,
    agent && `by ${agent}`,
    Object.keys(args).length && `with ${shown(args)}`,
    result !== undefined && `that returns ${shown(result)}`,
  ]
    .filter(Boolean)
    .join(" ");

export function checkCalled(calls: SeenCall[], expected: ExpectedCall): Problem {
  const { tool, times } = expected;
  const count = calls.filter((call) => isMatch(call, expected)).length;
  if (times === undefined ? count : count === times) return undefined;
  if (count)
    return `Expected ${times} ${times === 1 ? "call" : "calls"} of ${describeCall(expected)}, but found ${count}.`;
  const near = calls.filter(({ name }) => name === tool).map((call) => `one ${differenceOf(call, expected)}`);
  return `Expected a call of ${describeCall(expected)}, but ${near.slice(0, 3).join(", and ") || "there was none"}.`;
}

/** Other calls may come between those expected. */
export function checkOrder(calls: SeenCall[], expected: ExpectedCall[]): Problem {
  const due = expected.filter(({ times }) => times !== 0);
  let found = 0;
  for (const call of calls) if (due[found] && isMatch(call, due[found] as ExpectedCall)) found++;
  const [before, missing] = [due[found - 1], due[found]];
  return before && missing && `Expected ${describeCall(missing)} after ${describeCall(before)}.`;
}

/** A call that failed, was rejected or waits counts too. */
export function checkNotCalled(calls: SeenCall[], tool: string): Problem {
  const call = calls.find(({ name }) => name === tool);
  return call && `Expected no call of ${tool}, but there was one with ${shown(call.arguments)}.`;
}

/** The tools that wait for a person, and the open operations of workflows. */
function awaited({ approvals, toolCalls }: RunResult): string[] {
  const operations = (calls: ToolCall[]): string[] =>
    calls.flatMap(({ name, kind, status, toolCalls: inner = [] }) =>
      status === "pending" ? [...(kind ? [name] : []), ...operations(inner)] : [],
    );
  return [...approvals.map(({ tool }) => tool), ...operations(toolCalls)];
}

export function describeStatus(result: RunResult): string {
  const { status, error } = result;
  if (status === "waiting") return `the run waits for ${awaited(result).join(", ")}`;
  if (status === "queued") return "the run is queued behind an earlier one that waits, or is delayed";
  return status === "failed"
    ? `the run failed (${error?.code}): ${error?.message.replace(/\.$/, "")}`
    : `the run is ${status}`;
}

export const checkCompleted = (result: RunResult): Problem =>
  result.status === "completed" ? undefined : `Expected an answer, but ${describeStatus(result)}.`;

export const checkWaiting = (result: RunResult, tool?: string): Problem =>
  awaited(result).some((name) => tool === undefined || name === tool)
    ? undefined
    : `Expected the run to wait${tool ? ` for ${tool}` : ""}, but ${describeStatus(result)}.`;

export const checkFailed = (result: RunResult, code?: string): Problem =>
  result.status === "failed" && (code === undefined || result.error?.code === code)
    ? undefined
    : `Expected the run to fail${code ? ` with "${code}"` : ""}, but ${describeStatus(result)}.`;

export const checkData = (data: unknown, expected: unknown): Problem =>
  fits(data, expected) ? undefined : `Expected the answer's data to fit ${shown(expected)}, but it is ${shown(data)}.`;
