// A session is an append-only list of these. They are stored as JSON, so a change here needs a new store format.

import type {
  Author,
  CallMarks,
  CallStatus,
  EndStatus,
  FileInfo,
  MessageMarks,
  PendingApproval,
  RunError,
  RunLabels,
  RunResult,
  Source,
  Usage,
  Verdict,
} from "../../core/api/run.ts";
import type { User } from "../../core/api/user.ts";
import type { ToolInfo } from "../../core/config/definition.ts";
import type { JsonSchema } from "../../core/json/json-schema.ts";
import type { Deciders } from "../access/rules.ts";

/** Opaque data that a provider wants back unchanged, such as a signature. */
export type ProviderData = Record<string, unknown>;

/** What JSON cannot say of a value, such as that a string was a date. Only the driver that wrote it reads it. */
export type ValueTypes = object;

/** A call as its driver asked for it. */
export interface Call extends CallMarks {
  id: string;
  name: string;
  arguments: Record<string, unknown>;
  /** Why the arguments could not be read. Such a call is never run. */
  problem?: string;
  /** Set if it has passed the hooks, and any approval, in the run that it comes from. */
  cleared?: { approval?: { by: User; at: string } };
  /** By which a driver that replays code knows the call again. */
  key?: string;
  types?: ValueTypes;
}

export interface CallPart extends Call {
  type: "call";
  /** The provider's id for the call, when it is unique in the session. */
  wireId?: string;
  data?: ProviderData;
}

export interface TextPart {
  type: "text" | "reasoning";
  text: string;
  data?: ProviderData;
}

export type StepPart = TextPart | CallPart;

export interface Preview {
  /** The id of the file of which a model reads this. */
  file: string;
  text: string;
  isCut?: boolean;
  /** Set by `beforeContent`: the model gets nothing else of the file, or knows it by another name. */
  replacesFile?: boolean;
  name?: string;
}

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

/** What a hook's `generate` has cost. Nothing of its text is kept. */
export interface Consulted extends Pick<Step, "provider" | "model" | "usage" | "cost" | "took"> {
  type: "consulted";
}

/** Text from outside a run passes `beforeContent` on its way to the store. */
export interface Screened {
  isScreened?: boolean;
  /** What the hooks have spent on it. The journal logs these after the entry that holds them. */
  consulted?: Consulted[];
}

export interface RunRequest extends Screened, MessageMarks {
  text: string;
  files?: FileInfo[];
  outputSchema?: JsonSchema;
  /** Set if that stands for a Standard Schema. With "code", only the Standard Schema itself can judge an answer. */
  outputParser?: "plain" | "code";
  /** What decides the run's calls, if the model does not. `text` then reaches no model unless the driver sends it. */
  driver?: string;
  /** Set if the driver replays code. That code tidies up after a cancellation, and a retry reopens its failed calls. */
  replays?: boolean;
  /** The one call of a run that is started by code. */
  call?: Pick<Call, "name" | "arguments" | "cleared">;
  /** Set on a run that a feature has started by itself: what its driver needs to know. */
  brief?: unknown;
  /** Set if it brings somebody else's words. Cancelling it before its start would lose them, and so takes force. */
  isFromOthers?: boolean;
  /** What a run that has no message is listed as. */
  title?: string;
  profile?: string;
  /** Set if the answer is worth waiting out an outage for, as that of any background run is. */
  isPatient?: boolean;
  /** The subagent that answers. */
  agent?: string;
  /** The client's id for the message. One that the session has had before replaces that turn and all after it. */
  messageId?: string;
  preface?: PrefaceMessage[];
  clientTools?: ToolInfo[];
  /** Set if the message was refused before it was stored. The run only fails with this. */
  refusal?: RunError;
  /** The span that submitted the run, from which any process continues. */
  trace?: TraceCarrier;
}

export interface QueuedRun {
  id: string;
  startAt: number;
  request: RunRequest;
}

