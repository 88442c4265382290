// Starts a run for a chat client's new message, or takes its answers to a run that waits.

import { type Decision, hasEnded, type PendingApproval, type Usage } from "../../core/api/run.ts";
import { NO_USAGE, sumUsage } from "../../core/api/usage.ts";
import type { ToolInfo } from "../../core/config/definition.ts";
import { isAgentfoldError } from "../../core/errors/error.ts";
import { decide } from "../../engine/approvals.ts";
import { missedBefore } from "../../engine/missed-turns.ts";
import type { Submission } from "../../engine/runs/runs.ts";
import {
  type Entry,
  innermost,
  isForPerson,
  type PersonWait,
  type RunRequest,
  toPending,
} from "../../runtime/log/entries.ts";
import { messageIdsOf } from "../../runtime/log/replaced-turns.ts";
import { RunState } from "../../runtime/log/run-state.ts";
import { hostOf } from "../../runtime/runs/host.ts";
import type { RunRecord } from "../../runtime/store/store.ts";
import type { RouteInput } from "../route.ts";
import { type ClientMessage, contentOf, joinTexts, toPreface } from "./client-message.ts";

export type Asker = RouteInput<unknown, unknown>;

/** A run, and how much of it the client has. */
export interface ShownRun {
  run: RunRecord;
  isNew: boolean;
  /** The client has been shown the log up to this position. */
  shown: number;
  shownUsage: Usage;
  shownOutput?: string;
  clientTools: ToolInfo[];
  /** What the client itself gave as results, by call id. A guest sees no others. */
  given: Map<string, unknown>;
  /** The ids of the client's messages, if it has sent a new one. */
  knownIds?: string[];
}

export interface NewMessage extends Pick<Submission, "sessionId" | "agent" | "outputSchema" | "idempotencyKey"> {
  /** The whole chat as the client has it. The last that is not a system message is the new one. */
  messages: ClientMessage[];
  clientTools: ToolInfo[];
  /** Set if the client says that it regenerates or edits. */
  isRedo?: boolean;
  /** For a new message that comes with answers to an earlier run. */
  answers?: Answers;
}

export type Asked = PendingApproval & { callId: string };

const askedIn = (wait: PersonWait): Asked => ({ ...toPending(wait), callId: wait.callId });

export interface Answers {
  /** Whether the client has been shown this request. */
  knows(request: Asked): boolean;
  answerTo(request: Asked): Decision | undefined;
}

/** In messages. Each costs a call of every `beforeRun` hook. */
const LONGEST_HISTORY = 1000;

export const isRunId = (id: string | undefined): id is string => id?.startsWith("run_") ?? false;

const freshTurn = (run: RunRecord, clientTools: ToolInfo[], isNew: boolean): ShownRun => ({
  run,
  isNew,
  shown: 0,
  shownUsage: NO_USAGE,
  clientTools,
  given: new Map(),
});

export const ignoring =
  (...codes: string[]) =>
  (error: unknown): undefined => {
    if (!isAgentfoldError(error) || !codes.includes(error.code)) throw error;
  };

/** Stores the answers to what the log says is pending. Whatever else the client claims has no effect. */
export async function rejoin({ engine, caller }: Asker, run: RunRecord, answers?: Answers): Promise<ShownRun> {
  const { host, runs } = engine;
  const { entries = [], undrained = [] } = (await host.store.runs.read(run.id)) ?? {};
  const state = RunState.of(entries);
  for (const entry of undrained) state.apply(entry);
  const turn = freshTurn(run, state.request.clientTools ?? [], false);
  for (const { part, waits } of state.allCalls()) {
    const answered = waits.at(-1)?.resolved;
    if (answered) turn.given.set(part.id, answered.value);
  }
  if (!answers) return turn;

  const known = entries.findLastIndex(({ entry }) => {
    const inner = innermost(entry);
    return inner.type === "wait.opened" && isForPerson(inner) && answers.knows(askedIn(inner));
  });
  const waited = known < 0 ? -1 : entries.findIndex(({ entry }, at) => at > known && entry.type === "run.waiting");
  const shown = entries.slice(0, Math.max(known, waited) + 1);
  const decisions = state.pending.map(askedIn).flatMap((request) => {
    const decision = answers.answerTo(request);
    return decision ? [{ request, decision }] : [];
  });
  for (const { request, decision } of decisions) {
    await decide(host, runs, caller, request.id, decision).catch(ignoring("already-decided"));
    turn.given.set(request.callId, decision.answer);
  }
  const { usage, output } = RunState.of(shown).result(run);
  return { ...turn, shown: shown.at(-1)?.position ?? 0, shownUsage: usage, shownOutput: output };
}

