import type { EvalCase } from "../core/api/observing.ts";
import { AgentfoldError } from "../core/errors/error.ts";
import { sortedJson } from "../core/json/sorted-json.ts";
import { type Caller, isLocal } from "../runtime/access/rules.ts";
import { isForPerson, type Logged, resultText, textOf } from "../runtime/log/entries.ts";
import { standingEntries } from "../runtime/log/replaced-turns.ts";
import { argumentsOf, type CallState, RunState } from "../runtime/log/run-state.ts";
import { withoutEditNotices } from "../runtime/model/edit-notice.ts";

type StubRule = { when?: Record<string, unknown>; result?: unknown; error?: string };

/** These only read what the project holds, and are part of what an eval tries. */
const UNSTUBBED = /^(load_skill|read_skill_file|search_knowledge|search_tools|read_result|ask_user)$/;

const unlessEmpty = <Value extends object>(value: Value): Value | undefined =>
  Object.keys(value).length ? value : undefined;

function runsOf(log: Logged[], wanted?: string): { tried: RunState[]; staffTurns: number } {
  const runs: RunState[] = [];
  let wantedRun: RunState | undefined;
  const switches = new Set<RunState | undefined>();
  for (const { entry } of standingEntries(log)) {
    if (entry.type === "run.started") runs.push(new RunState());
    if (entry.type === "run.started" && entry.runId === wanted) wantedRun = runs.at(-1);
    if (entry.type === "directive" && entry.profile) switches.add(runs.at(-1));
    runs.at(-1)?.apply(entry);
  }
  if (wanted && (!wantedRun || wantedRun.request.call || isForNoModel(wantedRun) || hasNoMessageForModel(wantedRun)))
    throw new AgentfoldError("empty-session", "Only a message that went to a model can become an eval case.");
  const asked = runs.filter((run) => {
    if (run === wantedRun) return true;
    if (run.request.call || isCutShort(run) || hasNoMessageForModel(run)) return false;
    return !isForNoModel(run) || switches.has(run);
  });
  // No trial has staff, so nobody would answer after the turn that hands over. It can only be the last.
  const last = asked.findLast((run) => !isForNoModel(run));
  const tried = asked.filter((run) => run === last || !run.labels?.handover);
  return { tried, staffTurns: runs.filter((run) => run.labels?.handover && run !== last).length };
}

/** A turn that a feature has started, or a message that went to staff. */
const hasNoMessageForModel = ({ request, labels, calls }: RunState): boolean =>
  (!!request.brief && !request.text) || (!!labels?.handover && !calls.size);

const isCutShort = ({ ended }: RunState): boolean =>
  ended?.status === "cancelled" || !!ended?.error?.code.startsWith("model-");

/** No model sees such a command, and one of the project's would act again in each trial. */
const isForNoModel = ({ request, lastStep }: RunState): boolean =>
  !!request.driver && (!lastStep || !!lastStep.isAside);

/** A subagent that still waits has no result to stub, so it runs, and its own calls take its place. */
function callsOf(runs: RunState[]): CallState[] {
  const calls = runs.flatMap((run) => [...run.calls.values()]);
  const waiting = new Set(calls.flatMap(({ part, child, outcome }) => (child && !outcome ? part.name : [])));
  const inner = calls.flatMap(({ part, child }) => (child && waiting.has(part.name) ? child.state : []));
  return [...calls.filter(({ part }) => !waiting.has(part.name)), ...(inner.length ? callsOf(inner) : [])];
}

/** A trial approves a call as the model made it, so an approver's edit is no part of the case. */
function askedArguments(call: CallState): Record<string, unknown> {
  const { part, approval } = call;
  return argumentsOf(approval?.resolved?.arguments ? { part, approval: { opened: approval.opened }, waits: [] } : call);
}

function decisionOn({ approval, outcome }: CallState): string {
  // What a hook has refused is the edit, and the model's own arguments might pass.
  const isEditRefused = approval?.resolved?.arguments && outcome?.isRefused;
  return approval?.resolved?.outcome === "fulfilled" && !isEditRefused ? "approve" : "reject";
}

