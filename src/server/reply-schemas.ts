import * as z from "zod/mini";
import { RATINGS } from "../core/api/feedback.ts";
import {
  type RunEvent as Event,
  type FileInfo as File,
  type RunResult as Result,
  WAIT_REASONS,
} from "../core/api/run.ts";
import type { ApprovalPage, Session, SessionPage } from "../core/api/session.ts";

const text = z.string();
const maybeText = z.optional(text);
const maybeFlag = z.optional(z.boolean());
// Guests do not always see arguments and results.
const hidden = z.optional(z.unknown()) as z.ZodMiniType<unknown>;
const Person = z.object({ id: text, name: maybeText });
const Problem = z.object({ code: text, message: text });
const FileInfo = z.object({ id: text, name: text, mediaType: text, size: z.number() }) satisfies z.ZodMiniType<File>;
const APPROVAL = {
  id: text,
  tool: text,
  arguments: hidden,
  parsedArguments: z.optional(z.unknown()),
  kind: z.optional(z.enum(["question", "sign-in", "client-tool"])),
  question: maybeText,
  answerSchema: z.optional(z.record(z.string(), z.any())),
  hidden: maybeFlag,
  isForOthers: maybeFlag,
  url: maybeText,
  agent: maybeText,
};
const MARKS = {
  kind: z.optional(z.enum(["step", "generate", "delegate", "approve", "ask", "sleep", "receive"])),
  hidden: maybeFlag,
};
const Waits = z.optional(z.array(z.object({ on: z.enum(WAIT_REASONS), key: maybeText, until: maybeText })));
const CALL = {
  ...MARKS,
  id: text,
  name: text,
  arguments: hidden,
  status: z.enum(["pending", "ok", "error", "rejected", "unknown"]),
  result: z.optional(z.unknown()),
  backgroundRunId: maybeText,
  toolCalls: z.optional(z.array(z.any())),
};
const SESSION = {
  id: text,
  owner: text,
  title: text,
  pinned: z.optional(z.boolean()),
  createdAt: text,
  updatedAt: text,
};

const Decision = z.object({
  decision: z.enum(["approve", "reject", "expire"]),
  by: z.optional(Person),
  at: text,
  reason: maybeText,
});

const Sources = z.array(z.object({ title: text, url: maybeText }));

const Author = z.union([z.object({ type: z.literal("staff"), name: text }), z.object({ type: z.literal("system") })]);

export const HandoverState = z.object({
  status: z.enum(["waiting", "taken", "released", "expired", "left"]),
  staff: maybeText,
});

export const Message = z.object({
  role: z.enum(["user", "assistant"]),
  runId: text,
  at: text,
  text,
  author: z.optional(Author),
  reasoning: maybeText,
  sources: z.optional(Sources),
  files: z.array(FileInfo),
  toolCalls: z.array(z.object({ ...CALL, approval: z.optional(Decision), isRefused: maybeFlag })),
  messageId: maybeText,
  isReplaced: z.optional(z.boolean()),
  ending: z.optional(z.enum(["failed", "cancelled"])),
});

export const RunStatus = z.enum(["queued", "running", "waiting", "completed", "failed", "cancelled"]);

const Feedback = z.object({ rating: z.enum(RATINGS), comment: maybeText, at: text });

const Run = z.object({
  feedback: z.optional(Feedback),
  runId: text,
  status: RunStatus,
  tool: maybeText,
  handover: z.optional(HandoverState),
  error: z.optional(Problem),
  approvals: z.array(z.object(APPROVAL)),
  waits: Waits,
  command: maybeText,
  unread: z.optional(z.array(text)),
  lastEventId: maybeText,
  queued: z.optional(z.object({ text, files: z.array(FileInfo), startAt: text })),
});

const Approval = z.object({
  ...APPROVAL,
  runId: text,
  sessionId: text,
  owner: text,
  requester: z.extend(Person, { tenant: maybeText }),
  requestedAt: text,
  expiresAt: text,
});

