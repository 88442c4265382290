// `/ag-ui`. The thread's id is the session's.
import { hash } from "node:crypto";
import * as z from "zod/mini";
import type { Decision } from "../../core/api/run.ts";
import { invalidRequest, notFound } from "../../core/errors/refusals.ts";
import { holdsHugeNumber } from "../../core/json/exact-json.ts";
import { isRecord } from "../../core/json/json-schema.ts";
import { mayDecide } from "../../runtime/access/rules.ts";
import type { RunRecord } from "../../runtime/store/store.ts";
import { behaviour } from "../route.ts";
import { agUiWriter } from "./ag-ui-writer.ts";
import {
  type ClientFile,
  type ClientMessage,
  checkMessageCount,
  dataUrl,
  joinTexts,
  NOT_SHOWN,
  ToolDescription,
  toToolInfo,
  uploadUrl,
} from "./client-message.ts";
import { follow } from "./follow.ts";
import { type Answers, type Asked, type Asker, rejoin, runThatAsked, type ShownRun, startTurn } from "./turn.ts";

const maybeText = z.optional(z.string());

// Loose, because a snapshot gives the client's messages back to it.
const Part = z.looseObject({
  type: z.string(),
  text: maybeText,
  source: z.optional(z.looseObject({ type: z.string(), value: z.string(), mimeType: maybeText })),
  metadata: z.optional(z.unknown()),
});

const Message = z.looseObject({
  id: z.string(),
  role: z.enum(["user", "assistant", "system", "developer", "tool", "reasoning", "activity"]),
  content: z.nullish(z.union([z.string(), z.array(Part), z.looseObject({})], "must be text or a list of parts")),
  toolCallId: maybeText,
  error: maybeText,
});
type Message = z.infer<typeof Message>;

const Resume = z.object({
  interruptId: z.string(),
  status: z.enum(["resolved", "cancelled"]),
  payload: z.optional(z.unknown()),
});
type Resume = z.infer<typeof Resume>;

const Input = z.object({
  threadId: z.string(),
  runId: z.string(),
  messages: z.array(Message),
  tools: z.optional(z.array(z.extend(ToolDescription, { name: z.string() }))),
  context: z.optional(z.array(z.object({ description: z.string(), value: z.string() }))),
  resume: z.optional(z.array(Resume)),
});
type Input = z.infer<typeof Input>;

const Verdict = z.object({
  approved: z.boolean(),
  reason: maybeText,
  editedArgs: z.optional(z.record(z.string(), z.unknown())),
});

const partsOf = ({ content }: Message): z.infer<typeof Part>[] => (Array.isArray(content) ? content : []);

const textIn = (message: Message): string =>
  typeof message.content === "string" ? message.content : joinTexts(partsOf(message).map(({ text }) => text));

function toClientFile({ source, metadata }: z.infer<typeof Part>): ClientFile {
  const { type, value = "", mimeType = "" } = source ?? {};
  const url = type === "data" ? dataUrl(mimeType, value) : type === "file" ? uploadUrl(value) : value;
  return { url, name: isRecord(metadata) && typeof metadata.filename === "string" ? metadata.filename : undefined };
}

function toClientMessages(message: Message): ClientMessage[] {
  const role = message.role === "developer" ? "system" : message.role;
  if (role !== "user" && role !== "assistant" && role !== "system") return [];
  const files = partsOf(message).flatMap((part) => (part.type === "text" ? [] : toClientFile(part)));
  return [{ id: message.id, role, text: textIn(message), files }];
}

