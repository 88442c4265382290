import type { FileInfo, PendingApproval, ToolCall, Verdict } from "./run.ts";
import type { User } from "./user.ts";

export interface SessionInfo {
  id: string;
  /** Tells apart sessions of different users that have the same id. */
  owner: string;
  title: string;
  createdAt: string;
  updatedAt: string;
}

export interface DecidedCall extends ToolCall {
  approval?: { decision: Verdict; by?: Pick<User, "id" | "name">; at: string; reason?: string };
  toolCalls?: DecidedCall[];
}

export interface SessionMessage {
  role: "user" | "assistant";
  /** The turn that the message belongs to. */
  runId: string;
  at: string;
  text: string;
  files: FileInfo[];
  toolCalls: DecidedCall[];
  /** A chat client's id for the user's message. */
  messageId?: string;
  /** Set if a client has since regenerated or edited this turn. The model no longer sees it. */
  isReplaced?: boolean;
}

export interface Session extends SessionInfo {
  messages: SessionMessage[];
}

export interface SessionPage {
  sessions: SessionInfo[];
  /** Pass it as `cursor` to get the next page. */
  next?: string;
}

export interface ApprovalInfo extends PendingApproval {
  runId: string;
  sessionId: string;
  requester: Pick<User, "id" | "name" | "tenant">;
  requestedAt: string;
  expiresAt: string;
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
