// A session is an append-only list of these. They are stored as JSON, so a change here needs a store migration.

import type {
  CallStatus,
  CommandAction,
  EndStatus,
  FileInfo,
  PendingApproval,
  RunError,
  Usage,
  Verdict,
} from "../../core/api/run.ts";
import type { User } from "../../core/api/user.ts";
import type { ToolInfo } from "../../core/config/definition.ts";
import type { JsonSchema } from "../../core/json/json-schema.ts";

/** Opaque data that a provider wants back unchanged, such as a signature. */
export type ProviderData = Record<string, unknown>;

export interface CallPart {
  type: "call";
  id: string;
  /** The provider's id for the call, when it is unique in the session. */
  wireId?: string;
  name: string;
  arguments: Record<string, unknown>;
  /** Why the arguments could not be read. Such a call is never run. */
  problem?: string;
  data?: ProviderData;
}

export interface TextPart {
  type: "text" | "reasoning";
  text: string;
  data?: ProviderData;
}

export type StepPart = TextPart | CallPart;

/** What a chat client sent before its new message. All of it has only the user's authority. */
export interface PrefaceMessage<File = FileInfo> {
  id?: string;
  role: "user" | "assistant" | "system";
  text: string;
  files?: File[];
}

/** W3C trace context. */
export interface TraceCarrier {
  traceparent: string;
  tracestate?: string;
}

export interface RunRequest {
  text: string;
  files?: FileInfo[];
  outputSchema?: JsonSchema;
  /** The name of the command that `text` calls. */
  command?: string;
  profile?: string;
  /** The subagent that answers. */
  agent?: string;
  /** The client's id for the message. One that the session has had before replaces that turn and all after it. */
  messageId?: string;
  preface?: PrefaceMessage[];
  clientTools?: ToolInfo[];
  /** The span that submitted the run, from which any process continues. */
  trace?: TraceCarrier;
}

/** The provider of a step that a command wrote. No model is sent it. */
export const BY_COMMAND = "command";

/** What it takes to write a step's request again, and to tell whether that is exact. */
export interface Sent {
  /** A hash of the instructions and the tools. */
  prompt: string;
  /** The model's. */
  setup?: string;
  /** Those that a hook chose. */
  tools?: string[];
  /** Whether a hook changed the instructions. */
  isRewritten?: boolean;
}

export interface Step {
  type: "step";
  parts: StepPart[];
  provider: string;
  model: string;
  /** The lease epoch under which the text was streamed. */
  attempt: number;
  usage: Usage;
  cost?: number;
  stoppedBy?: "length" | "filter";
  /** In milliseconds. */
  took?: number;
  sent?: Sent;
}

/** Shortens what the model is sent from here on. */
export interface Compacted extends Partial<Pick<Step, "provider" | "model" | "took">> {
  type: "compacted";
  /** The characters that each result keeps. */
  oldResults?: number;
  latestResults?: number;
  /** How many messages, from the first on, `summary` replaces. */
  summarised?: number;
  summary?: string;
  usage: Usage;
  cost?: number;
}

export interface ApprovalRequested extends PendingApproval {
  type: "approval.requested";
  callId: string;
  arguments: Record<string, unknown>;
  deciders: Deciders;
  expiresAt: number;
}

/** A caller may decide if it holds one of the keys and is not the barred owner. */
export interface Deciders {
  keys: string[];
  barred?: string;
}

export interface ApprovalDecided {
  type: "approval.decided";
  id: string;
  decision: Verdict;
  by?: User;
  decidedAt: number;
  arguments?: Record<string, unknown>;
  answer?: unknown;
  reason?: string;
}

export interface ToolStarted {
  type: "tool.started";
  callId: string;
  arguments: Record<string, unknown>;
  idempotent?: boolean;
  /** Set when the call starts anew after a sign-in. */
  isRepeat?: boolean;
}

export interface ToolOutcome {
  status: Exclude<CallStatus, "pending">;
  result: unknown;
}

export interface RunEnded {
  type: "run.ended";
  status: EndStatus;
  error?: RunError;
  data?: unknown;
  /** Set if the messages that the model has not answered are to be left out of later requests. */
  withdraws?: boolean;
}

/** What anyone may send to the process that holds a session. It logs each as it is. */
export type InboxEntry = ApprovalDecided | { type: "steered"; text: string } | { type: "cancelled" };

export type Entry =
  | ({ type: "run.started"; runId: string } & RunRequest)
  /** What `beforeRun` has left of the run's preface. */
  | { type: "preface.screened"; preface: PrefaceMessage[] }
  | { type: "run.prepared"; input?: string; context?: string; profile?: string }
  | { type: "command.started" }
  /** The command answers by itself, in the next step. `profile` holds for the session from here on. */
  | { type: "command.finished"; action?: CommandAction; profile?: string }
  | Step
  | Compacted
  | ({ type: "step.failed"; error: RunError } & Pick<Step, "provider" | "model" | "took" | "sent">)
  | { type: "step.retried" }
  | { type: "notice"; reason: "step-limit" | "invalid-output"; text: string }
  | ToolStarted
  | { type: "file.created"; callId: string; file: FileInfo; toModel?: boolean }
  | ({ type: "tool.finished"; callId: string } & ToolOutcome)
  | ApprovalRequested
  | InboxEntry
  /** An entry of the subagent's run that the call started. One log and one lease serve a run and all below it. */
  | { type: "delegated"; callId: string; entry: Entry }
  | { type: "run.waiting" }
  | RunEnded;

export interface Logged {
  /** Counts from 1 within the session. */
  position: number;
  at: number;
  entry: Entry;
}

export const filesOf = ({ preface = [], files = [] }: RunRequest): FileInfo[] => [
  ...files,
  ...preface.flatMap((message) => message.files ?? []),
];

export function textOf(parts: StepPart[], type: TextPart["type"] = "text"): string {
  let text = "";
  for (const part of parts) if (part.type === type) text += part.text;
  return text;
}

/** The entry itself, however deep in subagents it happened. */
export const innermost = (entry: Entry): Entry => (entry.type === "delegated" ? innermost(entry.entry) : entry);

export const toPending = ({ id, tool, arguments: args, kind, url, agent }: PendingApproval): PendingApproval => ({
  id,
  tool,
  arguments: args,
  ...(kind && { kind }),
  ...(url && { url }),
  ...(agent && { agent }),
});

export const resultText = (result: unknown): string => (typeof result === "string" ? result : JSON.stringify(result));