function toDecision({ kind }: Asked, { interruptId, status, payload }: Resume): Decision | undefined {
  if (status === "cancelled") return { decision: "reject" };
  // A client has to address every interrupt, also one that it only waits for.
  if (payload === undefined) return undefined;
  if (holdsHugeNumber(payload))
    throw invalidRequest(
      `The payload for ${interruptId} holds a number that is too long to be exact: send it as a string.`,
    );
  if (kind === "question") return { decision: "approve", answer: isRecord(payload) ? payload.answer : payload };
  const { data } = Verdict.safeParse(payload);
  if (!data) throw invalidRequest(`The payload for ${interruptId} must be { approved, reason?, editedArgs? }.`);
  if (kind === "sign-in" && data.approved) return { decision: "approve", answer: data.reason || undefined };
  return { decision: data.approved ? "approve" : "reject", reason: data.reason, arguments: data.editedArgs };
}

function answersIn({ messages, resume = [] }: Input): Answers {
  const entryFor = ({ id }: Asked) => resume.find(({ interruptId }) => interruptId === id);
  const resultFor = ({ kind, callId }: Asked) =>
    kind === "client-tool"
      ? messages.findLast((said) => said.role === "tool" && said.toolCallId === callId)
      : undefined;
  return {
    knows: (request) => (entryFor(request) ?? resultFor(request)) !== undefined,
    answerTo(request) {
      const [entry, result] = [entryFor(request), resultFor(request)];
      if (!result) return entry && toDecision(request, entry);
      if (result.error) return { decision: "reject", reason: result.error };
      const hasFiles = partsOf(result).some(({ type }) => type !== "text");
      return { decision: "approve", answer: joinTexts([textIn(result), hasFiles ? NOT_SHOWN : ""]) };
    },
  };
}

/** The run that the interrupts came from. To cancel one that is another's to decide withdraws the whole request. */
async function interruptedRun(asker: Asker, { threadId, resume = [] }: Input): Promise<RunRecord | undefined> {
  const { engine, caller } = asker;
  let run: RunRecord | undefined;
  // Each costs a query, so one that is listed again counts once.
  for (const { interruptId, status } of new Map(
    resume.toReversed().map((entry) => [entry.interruptId, entry]),
  ).values()) {
    run = await runThatAsked(asker, interruptId);
    if (run?.sessionId !== threadId) throw notFound("interrupt in this thread");
    const stored = status === "cancelled" ? await engine.host.store.approvals.get(interruptId) : undefined;
    if (stored?.isPending && !mayDecide(caller, stored.deciders)) await engine.runs.cancel(run);
  }
  return run;
}

async function turnFor(asker: Asker, input: Input): Promise<ShownRun> {
  const { threadId, runId, messages, tools = [], context = [] } = input;
  const interrupted = await interruptedRun(asker, input);
  const last = messages.findLast(({ role }) => role === "user" || role === "assistant" || role === "tool");
  if (last?.role !== "user") {
    const run = interrupted ?? (await asker.engine.runs.current(asker.caller, threadId));
    if (!run) throw invalidRequest("A new thread's messages must end with one from the user.");
    return rejoin(asker, run, answersIn(input));
  }
  const notes = context.map(
    ({ description, value }): ClientMessage => ({ role: "system", text: `${description}:\n${value}` }),
  );
  return startTurn(asker, {
    sessionId: threadId,
    messages: [...messages.flatMap(toClientMessages), ...notes],
    clientTools: tools.map((tool) => toToolInfo(tool.name, tool)),
    answers: answersIn(input),
    // The same request again gets the same run.
    idempotencyKey: hash("sha256", JSON.stringify([threadId, runId, last]), "base64url"),
  });
}

export const RUN = behaviour({
  body: Input,
  mayRound: true,
  screen: checkMessageCount,
  replies: { 200: ["text/event-stream"] },
  errorBody: (error) => ({ type: "RUN_ERROR", ...error }),
  errorSchema: "AgUiError",
  async handle(asker) {
    asker.engine.runs.checkRoomForStream(asker.caller);
    const turn = await turnFor(asker, asker.body);
    asker.room.keepBody();
    return follow(asker, turn, agUiWriter(asker.body, turn, asker.request.basePath));
  },
});
