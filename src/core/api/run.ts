import type { JsonSchema } from "../json/json-schema.ts";
import type { Feedback } from "./feedback.ts";
import type { User } from "./user.ts";

export const RUN_STATUSES = ["queued", "running", "waiting", "completed", "failed", "cancelled"] as const;

export type RunStatus = (typeof RUN_STATUSES)[number];
export type EndStatus = Extract<RunStatus, "completed" | "failed" | "cancelled">;
export type CallStatus = "pending" | "ok" | "error" | "rejected" | "unknown";

export const hasEnded = (status: RunStatus): status is EndStatus =>
  status === "completed" || status === "failed" || status === "cancelled";

export interface FileInfo {
  id: string;
  name: string;
  mediaType: string;
  size: number;
}

export interface FileContent {
  name: string;
  mediaType: string;
  /** A string is stored as UTF-8 text. */
  data: Uint8Array | string;
}

/** A file for a message. A `Blob`, as `fs.openAsBlob` gives it, is stored without being held in memory. */
export interface MessageFile extends Omit<FileContent, "data"> {
  data: FileContent["data"] | Blob;
}

export interface Attachment extends FileContent {
  toModel?: boolean;
}

/** A part that is zero is left out. */
export interface Usage {
  inputTokens: number;
  outputTokens: number;
  /** The parts of `inputTokens` that were read from the provider's cache, and written to it. */
  cacheReadTokens?: number;
  cacheWriteTokens?: number;
  /** A part of `outputTokens`. */
  reasoningTokens?: number;
}

export interface RunError {
  code: string;
  message: string;
}

/** What a workflow does besides calling a tool. */
export type OperationKind = "step" | "generate" | "delegate" | "approve" | "ask" | "sleep" | "receive";

/** What a call of a workflow says of itself. */
export interface CallMarks {
  /** Absent for the call of a tool. */
  kind?: OperationKind;
  /** Set if only admins see its arguments and its result. */
  hidden?: boolean;
}

export interface ToolCall extends CallMarks {
  id: string;
  name: string;
  arguments: unknown;
  status: CallStatus;
  result?: unknown;
  /** Set if the result is only a receipt, and that run does the work. */
  backgroundRunId?: string;
  /** The calls of the subagent that this call delegated to, or the steps of its workflow. */
  toolCalls?: ToolCall[];
}

/** What a call can wait for besides approval: the user's answer, their sign-in, or a tool that the client runs. */
export type WaitKind = "question" | "sign-in" | "client-tool";

export interface PendingApproval {
  id: string;
  tool: string;
  /** As they were sent. An edit starts from these. */
  arguments: unknown;
  /** What the function will get, if the schemas behind its types change the arguments. Show these to the approver. */
  parsedArguments?: unknown;
  /** Absent for a real approval. */
  kind?: WaitKind;
  /** Set if the workflow that `tool` names asks this itself. Its `arguments` are for reading, and take no edits. */
  question?: string;
  /** What the answer to a workflow's question has to fit, unless that is any text. */
  answerSchema?: JsonSchema;
  /** Set if it is about a call whose arguments only admins see, and whoever decides it. */
  hidden?: boolean;
  /** Set on a workflow's request, or a hidden call's, that the run's own user may not decide. */
  isForOthers?: boolean;
  /** Where to sign in. */
  url?: string;
  /** The subagent that made the call. */
  agent?: string;
}

export const WAIT_REASONS = ["approval", "question", "sign-in", "client-tool", "signal", "time"] as const;

/** Something that holds a run up. */
export interface RunWait {
  on: (typeof WAIT_REASONS)[number];
  /** A signal's. Only admins see it. */
  key?: string;
  /** When it ends or expires, in ISO 8601. Absent if it never does. */
  until?: string;
}

/** What a command asks of the surface that it was sent from. */
export type CommandAction = { type: "switch-session"; sessionId: string } | { type: "save-file"; file: FileInfo };

