// Approvals, questions and sign-ins in a chat. A button only types the reply for whoever presses it.

import type { Button } from "../../core/api/platform.ts";
import type { Decision } from "../../core/api/run.ts";
import { BACKGROUND_SESSIONS } from "../../core/api/session.ts";
import { isAgentfoldError } from "../../core/errors/error.ts";
import { answerIn, fieldsOf, howToAnswer, labelOf } from "../../core/text/answer-form.ts";
import { escaped, fenced } from "../../core/text/markdown.ts";
import { signInCodeIn } from "../../core/text/sign-in-code.ts";
import { decide, pendingApprovals } from "../../engine/approvals.ts";
import type { Engine } from "../../engine/engine.ts";
import { type NewJob, REMEMBERED_MS } from "../../engine/store/jobs.ts";
import type { StoredApproval } from "../../engine/store/store.ts";
import { type Caller, mayDecide } from "../../runtime/access/rules.ts";
import { digest, originOf } from "./delivery.ts";
import type { Gateway } from "./gateway.ts";
import { post, type Recipient } from "./outbox.ts";

const REPLY = /^(approve|reject|answer) +`?([\da-f]{6}|[\da-f]{32})\b`?[.:,]?\s*(.*)$/is;
const LONGEST_LABEL = 20;
const NOBODY_TOLD =
  'No sender under "roles" may decide this approval, so none was sent it. It waits in the web app and in "agentfold approvals".';

export const isDecision = (text: string): boolean => REPLY.test(text);

/** Short enough to type. It grants nothing: who replies is checked. */
async function codeOf({ memory }: Gateway, { id, expiresAt }: StoredApproval): Promise<string> {
  const short = digest(id).slice(0, 6);
  const code = ((await memory.get(`code ${short}`)) ?? id) === id ? short : digest(id);
  await memory.set(`code ${code}`, id, expiresAt - Date.now() + REMEMBERED_MS);
  return code;
}

function optionsOf({ arguments: { options }, answerSchema }: StoredApproval): string[] {
  const [field] = fieldsOf(answerSchema);
  if (answerSchema) return field && field.name === undefined ? field.choices.map(labelOf) : [];
  return Array.isArray(options) ? options : [];
}

const askedKey = (thread: string, owner: string): string => `asked ${digest(thread, owner)}`;

/** The jobs that tell a thread what a run waits for, and those who may decide what they need to know. */
export async function announce(
  engine: Engine,
  gateway: Gateway,
  thread: string,
  wait: StoredApproval,
): Promise<NewJob[]> {
  const { id, tool, kind, question, deciders, run } = wait;
  const { platform, memory } = gateway;
  const origin = originOf(run.caller);
  const requester = origin?.gateway === gateway.name ? run.caller.user.id : undefined;
  // A schedule declines these by itself, and nobody here could answer.
  if (kind && !requester && !question) return [];
  const code = await codeOf(gateway, wait);
  const isPrivate = requester !== undefined && origin?.thread === thread && origin.isPrivate;
  const tell = (to: Recipient, text: string): NewJob[] => post(gateway, to, id, { text });
  const offer = (to: Recipient, text: string, buttons: Button[], otherwise: string): NewJob[] =>
    buttons.length && buttons.length <= (platform.maxButtons ?? 0)
      ? [...tell(to, text), ...post(gateway, to, `${id} buttons`, { text: `Request ${code}`, buttons })]
      : tell(to, `${text}\n\n${otherwise}`.trim());

  if (kind === "question") {
    const key = askedKey(thread, run.caller.owner);
    const earlier = (await memory.get<string[]>(key)) ?? [];
    await memory.set(key, [...new Set([...earlier, id])].slice(-20), wait.expiresAt - Date.now());
    const options = optionsOf(wait);
    const form = options.length ? "" : howToAnswer(wait.answerSchema);
    // There, a plain message is taken for no answer.
    const isByCode = !requester || gateway.call;
    const text = [
      `${wait.arguments.question}\n`,
      ...options.map((option, index) => `${index + 1}. ${option}`),
      ...(form ? [fenced(form, "text")] : []),
      ...(isByCode ? [`Start your reply with \`answer ${code}\`.`] : []),
    ].join("\n");
    const buttons = options.map((option, index) => ({
      label: `${index + 1}. ${option}`.slice(0, LONGEST_LABEL).toWellFormed(),
      value: `answer ${code} ${index + 1}`,
    }));
    return offer({ thread }, text, buttons, "");
  }

  if (kind) {
    // Whoever has the link can spoil the requester's attempt with one of their own.
    const link = `Sign in to let me use \`${tool}\`, and send me the code that you are then shown: <${wait.url}>`;
    if (isPrivate) return tell({ thread }, link);
    if (requester && platform.privateThread)
      return [
        ...tell({ senderId: requester }, link),
        ...tell({ thread }, "I have sent you a private link to sign in."),
      ];
    const reason = "The user has to sign in, and there is no private way to send them the link.";
    await decide(engine.host, engine.runs, run.caller, id, { decision: "reject", reason });
    return [];
  }

  const buttons = ["Approve", "Reject"].map((label) => ({ label, value: `${label.toLowerCase()} ${code}` }));
  const howTo = `Reply \`approve ${code}\` or \`reject ${code}\`.`;
  const who = escaped(run.caller.user.name ?? run.caller.user.id);
  const args = wait.parsedArguments ?? wait.arguments;
  const shown = question && !Object.keys(args).length ? "" : fenced(JSON.stringify(args, null, 2), "json");
  const asking = question ? `\`${tool}\` asks, for ${who}: ${escaped(question)}` : `Approve \`${tool}\` for ${who}?`;
  const details = `${asking}\n\n${shown}`.trim();
  // What a workflow asks is only for those who may decide it.
  const isExposed = !question && !wait.hidden && engine.host.settings.expose?.includes(tool);
  const requesterDecides = mayDecide(run.caller, deciders);
  if (isPrivate && requesterDecides) return offer({ thread }, details, buttons, howTo);
  if (isExposed && !isPrivate) return offer({ thread }, details, buttons, howTo);
  const staff = gateway.staff.filter((senderId) => {
    const caller = gateway.callerOf({ id: senderId });
    return caller && mayDecide(caller, deciders);
  });
  const told = new Set(platform.privateThread && (requester && requesterDecides ? [requester] : staff));
  if (platform.privateThread && !told.size) gateway.log.warn(NOBODY_TOLD, { tool, approvalId: id });
  return [
    ...tell(
      { thread },
      `\`${tool}\` is waiting for approval (request ${code}). ${platform.privateThread ? "" : howTo}`,
    ),
    ...[...told].flatMap((senderId) => offer({ senderId }, details, buttons, howTo)),
  ];
}