const RunResult = z.object({
  runId: text,
  sessionId: text,
  status: RunStatus,
  output: text,
  author: z.optional(Author),
  handover: z.optional(HandoverState),
  data: z.optional(z.unknown()),
  files: z.array(FileInfo),
  sources: z.optional(Sources),
  toolCalls: z.array(z.object(CALL)),
  approvals: z.array(z.object(APPROVAL)),
  waits: Waits,
  usage: z.object({
    inputTokens: z.number(),
    outputTokens: z.number(),
    cacheReadTokens: z.optional(z.number()),
    cacheWriteTokens: z.optional(z.number()),
    reasoningTokens: z.optional(z.number()),
  }),
  action: z.optional(
    z.union([
      z.object({ type: z.literal("switch-session"), sessionId: text }),
      z.object({ type: z.literal("save-file"), file: FileInfo }),
    ]),
  ),
  delayedBy: z.optional(Problem),
  error: z.optional(Problem),
}) satisfies z.ZodMiniType<Result>;

const event = <const Type extends Event["type"], Fields extends z.core.$ZodShape>(type: Type, fields: Fields) =>
  z.object({ type: z.literal(type), id: text, runId: text, agent: maybeText, parentCallId: maybeText, ...fields });

/** The `data` of one server-sent event. */
const RunEvent = z.discriminatedUnion("type", [
  event("run.started", { sessionId: text }),
  event("text.delta", { text, author: z.optional(Author) }),
  event("reasoning.delta", { text }),
  event("step.retried", {}),
  event("tool.started", { callId: text, name: text, arguments: hidden, ...MARKS }),
  event("tool.progress", { callId: text, message: text, hidden: maybeFlag }),
  event("tool.finished", { callId: text, name: text, status: CALL.status, result: CALL.result, ...MARKS }),
  event("sources.found", { sources: Sources }),
  event("file.created", { file: FileInfo }),
  event("approval.requested", { callId: text, approval: z.object(APPROVAL) }),
  event("approval.decided", { approvalId: text, decision: Decision.shape.decision, by: z.optional(Person), at: text }),
  event("run.waiting", { result: RunResult }),
  event("run.finished", { result: RunResult }),
]) satisfies z.ZodMiniType<Event>;

/** `satisfies` keeps these in step with the types that the routes answer with. */
export const REPLY_SCHEMAS: Record<string, z.ZodMiniType> = {
  Error: z.object({ error: z.extend(Problem, { details: z.optional(z.record(z.string(), z.any())) }) }),
  OpenAiError: z.object({ error: z.extend(Problem, { type: text, param: z.null() }) }),
  JsonRpcError: z.object({
    jsonrpc: z.literal("2.0"),
    id: z.unknown(),
    error: z.object({ code: z.number(), message: z.string(), data: z.optional(z.unknown()) }),
  }),
  AgUiError: z.extend(Problem, { type: z.literal("RUN_ERROR") }),
  Health: z.object({ status: z.literal("ok"), release: z.optional(z.string()) }),
  AgentInfo: z.looseObject({
    name: text,
    description: maybeText,
    model: maybeText,
    tools: z.optional(z.array(z.looseObject({ name: text, description: text, inputSchema: z.unknown() }))),
    subagents: z.optional(z.array(z.looseObject({ id: text, name: text, description: maybeText }))),
  }),
  FileInfo,
  RunResult,
  RunEvent,
  Feedback,
  ApprovalPage: z.object({ approvals: z.array(Approval), next: maybeText }) satisfies z.ZodMiniType<ApprovalPage>,
  ApprovalDetails: z.extend(Approval, {
    message: maybeText,
    description: maybeText,
    inputSchema: z.optional(z.unknown()),
  }),
  Me: z.looseObject({
    user: z.extend(Person, { tenant: maybeText, roles: z.array(text) }),
    owner: text,
    isMember: z.boolean(),
  }),
  DecidedMany: z.object({
    decided: z.array(z.object({ id: text, runId: text })),
    refused: z.array(z.object({ id: text, code: text, message: text })),
  }),
  Decided: z.object({ id: text, decision: z.enum(["approve", "reject"]), runId: text }),
  Profiles: z.object({
    profiles: z.array(
      z.object({ name: text, description: maybeText, model: maybeText, isCurrent: z.boolean(), problem: maybeText }),
    ),
  }),
  Credentials: z.object({
    credentials: z.array(z.object({ name: text, updatedAt: text })),
    userSecrets: z.array(text),
  }),
  SessionInfo: z.object(SESSION),
  SessionPage: z.object({ sessions: z.array(z.object(SESSION)), next: maybeText }) satisfies z.ZodMiniType<SessionPage>,
  Session: z.object({
    ...SESSION,
    handover: z.optional(z.looseObject(HandoverState.shape)),
    messages: z.array(Message),
    runs: z.array(Run),
  }) satisfies z.ZodMiniType<Session>,
};
