// Follows a run for a verb: through its questions, its short waits and its background calls.
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import type { Agent } from "../core/api/agent.ts";
import { alikeOf } from "../core/api/alike-approvals.ts";
import type { PendingApproval, RunResult } from "../core/api/run.ts";
import { isAgentfoldError } from "../core/errors/error.ts";
import { printable } from "../core/text/terminal.ts";
import { isUnattended, noticeOfWaits } from "../core/text/waits.ts";
import { type Answer, sendAnswer } from "./answer.ts";
import { askForm } from "./ask-form.ts";
import { BackgroundCalls } from "./background-calls.ts";
import { tell } from "./output.ts";
import { describeCall, describeQuestion, report } from "./report.ts";
import { EXIT } from "./verb.ts";

/** A command stays for a sleep or a timeout that ends within this time. */
const LONGEST_STAY_MS = 60_000;
const POLL_MS = 250;

let cancelFollowedRun = (): void => {};

/**
 * Without this, Ctrl-C would count as a crash and the next process would carry the run on. A second one kills.
 * Runs that were followed earlier, and may be waiting, are left alone.
 */
export function cancelOnInterrupt(agent: Agent, runId: string): void {
  process.off("SIGINT", cancelFollowedRun);
  cancelFollowedRun = () => void agent.cancel(runId).catch(() => {});
  process.once("SIGINT", cancelFollowedRun);
}

/** Undefined if the person leaves the question for later. */
async function askAbout(approval: PendingApproval, alike: PendingApproval[]): Promise<Answer | undefined> {
  const { createInterface } = process.getBuiltinModule("node:readline/promises");
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const closed = new Promise<undefined>((resolve) => terminal.once("close", () => resolve(undefined)));
  const ask = (question: string): Promise<string | undefined> =>
    Promise.race([terminal.question(printable(question)).catch(() => undefined), closed]);
  try {
    if (approval.answerSchema) {
      tell(`${approval.question} (Ctrl-D leaves it for later)`);
      const answer = await askForm(approval.answerSchema, (title) => ask(`${title}\n> `));
      return answer === undefined ? undefined : { decision: "approve", answer };
    }
    if (approval.kind === "question") {
      const answer = (await ask(`${describeQuestion(approval)}\nYour answer (or none, for later): `))?.trim();
      return answer ? { decision: "approve", answer } : undefined;
    }
    if (approval.kind) return undefined;
    for (let forAll: PendingApproval[] | undefined; ; ) {
      const what = forAll ? `these ${forAll.length} calls` : describeCall(approval);
      const more = alike.length > 1 && !forAll ? `, [s]how all ${alike.length} to decide them at once` : "";
      const answer = (await ask(`Approve ${what}? [y]es, [n]o, [l]ater${more}: `))?.trim().toLowerCase();
      if (answer === undefined || /^l(ater)?$/.test(answer)) return undefined;
      if (/^y(es)?$/.test(answer)) return { decision: "approve", forAll };
      if (/^no?$/.test(answer))
        return { decision: "reject", reason: (await ask("Reason (optional): ")) || undefined, forAll };
      if (!more || !/^s(how)?$/.test(answer)) continue;
      forAll = alike;
      tell(alike.map(describeCall).join("\n"));
    }
  } finally {
    terminal.close();
  }
}

/** Stays while a workflow sleeps or waits for a signal, if that ends soon. Resolves to whether the run has moved on. */
async function sitOutWait(agent: Agent, { runId, waits = [] }: RunResult): Promise<boolean> {
  const end = Date.parse(waits.find(isUnattended)?.until ?? "");
  if (!(end - Date.now() <= LONGEST_STAY_MS)) return false;
  tell(noticeOfWaits({ waits }));
  while (isDeepStrictEqual((await agent.get(runId)).waits, waits)) {
    // The run may be another deployment's to take up.
    if (Date.now() > end + LONGEST_STAY_MS) return false;
    await sleep(POLL_MS);
  }
  return true;
}

/** Carries the run on through short waits and, in a terminal, asks about each approval. */
export async function askUntilSettled(
  agent: Agent,
  first: RunResult,
  mayAsk = process.stdin.isTTY && process.stderr.isTTY,
): Promise<RunResult> {
  let result = first;
  while (result.status === "waiting") {
    const [approval] = mayAsk ? result.approvals : [];
    const decision = approval && (await askAbout(approval, alikeOf(approval, result.approvals)));
    if (decision) {
      const late = await sendAnswer(agent, approval.id, decision).catch((error: unknown) => {
        // Someone else may have answered while the question stood. An answer that does not fit is asked for again.
        if (!isAgentfoldError(error) || !/^(already-decided|invalid-request)$/.test(error.code)) throw error;
        return [error.message];
      });
      for (const message of late) tell(`${message} Your answer does not count.`);
    } else if (result.approvals.length || !(await sitOutWait(agent, result))) break;
    result = await agent.wait(result.runId);
  }
  return result;
}

export const sitOutWaits = (agent: Agent, first: RunResult): Promise<RunResult> => askUntilSettled(agent, first, false);

/**
 * Reports a turn. Its background calls execute in this process, so it stays until they end or wait, and reports the
 * turns that they lead to. As JSON, only the first is printed.
 */
export async function reportWithOutcomes(agent: Agent, first: RunResult, asJson: boolean): Promise<number> {
  let status = report(first, asJson);
  if (!first.toolCalls.some(({ backgroundRunId }) => backgroundRunId)) return status;
  const calls = new BackgroundCalls((await import("./local-client.ts")).localClient(agent));
  calls.note(first);
  const followed = new Set<string>();
  const follow = async (runId: string): Promise<RunResult> => {
    cancelOnInterrupt(agent, runId);
    return askUntilSettled(agent, await agent.wait(runId));
  };
  const show = (result: RunResult): void => {
    const own = report(asJson ? { ...result, output: "" } : result, false);
    status ||= own;
  };
  for (let runId: string | undefined; (runId = calls.open.find((id) => !followed.has(id))); ) {
    followed.add(runId);
    tell(`Waiting for the background call ${runId}. Ctrl-C cancels it.`);
    const work = await follow(runId);
    if (work.status === "waiting") show(work);
    // Behind a turn that waits, they stay queued.
    for (const turn of status === EXIT.waiting ? [] : await calls.turnsAfter(work)) {
      const result = await follow(turn);
      calls.note(result);
      show(result);
      if (result.status === "waiting") break;
    }
  }
  return status;
}