function answerTo(wait: StoredApproval, text: string, isPick: boolean): Decision {
  const options = optionsOf(wait);
  const picked = /^\d+$/.test(text) && (isPick || !options.includes(text)) ? options[Number(text) - 1] : undefined;
  return { decision: "approve", answer: answerIn(picked ?? text, wait.answerSchema) };
}

/** The code may come in the thread or in the private chat that got the link, so the sender alone says what it is for. */
async function takeSignInCode({ host, runs }: Engine, caller: Caller, answer: string): Promise<string | undefined> {
  const { owner } = caller;
  const pending = await host.store.approvals.pending({ keys: [owner], owner, limit: 200 });
  const byLink = new Map(pending.filter(({ kind }) => kind === "sign-in").map(({ url, id }) => [url, id]));
  let refusal: string | undefined;
  for (const id of byLink.values()) {
    try {
      await decide(host, runs, caller, id, { decision: "approve", answer });
      return "You are signed in.";
    } catch (error) {
      if (!isAgentfoldError(error) || error.code.startsWith("storage-")) throw error;
      refusal = error.message;
    }
  }
  return refusal;
}

/** "approve 100234" may name an order. But to somebody who has requests to decide, a model might claim to have decided one. */
async function refuseUnknown({ host }: Engine, caller: Caller, code: string): Promise<string | undefined> {
  const { approvals } = await pendingApprovals(host.store.approvals, caller, { limit: 1 });
  if (!approvals.length) return undefined;
  return `There is no request ${code} here, so nothing was decided. If you did not mean a request, use other words.`;
}

/** Undefined if the text is no reply to a request. Otherwise what to tell the sender, which may be nothing. */
export async function takeDecision(
  engine: Engine,
  gateway: Gateway,
  caller: Caller,
  text: string,
): Promise<string | undefined> {
  if (signInCodeIn(text)) return takeSignInCode(engine, caller, text);
  const [, word = "", code, rest = ""] = REPLY.exec(text.replace(/^`|`$/g, "")) ?? [];
  const id = code && (await gateway.memory.get<string>(`code ${code.toLowerCase()}`));
  const verb = word.toLowerCase();
  if (!id) return code && verb !== "answer" ? refuseUnknown(engine, caller, code) : undefined;
  const wait = await engine.host.store.approvals.get(id);
  // "approve abc123 but only half" approves nothing that the sender meant.
  if (verb === "approve" && rest) return `To approve, send only \`approve ${code}\`.`;
  const given: Decision =
    verb === "answer" && wait
      ? answerTo(wait, rest, true)
      : { decision: verb === "approve" ? "approve" : "reject", reason: rest || undefined };
  try {
    await decide(engine.host, engine.runs, caller, id, given);
    return verb === "answer" ? "" : `Request ${code} is ${verb === "approve" ? "approved" : "rejected"}.`;
  } catch (error) {
    if (!isAgentfoldError(error) || error.code.startsWith("storage-")) throw error;
    return error.code === "not-found" ? `You may not decide on request ${code}.` : error.message;
  }
}

/** Takes the message as the answer to the oldest question that its sender was asked in this thread, if there is one. */
export async function takeAnswer(
  { host, runs }: Engine,
  { memory }: Gateway,
  caller: Caller,
  message: { key: string; thread: string; text: string; sessionId: string },
): Promise<boolean> {
  const asked = (await memory.get<string[]>(askedKey(message.thread, caller.owner))) ?? [];
  // After a crash, the message must not also answer the next question, or start a run.
  const answered = asked.length ? await memory.get<string>(`answered ${message.key}`) : undefined;
  for (const id of answered ? [answered] : asked) {
    const wait = await host.store.approvals.get(id);
    if (!wait?.isPending) continue;
    // Whoever has left a session, as by /new, has left its question too. Routines and background calls have their own.
    const { sessionId, caller: asker } = wait.run;
    const isApart = asker.user.attributes.scheduledBy || sessionId.startsWith(BACKGROUND_SESSIONS);
    if (sessionId !== message.sessionId && !isApart) continue;
    await memory.set(`answered ${message.key}`, id, REMEMBERED_MS);
    await decide(host, runs, caller, id, answerTo(wait, message.text, false));
    return true;
  }
  return answered !== undefined;
}
