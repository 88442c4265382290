import type { RunResult } from "../core/api/run.ts";
import { readOutput } from "../runtime/model/output-schema.ts";
import {
  checkCalled,
  checkCompleted,
  checkData,
  checkFailed,
  checkNotCalled,
  checkOrder,
  checkWaiting,
  fits,
  shown,
} from "../testing/expectations.ts";
import type { Outcome } from "../testing/sandbox.ts";
import type { Judge } from "./judge.ts";
import type { Expectation } from "./schema.ts";

function checkEnding(result: RunResult, { waitsFor, failsWith }: Expectation): string | undefined {
  if (waitsFor) return checkWaiting(result, waitsFor);
  if (failsWith) return checkFailed(result, failsWith);
  const advice = result.status === "waiting" ? ' Decide it under "approvals" or "answers", or expect "waitsFor".' : "";
  return checkCompleted(result)?.concat(advice);
}

function checkText(answer: string, { contains = [], excludes = [], equals, matches }: Expectation): (string | false)[] {
  const folded = (text: string): string => text.normalize().toLowerCase();
  const has = (text: string): boolean => folded(answer).includes(folded(text));
  return [
    ...contains.map((text) => !has(text) && `Expected the answer to contain ${shown(text)}.`),
    ...excludes.map((text) => has(text) && `Expected the answer not to contain ${shown(text)}.`),
    equals !== undefined && !fits(answer.trim(), equals.trim()) && `Expected the answer to be ${shown(equals)}.`,
    matches !== undefined &&
      !fits(answer.normalize(), new RegExp(matches.normalize())) &&
      `Expected the answer to match /${matches}/.`,
  ];
}

async function checkJson({ output }: RunResult, expected: unknown): Promise<string | undefined> {
  const { value, problem } = await readOutput(output, {});
  return problem ? `Expected the answer to be JSON, but ${problem}.` : checkData(value, expected);
}

/** Everything in which the turn falls short. The judge is paid only if nothing else does. */
export async function grade(
  { result, calls, transcript }: Outcome,
  expect: Expectation,
  judge?: Judge,
): Promise<string[]> {
  const ending = checkEnding(result, expect);
  if (ending) return [ending];
  const { calls: expected = [], notCalled = [], inOrder, json } = expect;
  const missing = expected.flatMap((call) => checkCalled(calls, call) ?? []);
  const forbidden = notCalled.includes("*") ? [...new Set(calls.map(({ name }) => name))] : notCalled;
  const problems = [
    ...missing,
    inOrder && !missing.length && checkOrder(calls, expected),
    ...forbidden.map((tool) => checkNotCalled(calls, tool)),
    ...checkText(result.output, expect),
    json !== undefined && (await checkJson(result, json)),
  ].filter((problem) => typeof problem === "string");
  if (problems.length) return problems;
  for (const criterion of expect.judge ?? []) {
    const verdict = await judge?.decide(criterion, transcript);
    if (!verdict?.met) problems.push(`The judge finds ${shown(criterion)} unmet: ${verdict?.reason}`);
  }
  return problems;
}
