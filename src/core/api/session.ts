import type {
  Author,
  CommandAction,
  FileInfo,
  HandoverState,
  MessageMarks,
  PendingApproval,
  RunError,
  RunExtras,
  RunLabels,
  RunStatus,
  RunWait,
  Source,
  ToolCall,
  Verdict,
} from "./run.ts";
import type { User } from "./user.ts";

/** How the id of a session starts in which a `@background` call goes on. */
export const BACKGROUND_SESSIONS = "background_";

export interface SessionInfo {
  id: string;
  /** Tells apart sessions of different users that have the same id. */
  owner: string;
  title: string;
  pinned?: boolean;
  createdAt: string;
  updatedAt: string;
}

export interface DecidedCall extends ToolCall {
  approval?: { decision: Verdict; by?: Pick<User, "id" | "name">; at: string; reason?: string };
  /** Set if it is `rejected` because a `beforeTool` hook refused it. */
  isRefused?: boolean;
  toolCalls?: DecidedCall[];
}

export interface SessionMessage {
  role: "user" | "assistant";
  /** The turn that the message belongs to. */
  runId: string;
  at: string;
  text: string;
  /** Set if no model has written it. */
  author?: Author;
  reasoning?: string;
  sources?: Source[];
  files: FileInfo[];
  toolCalls: DecidedCall[];
  /** A chat client's id for the user's message. */
  messageId?: string;
  /** Set if a client has since regenerated or edited this turn. The model no longer sees it. */
  isReplaced?: boolean;
  /** Set on the last message of a turn that did not complete. */
  ending?: "failed" | "cancelled";
}

/** A turn of a session. */
export interface SessionRun extends RunLabels, RunExtras, MessageMarks {
  runId: string;
  status: RunStatus;
  /** Set if it was started with this tool. Its first message is then only the tool's name. */
  tool?: string;
  /** Steering that the run has not read yet, and that is not among the session's messages until then. */
  unread?: string[];
  error?: RunError;
  action?: CommandAction;
  /** The pending ones. */
  approvals: PendingApproval[];
  waits?: RunWait[];
  /** Follow the run's events after this one to get what the messages lack. */
  lastEventId?: string;
  /** The message of a queued run, which is not among the session's until the run starts. */
  queued?: { text: string; files: FileInfo[]; startAt: string };
}

export interface Session extends SessionInfo {
  /** Set while the session is with staff. */
  handover?: HandoverState;
  messages: SessionMessage[];
  runs: SessionRun[];
}

export interface SessionPage {
  sessions: SessionInfo[];
  /** Pass it as `cursor` to get the next page. */
  next?: string;
}

export interface ApprovalInfo extends PendingApproval {
  runId: string;
  sessionId: string;
  /** The session's. */
  owner: string;
  requester: Pick<User, "id" | "name" | "tenant">;
  requestedAt: string;
  expiresAt: string;
}

/** With what a person needs to judge the call, and to edit it. */
export interface ApprovalDetails extends ApprovalInfo {
  /** What the requester wrote in this turn, shortened to about 2,000 characters. */
  message?: string;
  description?: string;
  inputSchema?: Record<string, unknown>;
}

export interface ApprovalPage {
  approvals: ApprovalInfo[];
  next?: string;
}

export interface Note {
  id: string;
  text: string;
  createdAt: string;
}

/** An entry of the vault, without its value. */
export interface CredentialInfo {
  name: string;
  updatedAt: string;
}
