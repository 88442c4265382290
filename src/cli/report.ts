// How the verbs word a run, its calls and what it waits for.
import { alikeOf } from "../core/api/alike-approvals.ts";
import type { PendingApproval, RunResult, ToolCall } from "../core/api/run.ts";
import { howToAnswer } from "../core/text/answer-form.ts";
import { noticeOfHandover, withLabel } from "../core/text/handover.ts";
import { isUnattended, noticeOfWaits } from "../core/text/waits.ts";
import { indented, print, printJson, tell } from "./output.ts";
import { EXIT } from "./verb.ts";

const MOST_DESCRIBED = 5;

const QUEUED = `The message is queued behind a run that waits for approval, in a workflow, for its provider, or for a server of another environment.
See "agentfold approvals list". Once that run has ended, a server or this session's next invoke takes the message up.`;

export function describeCall({ tool, question, arguments: args, parsedArguments = args }: PendingApproval): string {
  if (!question) return `${tool} ${JSON.stringify(parsedArguments)}`;
  const { question: repeated, ...others } = Object(args);
  const details = repeated === question ? others : args;
  return `${tool}: ${question}${Object.keys(details ?? {}).length ? ` ${JSON.stringify(details)}` : ""}`;
}

export function describeQuestion({ arguments: args }: PendingApproval): string {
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

/** `longest` is for the arguments. */
export function describeStart(
  { name, kind, arguments: args }: Pick<ToolCall, "name" | "kind" | "arguments">,
  longest = 200,
): string {
  if (kind === "step" || kind === "receive") return `→ ${kind} ${name}`;
  return `→ ${name} ${JSON.stringify(args ?? {}).slice(0, longest)}`;
}

/** A line for each call with its status, and below it those that it has made. */
export const callLines = (calls: ToolCall[]): string[] =>
  calls.flatMap((call) => [
    `${describeStart(call, Infinity)} (${call.status})`,
    ...callLines(call.toolCalls ?? []).map((line) => `  ${line}`),
  ]);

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
