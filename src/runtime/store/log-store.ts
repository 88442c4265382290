import type { Entry, Logged, QueuedRun } from "../log/entries.ts";
import type { SessionKey } from "./session-key.ts";

/** Positions in a session's log. */
export interface LogRange {
  after?: number;
  upTo?: number;
}

/** A log can be larger than memory, so it is read a little at a time, with pauses for other work. */
export interface LogStore {
  /** `types` are matched as they are stored. Ends early if the session is deleted meanwhile. */
  read(session: SessionKey, range?: LogRange & { types?: Entry["type"][] }): AsyncIterable<Logged>;
  /** The runs that have not started at the time of the call, in the order in which they will. */
  queued(session: SessionKey): Promise<AsyncIterable<QueuedRun>>;
  /** The messages that steer the open run and are not logged yet, if any. `after` is where the log ends without them. */
  unread(session: SessionKey): Promise<{ texts: string[]; after: number } | undefined>;
  /** What the entries take as stored. */
  bytes(session: SessionKey, range?: LogRange): Promise<number>;
  bytesOfRun(runId: string): Promise<number>;
  /** What the session's queued messages take as stored. */
  bytesQueued(session: SessionKey): Promise<number>;
}

export async function collect<Item>(items: AsyncIterable<Item>): Promise<Item[]> {
  const all: Item[] = [];
  for await (const item of items) all.push(item);
  return all;
}