/** In place of a message: a run with no model, whose `data` is what the tool returns. */
export interface ToolRun {
  tool: string;
  arguments?: Record<string, unknown>;
}

/** A page or a document that a tool of the provider found, or that the model cited. */
export interface Source {
  title: string;
  /** Always http or https. */
  url?: string;
}

/** Who has written a text in the model's place: a person, or agentfold itself. */
export type Author = { type: "staff"; name: string } | { type: "system" };

export interface HandoverState {
  /** The last three say how it has ended: by staff, by the timeout or by the user. */
  status: "waiting" | "taken" | "released" | "expired" | "left";
  /** The name of whoever has taken the session. */
  staff?: string;
}

/** What features say of a run in its result. */
export interface RunLabels {
  /** Set on a turn that begins a handover, is part of one or ends it. */
  handover?: HandoverState;
}

/** What features keep about a run, outside its log. */
export interface RunExtras {
  feedback?: Feedback;
}

/** What a feature has found a run's message to be. The loop only passes it on. */
export interface MessageMarks {
  /** Set if the message calls this command. Otherwise it is text, even if it starts with a slash. */
  command?: string;
}

export const messageMarksOf = ({ command }: MessageMarks): MessageMarks => (command ? { command } : {});

export interface RunResult<Data = unknown> extends RunLabels {
  runId: string;
  sessionId: string;
  status: RunStatus;
  /** The last step's text. */
  output: string;
  /** Set if no model has written that. */
  author?: Author;
  /** The answer as a value that fits `outputSchema`, or what the run's tool returned. */
  data?: Data;
  files: FileInfo[];
  sources?: Source[];
  toolCalls: ToolCall[];
  approvals: PendingApproval[];
  /** All that it waits for, people included, with the earliest end first. */
  waits?: RunWait[];
  usage: Usage;
  action?: CommandAction;
  /** Why a run that is `running` waits for its model's provider. */
  delayedBy?: RunError;
  /** Why the run failed, or why a completed run stopped early. */
  error?: RunError;
}

export interface Decision {
  decision: "approve" | "reject";
  /** Replaces the model's arguments. */
  arguments?: Record<string, unknown>;
  /** The answer to a question, or the result of a client's tool. */
  answer?: unknown;
  /** Reaches the model when the call is rejected. */
  reason?: string;
}

/** For many calls of one tool. Each runs as it was asked for, or not at all. */
export type JointDecision = Pick<Decision, "decision" | "reason">;

export interface DecidedMany {
  decided: { id: string; runId: string }[];
  /** Those that were not decided by this request, such as one that a colleague had decided already. */
  refused: { id: string; code: string; message: string }[];
}

export type Verdict = Decision["decision"] | "expire";

export type RunEventBody =
  | { type: "run.started"; sessionId: string }
  | { type: "text.delta"; text: string; author?: Author }
  | { type: "reasoning.delta"; text: string }
  | { type: "step.retried" }
  | ({ type: "tool.started"; callId: string; name: string; arguments: unknown } & CallMarks)
  | { type: "tool.progress"; callId: string; message: string; hidden?: boolean }
  | ({ type: "tool.finished"; callId: string; name: string; status: CallStatus; result?: unknown } & CallMarks)
  | { type: "sources.found"; sources: Source[] }
  | { type: "file.created"; file: FileInfo }
  | { type: "approval.requested"; callId: string; approval: PendingApproval }
  | { type: "approval.decided"; approvalId: string; decision: Verdict; by?: Pick<User, "id" | "name">; at: string }
  | { type: "run.waiting"; result: RunResult }
  | { type: "run.finished"; result: RunResult };

/** Set on the events of a subagent: its name, and the call that delegated to it. */
export interface EventOrigin {
  agent?: string;
  parentCallId?: string;
}

/** `id` is the place from which a stream can be resumed. */
export type RunEvent = RunEventBody & EventOrigin & { id: string; runId: string };

export type Log = Record<
  "debug" | "info" | "warn" | "error",
  (message: string, fields?: Record<string, unknown>) => void
>;