/** Every tool that was called is stubbed, also one that never ran, so that the case repeats no side effect. */
function stubsOf(calls: CallState[]): Record<string, StubRule | StubRule[]> {
  const names = new Set(calls.map(({ part }) => part.name).filter((name) => !UNSTUBBED.test(name)));
  const stubFor = (name: string): StubRule | StubRule[] => {
    const rules = calls.flatMap((call): StubRule[] => {
      const { part, started, outcome } = call;
      if (part.name !== name || !started || !outcome) return [];
      return [
        {
          when: askedArguments(call),
          ...(outcome.status === "ok" ? { result: outcome.result ?? null } : { error: resultText(outcome.result) }),
        },
      ];
    });
    const seen = new Set<string>();
    const distinct = rules.filter(({ when }) => {
      const key = sortedJson(when);
      return !seen.has(key) && seen.add(key);
    });
    const { when: _any, ...last } = rules.at(-1) ?? { error: "This call did not run in the session." };
    // The first rule that fits answers, and one with fewer arguments also fits a call with more.
    const sizeOf = ({ when }: StubRule): number => JSON.stringify(when).length;
    return distinct.length > 1 ? distinct.sort((a, b) => sizeOf(b) - sizeOf(a)) : last;
  };
  return Object.fromEntries([...names].map((name) => [name, stubFor(name)]));
}

function turnOf(run: RunState, isLast: boolean): object {
  const { text: input, outputSchema } = run.request;
  if (isForNoModel(run)) return { input };
  if (isCutShort(run)) return { input, outputSchema };
  const made = [...run.calls.values()].filter(
    ({ outcome }) => outcome?.status === "ok" || outcome?.status === "rejected",
  );
  const calls = made.map((call) => ({
    tool: call.part.name,
    // A model words a query, a question or a task differently each time.
    arguments: UNSTUBBED.test(call.part.name) || call.child ? undefined : unlessEmpty(askedArguments(call)),
    status: call.outcome?.status === "rejected" ? "rejected" : undefined,
  }));
  const answer = run.ended?.status === "completed" && withoutEditNotices(textOf(run.lastStep?.parts ?? []));
  const expect = {
    calls: unlessEmpty(calls),
    notCalled: run.calls.size ? undefined : "*",
    waitsFor: isLast && !run.ended ? run.pending[0]?.on.tool : undefined,
    failsWith: run.ended?.error?.code === "refused" ? "refused" : undefined,
    json: run.ended?.data,
    judge:
      answer && run.ended?.data === undefined
        ? `The answer says in substance what this one does:\n${answer}`
        : undefined,
  };
  return { input, outputSchema, expect };
}

export interface MadeCase {
  evalCase: EvalCase;
  /** How many turns of handovers it leaves out. */
  staffTurns: number;
}

/** A case that expects the session to go as it went. A turn that was cut short is left out, unless it is `runId`. */
export function caseOf(name: string, log: Logged[], caller: Caller | undefined, runId?: string): MadeCase {
  const { tried: runs, staffTurns } = runsOf(log, runId);
  if (runs.every(isForNoModel))
    throw new AgentfoldError("empty-session", "The session has no turn that a model answered.");
  const calls = callsOf(runs).filter(({ started, approval }) => started ?? approval);
  const decisions = calls.flatMap((call) => (call.approval?.resolved ? [[call.part.name, decisionOn(call)]] : []));
  const turns = runs.map((run, index) => turnOf(run, index === runs.length - 1));
  const evalCase = {
    name,
    user: caller && !isLocal(caller) ? caller.user : undefined,
    agent: runs[0]?.request.agent,
    stubs: unlessEmpty(stubsOf(calls)),
    approvals: unlessEmpty(Object.fromEntries(decisions)),
    answers: unlessEmpty(
      calls
        .flatMap(({ waits }) => waits)
        .flatMap(({ opened, resolved }) =>
          resolved && isForPerson(opened) && opened.on.kind === "question" ? [resolved.value ?? null] : [],
        ),
    ),
    ...(turns.length > 1 ? { turns } : turns[0]),
  };
  return { evalCase, staffTurns };
}
