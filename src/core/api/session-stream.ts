import type { SessionInfo, SessionMessage, SessionRun } from "./session.ts";

/** A session that is read as it is sent, a turn at a time. Read `messages` to their end before `runs`. */
export interface SessionStream extends SessionInfo {
  messages: AsyncIterable<SessionMessage>;
  runs: AsyncIterable<SessionRun>;
}
