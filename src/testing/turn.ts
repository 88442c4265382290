import { AssertionError } from "node:assert";
import type { AsUser } from "../core/api/agent.ts";
import type { Decision } from "../core/api/run.ts";
import type { DecisionOptions, Turn } from "./api.ts";
import {
  checkCalled,
  checkCompleted,
  checkData,
  checkFailed,
  checkNotCalled,
  checkWaiting,
  describeStatus,
  fits,
  shown,
} from "./expectations.ts";
import type { Outcome, Sandbox } from "./sandbox.ts";
import { skip } from "./skip.ts";
import { formatTranscript, type Line } from "./transcript.ts";

export function failWith(problem: string, transcript: Line[]): never {
  const error = new AssertionError({ message: `${problem}\n\nTranscript:\n${formatTranscript(transcript)}\n` });
  // A runner would otherwise show a comparison of undefined with undefined.
  for (const key of ["actual", "expected", "operator"]) Reflect.deleteProperty(error, key);
  throw error;
}

/** `carryOn` turns what a decision leads to into the next turn. */
export function toTurn<Data>(
  outcome: Outcome,
  sandbox: Sandbox,
  carryOn: (next: Promise<Outcome>) => Promise<Turn<Data>>,
): Turn<Data> {
  const { result, calls, transcript } = outcome;
  const assert = (problem: string | false | undefined): Turn<Data> => (problem ? failWith(problem, transcript) : turn);

  async function decide({ call, ...decision }: DecisionOptions & Decision & AsUser): Promise<Turn<Data>> {
    const [first, second] = result.approvals.filter(
      ({ id, tool, question }) => call === undefined || [id, tool, question].includes(call),
    );
    if (!first)
      failWith(`Expected the run to wait for ${call ?? "a person"}, but ${describeStatus(result)}.`, transcript);
    if (second && call === undefined)
      failWith(
        `Several calls wait. Say which one is meant, as in { call: "${second.tool === first.tool ? (first.question ?? first.id) : first.tool}" }.`,
        transcript,
      );
    return carryOn(outcome.decide(first.id, decision));
  }

  const names = calls.map(({ name }) => name);
  const methods: Omit<Turn<Data>, keyof typeof result> = {
    calls,
    transcript: formatTranscript(transcript),
    assertCalled: (tool, args, more = {}) =>
      assert(
        sandbox.checkToolOrStep(tool) ??
          (more.agent && sandbox.checkSubagent(more.agent)) ??
          checkCalled(calls, { ...more, tool, arguments: args }),
      ),
    assertNotCalled: (tool) => assert(sandbox.checkToolOrStep(tool) ?? checkNotCalled(calls, tool)),
    assertCalls: (tools) =>
      assert(!fits(names, tools) && `Expected the calls ${shown(tools)}, but they were ${shown(names)}.`),
    assertAnswer(expected) {
      const isText = typeof expected === "string";
      const isMet = isText ? result.output.includes(expected) : fits(result.output, expected);
      return assert(
        checkCompleted(result) ??
          (!isMet && `Expected the answer to ${isText ? "contain" : "match"} ${shown(expected)}.`),
      );
    },
    assertData: (expected) => assert(checkCompleted(result) ?? checkData(result.data, expected)),
    assertWaiting: (tool) => assert(checkWaiting(result, tool)),
    assertFailed: (code) => assert(checkFailed(result, code)),
    approve: (options) => decide({ ...options, decision: "approve" }),
    reject: (reason, options) => decide({ ...options, decision: "reject", reason }),
    answer: (answer, options) => decide({ ...options, decision: "approve", answer }),
    async signal(key, value) {
      assert(checkWaiting(result, key));
      return carryOn(outcome.carryOn(async () => (await sandbox.agent).signal(key, value, { runId: result.runId })));
    },
    skip: (time) => carryOn(skip(sandbox, outcome, time)),
    cancel: (options) => carryOn(outcome.carryOn(async () => (await sandbox.agent).cancel(result.runId, options))),
  };
  // On the prototype, so that a runner's diff or snapshot shows the result alone.
  const turn: Turn<Data> = Object.assign(Object.create(methods), result);
  return turn;
}
