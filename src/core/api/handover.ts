import type { HandoverState } from "./run.ts";
import type { Session, SessionMessage } from "./session.ts";
import type { User } from "./user.ts";

/** A session in the staff's queue. */
export interface Handover extends HandoverState {
  sessionId: string;
  /** Tells apart sessions of different users that have the same id. */
  owner: string;
  user: Pick<User, "id" | "name" | "tenant">;
  title: string;
  /** The gateway that the user writes through, if any. */
  gateway?: string;
  /** Set if others read that thread, and so the replies. */
  isShared?: boolean;
  /** In the model's words. */
  summary: string;
  handedAt: string;
  /** Absent while staff have had the last word. */
  waitingSince?: string;
  /** When the agent goes on, unless staff reply first. */
  expiresAt?: string;
  /** Set if it is the caller who has taken it. */
  isMine?: boolean;
}

export interface HandoverPage {
  handovers: Handover[];
  /** Pass it as `cursor` to get the next page. */
  next?: string;
}

export interface HandedMessage extends SessionMessage {
  /** Set if a chat client has sent it along as history. The user can have made it up. */
  isQuoted?: boolean;
  /** Set on a message that waits for an earlier turn to end. */
  isQueued?: boolean;
}

/** A session as staff see it: what was said, and nothing of its calls. */
export interface HandedSession extends Session {
  handover: Handover;
  messages: HandedMessage[];
}

export interface ReplyReceipt {
  runId: string;
  /** Set if the reply waits for an earlier turn of the session to end. */
  isQueued?: boolean;
}

/** What staff can do. `owner` is needed only where several users have a session of that id. */
export interface Handovers<Scope = unknown> {
  /** The sessions that are handed to the caller, oldest first. */
  list(options?: Scope & { limit?: number; cursor?: string }): Promise<HandoverPage>;
  /** `after`, the `lastEventId` of a run, leaves out that turn and earlier ones. */
  read(sessionId: string, options?: Scope & { owner?: string; after?: string }): Promise<HandedSession>;
  /** The first reply takes the session. From then on, a colleague's is refused with `already-taken`. */
  reply(
    sessionId: string,
    text: string,
    options?: Scope & { owner?: string; idempotencyKey?: string },
  ): Promise<ReplyReceipt>;
  /** Hands the session back to the agent. */
  release(sessionId: string, options?: Scope & { owner?: string }): Promise<void>;
}
