// `/v1`: the agent as an OpenAI-compatible model.
import { AgentfoldError } from "../../core/errors/error.ts";
import { invalidRequest } from "../../core/errors/refusals.ts";
import { noticeOfHandover } from "../../core/text/handover.ts";
import { errorReply } from "../error-reply.ts";
import type { Reply } from "../exchange.ts";
import { behaviour } from "../route.ts";
import { checkMessageCount, joinTexts } from "./client-message.ts";
import { decidableIn, follow } from "./follow.ts";
import { chunkWriter, completionOf, errorBody, failureOf, type ReplyForm, statusOf } from "./openai-reply.ts";
import { Completion, type Message, outputSchemaOf, textIn, toNewMessage } from "./openai-request.ts";
import { decisionIn, isCommand, referencesIn, runReferredToIn } from "./openai-waits.ts";
import {
  type Asker,
  HELD_UP,
  ignoring,
  isHeldUp,
  missedBy,
  rejoin,
  runThatAsked,
  type ShownRun,
  startTurn,
} from "./turn.ts";

const ERRORS = { errorBody, errorSchema: "OpenAiError" };
// OpenAI's clients would send the request again, and the agent would repeat what it has done.
const NO_RETRY = { "x-should-retry": "false" };
const STARTED = Math.floor(Date.now() / 1000);

const namesFor = ({ engine: { host }, caller }: Asker): string[] => [
  host.settings.name,
  ...(caller.isMember ? host.subagents.keys() : []),
];

const toModel = (id: string): object => ({ id, object: "model", created: STARTED, owned_by: "agentfold" });

function checkModel(asker: Asker, name: string): string {
  const names = namesFor(asker);
  if (names.includes(name)) return name;
  const known = names.map((each) => JSON.stringify(each)).join(" or ");
  throw new AgentfoldError("not-found", `There is no model ${JSON.stringify(name.slice(0, 100))}. Ask for ${known}.`);
}

async function withResults(asker: Asker, results: Message[]): Promise<ShownRun> {
  const texts = new Map(results.map((result) => [result.tool_call_id, textIn(result)]));
  const run = await runThatAsked(asker, results.at(-1)?.tool_call_id ?? "");
  const knows = ({ id, kind }: { id: string; kind?: string }): boolean => kind === "client-tool" && texts.has(id);
  const turn =
    run &&
    (await rejoin(asker, run, {
      knows,
      answerTo: (request) => (knows(request) ? { decision: "approve", answer: texts.get(request.id) } : undefined),
    }));
  if (turn?.shown) return turn;
  throw invalidRequest("The last tool message answers no call that this agent asked you to make.");
}

/** Undefined if the user's message is no reply to what the one before it asked. */
async function withReply(asker: Asker, asking: string, reply: string): Promise<ShownRun | undefined> {
  const ids = referencesIn(asking);
  const first = ids[0] === undefined ? undefined : await asker.engine.host.store.approvals.get(ids[0]);
  const isReply = first && (first.kind === "question" ? first.isPending : isCommand(reply, first));
  const run = isReply && (await runThatAsked(asker, first.id));
  if (!run) return undefined;
  return rejoin(asker, run, {
    knows: ({ id }) => ids.includes(id),
    answerTo: (request) => (ids.includes(request.id) ? decisionIn(reply, request) : undefined),
  });
}

/** The caller's own session that the last answer refers to, if it does. */
async function sessionReferredTo({ engine, caller }: Asker, said: Message[]): Promise<string | undefined> {
  const answer = said.findLast(({ role }) => role === "assistant");
  const runId = answer && runReferredToIn(textIn(answer));
  const run = runId ? await engine.runs.find(caller, runId).catch(ignoring("not-found")) : undefined;
  return run?.caller.owner === caller.owner ? run.sessionId : undefined;
}

async function turnFor(asker: Asker, completion: Completion): Promise<ShownRun> {
  const said = completion.messages.filter(({ role }) => role !== "system" && role !== "developer");
  const [last, before] = [said.at(-1), said.at(-2)];
  if (last?.role === "tool")
    return withResults(asker, said.slice(said.findLastIndex(({ role }) => role !== "tool") + 1));
  if (last?.role !== "user") throw invalidRequest('"messages" must end with one from the user or from a tool.');
  const replied = before?.role === "assistant" && (await withReply(asker, textIn(before), textIn(last)));
  if (replied) return replied;
  const sessionId = asker.request.header("x-session-id") ?? (await sessionReferredTo(asker, said));
  return startTurn(asker, toNewMessage(completion, sessionId));
}

async function answerWhole(asker: Asker, turn: ShownRun, form: ReplyForm): Promise<Reply> {
  const { engine, view, request } = asker;
  const isQueued = await isHeldUp(asker, turn.run);
  const result = view.result(await engine.runs.answer(turn.run, request.onLeave));
  const failure = failureOf(result);
  if (failure) return { status: statusOf(failure), json: errorBody(failure, statusOf(failure)) };
  // After a wait with no step since, the output is the one that the client has.
  const isRepeat = result.status === "waiting" && result.output === turn.shownOutput;
  const own = isQueued && result.status === "queued" ? HELD_UP : isRepeat ? "" : result.output;
  const output = joinTexts([turn.isNew ? await missedBy(asker, turn) : "", own, noticeOfHandover(result)]);
  return { json: completionOf(turn, form, { ...result, output }, await decidableIn(result, asker)) };
}

export const COMPLETE = behaviour({
  ...ERRORS,
  body: Completion,
  mayRound: true,
  screen: checkMessageCount,
  headers: {
    "X-Session-Id": "Continues this session, whose stored history then counts instead of the one in the request.",
    "Idempotency-Key": "A key that you have used before answers with that run, and starts none.",
  },
  replies: { 200: ["application/json", "text/event-stream"] },
  async handle(asker) {
    const { engine, caller, body } = asker;
    const form = {
      model: checkModel(asker, body.model),
      isStructured: outputSchemaOf(body) !== undefined,
      includesUsage: !!body.stream_options?.include_usage,
      hasSession: asker.request.header("x-session-id") !== undefined,
    };
    if (body.stream) engine.runs.checkRoomForStream(caller);
    const turn = await turnFor(asker, body);
    if (body.stream) return follow(asker, turn, chunkWriter(turn, form));
    return async () => {
      const reply = await answerWhole(asker, turn, form).catch((error: unknown) =>
        errorReply(error, engine.host.log, errorBody),
      );
      return { ...reply, headers: { ...NO_RETRY, "x-run-id": turn.run.id } };
    };
  },
});

export const LIST_MODELS = behaviour({
  ...ERRORS,
  replies: { 200: ["application/json"] },
  handle: (asker) => ({ json: { object: "list", data: namesFor(asker).map(toModel) } }),
});

export const GET_MODEL = behaviour({
  ...ERRORS,
  replies: { 200: ["application/json"] },
  handle: (asker) => ({ json: toModel(checkModel(asker, asker.id)) }),
});
