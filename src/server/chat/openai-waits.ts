// This protocol has no approvals or questions, so they are put to the user in words, and read from the next message.
import type { Decision, PendingApproval } from "../../core/api/run.ts";
import { answerIn, howToAnswer } from "../../core/text/answer-form.ts";
import { fenced } from "../../core/text/markdown.ts";
import { signInCodeIn } from "../../core/text/sign-in-code.ts";
import { joinTexts } from "./client-message.ts";

const REFERENCE = /\n\n\(Reference: (approval_\w+(?: approval_\w+)*)\)\s*$/;
const COMMAND = /^(?:(approve|continue)[.!]?|reject[.!]?|reject[:,]\s*(.*))$/is;

/** The ids of what a reply of ours asked about. */
export const referencesIn = (text: string): string[] => REFERENCE.exec(text)?.[1]?.split(" ") ?? [];

/** Ends a reply whose session is with staff, for a client that would otherwise start a new session with each message. */
export const referenceTo = (runId: string): string => `(Reference: ${runId})`;

export const runReferredToIn = (text: string): string | undefined => /\(Reference: (run_\w+)\)\s*$/.exec(text)?.[1];

/** A model that knew the ids could word a request of its own around them. */
export const withoutReference = (text: string): string =>
  text.replace(/\n{0,2}\(Reference: (?:approval|run)_[\w ]*\)/g, "");

export const isCommand = (text: string, { kind }: PendingApproval): boolean =>
  COMMAND.test(text.trim()) || (kind === "sign-in" && !!signInCodeIn(text));

export function decisionIn(text: string, { kind, answerSchema }: PendingApproval): Decision | undefined {
  if (kind === "question" || (kind === "sign-in" && signInCodeIn(text)))
    return { decision: "approve", answer: answerIn(text, answerSchema) };
  const [command, word, reason] = COMMAND.exec(text.trim()) ?? [];
  if (!command) return undefined;
  if (!word) return { decision: "reject", reason };
  return word.toLowerCase() === "approve" || kind === "sign-in" ? { decision: "approve" } : undefined;
}

function describe(asked: PendingApproval[], isDecidable: boolean): string {
  const [{ kind, url, answerSchema, arguments: first }] = asked as [PendingApproval];
  if (kind === "sign-in")
    return `Sign in at ${url} and then reply with the code that you are shown, or else "continue".`;
  if (kind === "question") {
    const { question, options = [] } = first as { question: string; options?: string[] };
    return joinTexts([question, options.map((option) => `- ${option}`).join("\n"), howToAnswer(answerSchema)]);
  }
  const calls = asked.map(({ tool, question = tool, arguments: args, parsedArguments = args }) =>
    `${question} ${JSON.stringify(parsedArguments) ?? ""}`.trim(),
  );
  const next = isDecidable
    ? 'Reply "approve", or "reject: " and a reason.'
    : 'Someone else has to decide. Reply "continue" to see whether they have.';
  return joinTexts(["This needs approval:", fenced(calls.join("\n"), "text"), next]);
}

/** Asks for one kind of reply at a time, so that the user's next message can mean only one thing. */
export function askAbout(pending: PendingApproval[], decidable: Set<string>): string {
  const personal = pending.find(({ kind }) => kind);
  const own = pending.filter(({ id }) => decidable.has(id));
  const asked = personal ? [personal] : own.length ? own : pending;
  return `${describe(asked, own.length > 0)}\n\n(Reference: ${asked.map(({ id }) => id).join(" ")})`;
}