/** What it takes to write a step's request again, and to tell whether that is exact. */
export interface Sent {
  /** A hash of the instructions and the tools. */
  prompt: string;
  /** The model's. */
  setup?: string;
  /** Those that a hook chose, or else those that it took out. */
  tools?: string[];
  without?: string[];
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
  /** Why it was filtered, in the provider's words. */
  refusal?: string;
  sources?: Source[];
  /** Set on an answer that is only for the user. No model is sent it. */
  isAside?: boolean;
  /** What a model is sent in place of such an answer. It has passed `beforeContent`. */
  asTold?: string;
  author?: Author;
  /** In milliseconds. */
  took?: number;
  sent?: Sent;
}

/** It has `usage` if there was a reply, but of no use. */
export interface FailedStep
  extends Pick<Step, "provider" | "model" | "took" | "sent" | "cost">,
    Partial<Pick<Step, "usage">> {
  type: "step.failed";
  error: RunError;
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
  /** Set if the images and documents that the model has not answered are only to be named. */
  withoutMedia?: boolean;
  /** Set on a guess at why a request was refused. It is undone unless a step follows in its run. */
  isTrial?: boolean;
  usage: Usage;
  cost?: number;
}

/** What a person is asked, and who may reply. */
export interface PersonAsked extends Omit<PendingApproval, "id"> {
  arguments: Record<string, unknown>;
  deciders: Deciders;
  /** Set if the words of the decision have to pass `beforeContent`. */
  isForModel?: boolean;
}

export interface WaitOpened {
  type: "wait.opened";
  id: string;
  callId: string;
  on: PersonAsked | { signal: string } | "time";
  /** When the wait expires. */
  until: number;
  /** Set if it ends so soon that the process keeps the run meanwhile. */
  isBrief?: boolean;
}

export type PersonWait = Omit<WaitOpened, "on"> & { on: PersonAsked };

/** Only the first for a wait counts. */
export interface WaitResolved extends Screened {
  type: "wait.resolved";
  id: string;
  /** A wait is withdrawn if its call ends without it. */
  outcome: "fulfilled" | "rejected" | "expired" | "withdrawn";
  at: number;
  by?: User;
  /** An approver's, in place of the call's. */
  arguments?: Record<string, unknown>;
  /** What a model is told of those, if `beforeContent` has changed it. */
  argumentsAsTold?: string;
  value?: unknown;
  reason?: string;
}

export interface ToolStarted {
  type: "tool.started";
  callId: string;
  arguments: Record<string, unknown>;
  idempotent?: boolean;
  /** Set when the call starts anew after a wait. */
  isRepeat?: boolean;
}

export interface ToolOutcome {
  status: Exclude<CallStatus, "pending">;
  result: unknown;
  /** Set if the result is only a receipt, and that run does the work. */
  backgroundRunId?: string;
  types?: ValueTypes;
  /** Set if the call's run ended or was cancelled before the call could. */
  isGivenUp?: boolean;
  /** Set if it is a hook that has rejected the call, and no person. */
  isRefused?: boolean;
}

/** What a retry has to know of a failure. */
export interface FailurePoint {
  /** The call whose failure the driver did not get past. */
  callId?: string;
  /** Set if other calls were opened because of that failure, so that it has to stand. */
  isActedOn?: boolean;
  /** How many results, in the order of the log, the driver had looked at. */
  seen: number;
}

export interface RunEnded {
  type: "run.ended";
  status: EndStatus;
  error?: RunError;
  data?: unknown;
  /** Set if the messages that the model has not answered are to be left out of later requests. */
  withdraws?: boolean;
  types?: ValueTypes;
  failedAt?: FailurePoint;
  /** Set on a failure that leaves the open calls as they are, here and in the runs around it, for a retry to go on with. */
  keepsCalls?: boolean;
}

/** What anyone may send to the process that holds a session. It logs each as it is. */
export type InboxEntry =
  | WaitResolved
  /** A run takes one message for each `key`. */
  | ({ type: "steered"; text: string; key?: string } & Screened)
  /** With `force`, nothing gets the chance to tidy up. */
  | { type: "cancelled"; force?: boolean }
  /** Something that the call looks for has been stored. This may come before the call's wait is opened. */
  | { type: "call.woken"; callId: string };

