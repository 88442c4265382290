import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import type { Agent } from "../core/api/agent.ts";
import { alikeOf } from "../core/api/alike-approvals.ts";
import type { PendingApproval, RunResult, ToolCall } from "../core/api/run.ts";
import { isAgentfoldError } from "../core/errors/error.ts";
import { howToAnswer } from "../core/text/answer-form.ts";
import { noticeOfHandover, withLabel } from "../core/text/handover.ts";
import { printable } from "../core/text/terminal.ts";
import { isUnattended, noticeOfWaits } from "../core/text/waits.ts";
import { type Answer, sendAnswer } from "./answer.ts";
import { askForm } from "./ask-form.ts";
import { BackgroundCalls } from "./background-calls.ts";
import { indented, print, printJson, tell } from "./output.ts";
import { EXIT } from "./verb.ts";

const QUEUED = `The message is queued behind a run that waits for approval, in a workflow, for its provider, or for a server of another environment.
See "agentfold approvals list". Once that run has ended, a server or this session's next invoke takes the message up.`;

/** A command stays for a sleep or a timeout that ends within this time. */
const LONGEST_STAY_MS = 60_000;
const MOST_DESCRIBED = 5;
const POLL_MS = 250;

export function describeCall({ tool, question, arguments: args, parsedArguments = args }: PendingApproval): string {
  if (!question) return `${tool} ${JSON.stringify(parsedArguments)}`;
  const { question: repeated, ...others } = Object(args);
  const details = repeated === question ? others : args;
  return `${tool}: ${question}${Object.keys(details ?? {}).length ? ` ${JSON.stringify(details)}` : ""}`;
}

function describeQuestion({ arguments: args }: PendingApproval): string {
  const { question, options } = args as { question: string; options?: string[] };
  return options?.length ? `${question} (${options.join(" / ")})` : question;
}

/** For a command that a person may paste. Within double quotes, a shell would run what `$(…)` holds. */
const shellWord = (text: string): string => `'${text.replaceAll("'", "'\\''")}'`;

/** What the run waits for, and the commands that end the wait. */
function describeWait(approval: PendingApproval): string {
  const { id, kind, url } = approval;
  const [approve, answer] = [`agentfold approvals approve ${id}`, `agentfold approvals answer ${id} TEXT`];
  const form = howToAnswer(approval.answerSchema);
  const [what, how] = {
    approval: () => [`approval of ${describeCall(approval)}`, approve],
    question: () => [`an answer: ${describeQuestion(approval)}${form && `\n${indented(form, 2)}`}`, answer],
    "sign-in": () => [`a sign-in for ${approval.tool}`, url],
    "client-tool": () => [`the result of ${describeCall(approval)}`, answer],
  }[kind ?? "approval"]();
  return `Waiting for ${what}\n  ${how}\n  agentfold approvals reject ${id}`;
}

export const describeStart = ({
  name,
  kind,
  arguments: args,
}: Pick<ToolCall, "name" | "kind" | "arguments">): string =>
  kind === "step" || kind === "receive" ? `→ ${kind} ${name}` : `→ ${name} ${JSON.stringify(args ?? {}).slice(0, 200)}`;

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

/** Prints how a run stands, and returns the exit status for that. */
export function report(result: RunResult, asJson: boolean): number {
  const { status, output, data, error, approvals, files } = result;
  if (asJson) printJson(result);
  else {
    if (data !== undefined) printJson(data);
    else if (output) print(withLabel(result, output));
    if (noticeOfHandover(result)) tell(noticeOfHandover(result));
    for (const { name } of result.action ? [] : files) tell(`Attached: ${name}`);
    if (error) tell(error.message);
    if (status === "cancelled") tell("The run was cancelled.");
    if (status === "queued") tell(QUEUED);
    for (const approval of approvals.slice(0, MOST_DESCRIBED)) tell(describeWait(approval));
    if (approvals.length > MOST_DESCRIBED)
      tell(`${approvals.length} wait in all. To see them:\n  agentfold approvals list --run ${result.runId}`);
    const [first] = approvals;
    if (first && alikeOf(first, approvals).length > 1)
      tell(
        `To approve all calls of that tool at once:\n  agentfold approvals approve --run ${result.runId} --tool ${first.tool}`,
      );
    if (result.waits?.some(isUnattended))
      tell(`${noticeOfWaits(result)} A server carries it on from there: ${result.runId}`);
    for (const { key } of result.waits?.filter(({ key }) => key).slice(0, 1) ?? [])
      tell(`  agentfold signal ${shellWord(key ?? "")} --value JSON`);
  }
  if (status === "waiting" || status === "queued") return EXIT.waiting;
  return status === "completed" ? EXIT.done : EXIT.failed;
}