/** The log holds only what `beforeContent` has left of a message. */
async function isSaidBy(
  { host }: Asker["engine"],
  run: RunRecord,
  started: RunRequest,
  text: string,
): Promise<boolean> {
  if (started.text === text || !started.isScreened) return started.text === text;
  const { screeningFor } = await import("../../engine/runs/screen-request.ts");
  const { screen } = await screeningFor(hostOf(host, started.agent) ?? host, run);
  return started.text === (await screen({ source: "message", text }).catch(ignoring("refused")));
}

/** Whether the message is that of the unfinished run, sent again. If it replaces that run instead, ends it. */
async function isResent({ engine }: Asker, open: RunRecord, message: ClientMessage, isRedo = false): Promise<boolean> {
  if (message.id === undefined) return false;
  let earlier: Extract<Entry, { type: "run.started" }> | undefined;
  for await (const { entry } of engine.host.store.log.read(open.session, { types: ["run.started"] }))
    if (entry.type === "run.started" && messageIdsOf(entry).includes(message.id)) earlier = entry;
  if (!isRedo && earlier?.runId === open.id && (await isSaidBy(engine, open, earlier, message.text))) return true;
  if (earlier && !(await engine.runs.isReplaying(open))) await engine.runs.cancel(open).catch(ignoring("forbidden"));
  return false;
}

export async function startTurn(asker: Asker, given: NewMessage): Promise<ShownRun> {
  const { engine, caller, request } = asker;
  const { messages, clientTools, isRedo, answers, sessionId, agent, outputSchema } = given;
  const said = messages.filter(({ role }) => role !== "system");
  const message = said.pop() as ClientMessage;
  const content = contentOf(message);
  const current = sessionId === undefined ? undefined : await engine.runs.current(caller, sessionId);
  if (current && !hasEnded(current.status)) {
    if (await isResent(asker, current, message, isRedo)) return rejoin(asker, current);
    // A decision that was refused stays in the client's history, and must not block every later message.
    await rejoin(asker, current, answers).catch(ignoring("forbidden"));
  }

  // The log is the truth. The client's history is only stored when the session may lack one.
  const isContinued = current && current.status !== "failed" && current.status !== "cancelled";
  const hasOurs = message.id === undefined || said.some(({ id }) => isRunId(id));
  const unanswered = said.findLastIndex(({ role, reportOn }) => role === "assistant" || reportOn) + 1;
  const earlier = isContinued && hasOurs ? said.slice(unanswered).filter(({ id }) => id !== undefined) : said;
  const system = joinTexts(messages.map(({ role, text }) => (role === "system" ? text : "")));
  const { toolbox } = hostOf(engine.host, agent) ?? engine.host;
  const run = await engine.runs.submit(caller, {
    ...content,
    sessionId,
    agent,
    outputSchema,
    messageId: message.id,
    keepsSession: true,
    preface: toPreface(
      [{ role: "system", text: system }, ...earlier.slice(-LONGEST_HISTORY)],
      (name) => !!toolbox.get(name),
    ),
    clientTools,
    idempotencyKey: request.header("idempotency-key") ?? given.idempotencyKey,
  });
  return { ...freshTurn(run, clientTools, true), knownIds: said.flatMap(({ id }) => (isRunId(id) ? id : [])) };
}

/**
 * Resolves once a queued run starts, or to true if it is behind one that waits for approval or in a workflow.
 * A run that waits for this same client is cancelled: the user has moved on without answering.
 */
export async function isHeldUp({ engine: { runs }, request }: Asker, run: RunRecord): Promise<boolean> {
  while (run.status === "queued" && (await runs.isBlockedAtStart(run, request.onLeave))) {
    const ahead = (await runs.current(run.caller, run.sessionId)) ?? run;
    const { status, approvals } = await runs.result(ahead);
    if (status !== "waiting") continue;
    if (approvals.some(({ kind }) => !kind) || (await runs.isReplaying(ahead))) return true;
    await runs.cancel(ahead);
  }
  return false;
}

/** What others have said since the client's last message. A client that resumes has read the chat, and with it that. */
export const missedBy = async ({ engine }: Asker, { run, isNew, shown, knownIds }: ShownRun): Promise<string> =>
  isNew || shown ? missedBefore(engine.host, run, knownIds) : "";

export const HELD_UP =
  "Your message is queued. It will be answered after the one that waits for approval, in a workflow or for the model.";

/** Clients add up what each reply reports, so a run that waited reports only what it has used since. */
export function usageSince(shown: Usage, { usage }: { usage: Usage }): Usage & { totalTokens: number } {
  const since = sumUsage([usage], shown);
  return { ...since, totalTokens: since.inputTokens + since.outputTokens };
}

/** The run that asked for an approval or an answer. */
export async function runThatAsked({ engine, caller }: Asker, id: string): Promise<RunRecord | undefined> {
  const run = (await engine.host.store.approvals.get(id))?.run;
  return run?.caller.owner === caller.owner ? run : undefined;
}