export type Entry =
  | ({ type: "run.started"; runId: string } & RunRequest)
  /** What `beforeRun` has left of the run's preface. */
  | { type: "preface.screened"; preface: PrefaceMessage[] }
  /** What features knew of the user at this time. It may be empty. */
  | { type: "recalled"; text: string }
  | { type: "previewed"; previews: Preview[] }
  | { type: "run.prepared"; input?: string; context?: string; profile?: string }
  /** The driver is about to run code of its own that must not run twice. */
  | { type: "effect.started" }
  /** `action` is for the run's client, `labels` are for its result, and `profile` holds for the session from here on. */
  | { type: "directive"; action?: RunResult["action"]; labels?: RunLabels; profile?: string }
  | Step
  | Compacted
  | Consulted
  | FailedStep
  | { type: "step.retried"; delayedBy?: RunError }
  | { type: "notice"; reason: "step-limit" | "invalid-output" | "bad-reply"; text: string }
  /** A call that no step of a model has made. */
  | { type: "call.opened"; call: Call; isCancelled?: boolean }
  /** Something that a driver has decided, and has to decide alike when it replays. */
  | { type: "marked"; name: string; value: string }
  | ToolStarted
  /** The tool waits for what is logged already. Opening a wait says the same. */
  | { type: "tool.paused"; callId: string }
  | { type: "file.created"; callId: string; file: FileInfo; toModel?: boolean }
  | ({ type: "tool.finished"; callId: string } & ToolOutcome)
  | WaitOpened
  | InboxEntry
  /** An entry of the child run that the call started. One log and one lease serve a run and all below it. */
  | { type: "delegated"; callId: string; entry: Entry }
  | { type: "run.waiting" }
  /** Follows the end of a run that failed, which then goes on. With `force`, a call whose outcome is unknown runs again. */
  | { type: "run.retried"; force?: boolean }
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

/** The entry itself, however deep in child runs it happened. */
export const innermost = (entry: Entry): Entry => (entry.type === "delegated" ? innermost(entry.entry) : entry);

/** Undefined for an entry that used no tokens. */
export const spendingOf = (entry: Entry): Pick<Step, "usage" | "cost"> | undefined =>
  "usage" in entry && entry.usage ? { usage: entry.usage, cost: entry.cost } : undefined;

export const isForPerson = (wait: WaitOpened): wait is PersonWait => wait.on !== "time" && "deciders" in wait.on;

/** Only the fields that the API shows. */
export function pendingOf(whole: PendingApproval): PendingApproval {
  const { id, tool, arguments: args, parsedArguments, kind, question, answerSchema, url, agent } = whole;
  const { hidden, isForOthers } = whole;
  return {
    id,
    tool,
    arguments: args,
    ...(parsedArguments !== undefined && { parsedArguments }),
    ...(kind && { kind }),
    ...(question && { question }),
    ...(answerSchema && { answerSchema }),
    ...(hidden && { hidden }),
    ...(isForOthers && { isForOthers }),
    ...(url && { url }),
    ...(agent && { agent }),
  };
}

export const marksOf = ({ kind, hidden }: CallMarks): CallMarks => ({
  ...(kind && { kind }),
  ...(hidden && { hidden }),
});

export const toPending = ({ id, on }: PersonWait): PendingApproval => pendingOf({ id, ...on });

/** The API's words for how a wait for a person has ended. */
export const VERDICTS: Record<WaitResolved["outcome"], Verdict> = {
  fulfilled: "approve",
  rejected: "reject",
  expired: "expire",
  withdrawn: "expire",
};

export const startEntry = (runId: string, request: RunRequest): Entry => ({ type: "run.started", runId, ...request });

export const resultText = (result: unknown): string => (typeof result === "string" ? result : JSON.stringify(result));
