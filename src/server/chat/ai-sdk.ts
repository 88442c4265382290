// `/api/chat`, for the AI SDK's `useChat`. The chat's id is the session's.
import * as z from "zod/mini";
import type { Decision } from "../../core/api/run.ts";
import type { DecidedCall, SessionMessage } from "../../core/api/session.ts";
import { invalidRequest, notFound } from "../../core/errors/refusals.ts";
import { labelOf } from "../../core/text/handover.ts";
import type { Reply } from "../exchange.ts";
import { behaviour } from "../route.ts";
import { readSession } from "../session-routes.ts";
import { aiSdkWriter, errorTextOf, filePart, takesOutput } from "./ai-sdk-writer.ts";
import { type ClientMessage, checkMessageCount, joinTexts, ToolDescription, toToolInfo } from "./client-message.ts";
import { follow } from "./follow.ts";
import { type Answers, type Asker, ignoring, isRunId, rejoin, type ShownRun, startTurn } from "./turn.ts";

const maybeText = z.optional(z.string());

const Part = z.object({
  type: z.string(),
  text: maybeText,
  url: maybeText,
  filename: maybeText,
  toolCallId: maybeText,
  state: maybeText,
  providerExecuted: z.optional(z.boolean()),
  output: z.optional(z.unknown()),
  errorText: maybeText,
  approval: z.optional(z.object({ id: z.string(), approved: z.optional(z.boolean()), reason: maybeText })),
});
type Part = z.infer<typeof Part>;

const Message = z.object({ id: z.string(), role: z.enum(["user", "assistant", "system"]), parts: z.array(Part) });
type Message = z.infer<typeof Message>;

// Front ends add keys of their own, as assistant-ui does `metadata`, `config` and `callSettings`.
const Chat = z.object({
  id: z.string(),
  messages: z.array(Message).check(z.minLength(1)),
  trigger: z.optional(z.enum(["submit-message", "regenerate-message"])),
  messageId: maybeText,
  system: maybeText,
  tools: z.optional(z.record(z.string(), ToolDescription)),
});

const toClientMessage = ({ id, role, parts }: Message): ClientMessage => ({
  id,
  role,
  text: joinTexts(parts.map(({ type, text }) => (type === "text" ? text : ""))),
  files: parts.flatMap(({ type, url = "", filename }) => (type === "file" ? [{ url, name: filename }] : [])),
});

function outputOf({ state, output, errorText, providerExecuted }: Part): Decision | undefined {
  if (providerExecuted) return undefined;
  if (state === "output-available") return { decision: "approve", answer: output ?? null };
  return state === "output-error" ? { decision: "reject", reason: errorText } : undefined;
}

function verdictOf({ state, approval }: Part, kind?: string): Decision | undefined {
  if (state !== "approval-responded" || approval?.approved === undefined) return undefined;
  // A response to an approval has no other place for a sign-in's code.
  if (kind === "sign-in" && approval.approved) return { decision: "approve", answer: approval.reason || undefined };
  return { decision: approval.approved ? "approve" : "reject", reason: approval.reason };
}

function answersIn(messages: Message[]): Answers {
  let parts: Map<string | undefined, Part> | undefined;
  const partFor: (request: Parameters<Answers["knows"]>[0]) => Part | undefined = (request) => {
    parts ??= new Map(messages.flatMap((message) => message.parts.map((part) => [part.toolCallId, part])));
    const part = parts.get(request.callId);
    return (takesOutput(request) ? !part?.providerExecuted : part?.approval?.id === request.id) ? part : undefined;
  };
  return {
    knows: (request) => partFor(request) !== undefined,
    answerTo(request) {
      const part = partFor(request);
      return part && (takesOutput(request) ? outputOf(part) : verdictOf(part, request.kind));
    },
  };
}

const reply = (asker: Asker, turn: ShownRun): Reply =>
  follow(asker, turn, aiSdkWriter(turn.run.id, asker.request.basePath), { "x-vercel-ai-ui-message-stream": "v1" });

