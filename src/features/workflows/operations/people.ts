import type { Duration } from "../../../core/api/workflow.ts";
import type { Arguments } from "../../../core/json/argument-reader.ts";
import { isRecord } from "../../../core/json/json-schema.ts";
import { toResult } from "../../../runtime/calls/tools/result.ts";
import type { Tool } from "../../../runtime/calls/tools/tool.ts";
import { type PersonRequest, Wait, type WaitRules } from "../../../runtime/calls/wait.ts";
import type { WaitResolved } from "../../../runtime/log/entries.ts";
import type { ScriptRun } from "../driver.ts";
import type { Operation } from "../replay.ts";
import type { ValueType } from "../value-types.ts";
import { flatten } from "../values.ts";
import { internalTool, textOf, timeoutOf } from "./operation.ts";

interface Asking {
  on: PersonRequest;
  rules: WaitRules;
  timeoutMs: number | undefined;
  /** Undefined if the person has to be asked again. */
  resultOf(reply: WaitResolved): Promise<{ result: unknown } | undefined> | { result: unknown };
}

const askingTool = (run: ScriptRun, name: string, { on, rules, timeoutMs, resultOf }: Asking): Tool =>
  internalTool(run, name, {
    onlyWaits: true,
    waitRules: rules,
    async execute(_args, _context, { call }) {
      const last = call.waits.at(-1);
      if (last && !last.resolved) return new Wait();
      const made = last?.resolved && (await resultOf(last.resolved));
      if (made) return made.result;
      return new Wait({
        on,
        until: last?.opened.until ?? (timeoutMs === undefined ? undefined : Date.now() + timeoutMs),
      });
    },
  });

export function approve(
  run: ScriptRun,
  workflow: string,
  given: string,
  { details, approvers, timeout }: { details?: unknown; approvers?: string[]; timeout?: Duration } = {},
): Operation {
  const { limits, secrets } = run.host;
  const question = textOf(run, "The question", given);
  if (approvers !== undefined && !(Array.isArray(approvers) && approvers.length))
    throw new TypeError("approvers must be a list of one or more roles.");
  const shown =
    details === undefined
      ? undefined
      : toResult(flatten(details, limits.resultBytes, secrets.mask).plain, limits.resultBytes);
  const asking: Asking = {
    on: { tool: workflow, question, approvers, arguments: asArguments(shown) },
    rules: { rejected: "A person rejected the request.", expired: "Nobody approved the request in time." },
    timeoutMs: timeoutOf(timeout),
    resultOf: ({ by, at }) => ({ result: { by, at: new Date(at).toISOString() } }),
  };
  const tool = (): Tool => askingTool(run, "approve", asking);
  return {
    kind: "approve",
    name: "approve",
    arguments: { question, details: shown },
    identity: [shown, approvers],
    tool,
  };
}

function asArguments(details: unknown): Arguments {
  if (details === undefined) return {};
  return isRecord(details) ? details : { details };
}

export function ask(
  run: ScriptRun,
  workflow: string,
  type: ValueType,
  given: string,
  { timeout }: { timeout?: Duration } = {},
): Operation {
  const question = textOf(run, "The question", given);
  const asking: Asking = {
    on: { kind: "question", tool: workflow, question, answerSchema: type.schema, arguments: { question } },
    rules: { rejected: "The user declined to answer.", expired: "The user did not answer in time." },
    timeoutMs: timeoutOf(timeout),
    // The answer was checked when it was given, unless that node had another build.
    async resultOf({ value }) {
      const taken = await type.take(value);
      return taken.problem === undefined ? { result: taken.value } : undefined;
    },
  };
  const tool = (): Tool => askingTool(run, "ask", asking);
  return { kind: "ask", name: "ask", arguments: { question }, tool, read: type.read };
}