async function continueMessage(asker: Asker, chatId: string, message: Message): Promise<ShownRun> {
  if (!isRunId(message.id) || !message.parts.some((part) => outputOf(part) ?? verdictOf(part)))
    throw invalidRequest("There is nothing to answer. End with a user's message, a tool's output or an approval.");
  const run = await asker.engine.runs.find(asker.caller, message.id);
  if (run.sessionId !== chatId) throw notFound("run in this chat");
  const turn = await rejoin(asker, run, answersIn([message]));
  if (!turn.shown) throw invalidRequest("The run never asked for this output or approval.");
  return turn;
}

export const SEND = behaviour({
  body: Chat,
  mayRound: true,
  screen: checkMessageCount,
  headers: { "Idempotency-Key": "A key that you have used before answers with that run, and starts none." },
  replies: { 200: ["text/event-stream"] },
  async handle(asker) {
    const { id, messages, trigger, messageId, system = "", tools = {} } = asker.body;
    asker.engine.runs.checkRoomForStream(asker.caller);
    const last = messages.findLast(({ role }) => role !== "system");
    const subject = messages.find((message) => message.id === messageId) ?? last;
    if (subject?.role === "assistant") return reply(asker, await continueMessage(asker, id, subject));
    if (last?.role !== "user") throw invalidRequest("The messages must end with one from the user.");
    const turn = await startTurn(asker, {
      sessionId: id,
      messages: [{ role: "system", text: system }, ...messages.map(toClientMessage)],
      clientTools: Object.entries(tools).map(([name, tool]) => toToolInfo(name, tool)),
      isRedo: trigger === "regenerate-message" || messageId !== undefined,
      answers: answersIn(messages),
    });
    return reply(asker, turn);
  },
});

export const RESUME = behaviour({
  replies: { 200: ["text/event-stream"], 204: [] },
  async handle(asker) {
    const { engine, caller, id } = asker;
    // Also one that has ended: it may have done so while the client was away.
    const run = await engine.runs.current(caller, id);
    if (!run) return { status: 204 };
    engine.runs.checkRoomForStream(caller);
    return reply(asker, await rejoin(asker, run));
  },
});

function toolPart({ id, name, arguments: input = {}, status, result }: DecidedCall): object {
  const call = { type: `tool-${name}`, toolCallId: id, input, providerExecuted: true };
  if (status === "pending") return { ...call, state: "input-available" };
  if (status === "ok") return { ...call, state: "output-available", output: result ?? null };
  return { ...call, state: "output-error", errorText: errorTextOf(result) };
}

interface UiMessage {
  id: string;
  role: string;
  parts: object[];
}

/** All of a run's steps are one message, so a turn is given only once it is whole. */
async function* toUiMessages(messages: AsyncIterable<SessionMessage>, basePath: string): AsyncGenerator<UiMessage> {
  const made = new Map<string, UiMessage>();
  let [index, turn] = [-1, ""];
  for await (const { role, author, runId, messageId, text, files, toolCalls, isReplaced } of messages) {
    index++;
    if (isReplaced) continue;
    if (runId !== turn) {
      yield* made.values();
      made.clear();
      turn = runId;
    }
    const id = role === "assistant" ? runId : (messageId ?? `message-${index}`);
    if (!made.has(id)) made.set(id, { id, role, parts: [] });
    made
      .get(id)
      ?.parts.push(
        ...(role === "assistant" ? [{ type: "step-start" }] : []),
        ...(text ? [{ type: "text", text: labelOf(author) + text }] : []),
        ...toolCalls.map(toolPart),
        ...files.map((file) => filePart(file, basePath)),
      );
  }
  yield* made.values();
}

export const READ = behaviour({
  replies: { 200: ["application/json"] },
  async handle(asker) {
    const { engine, caller, request, id } = asker;
    const session = await engine.sessions.find(caller, id, caller.owner).catch(ignoring("not-found"));
    const messages = session ? toUiMessages((await readSession(asker, session)).messages, request.basePath) : [];
    return { json: { messages } };
  },
});
