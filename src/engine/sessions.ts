import type { SessionInfo, SessionPage } from "../core/api/session.ts";
import type { SessionStream } from "../core/api/session-stream.ts";
import { AgentfoldError } from "../core/errors/error.ts";
import { checkId, invalidRequest, notFound } from "../core/errors/refusals.ts";
import { newId } from "../core/system/ids.ts";
import { oneLine } from "../core/text/one-line.ts";
import { type Caller, ownReach, reachOf } from "../runtime/access/rules.ts";
import type { Entry, Logged } from "../runtime/log/entries.ts";
import type { LogReader } from "../runtime/log/replaced-turns.ts";
import { readPage } from "./pages.ts";
import { rewindWorkspace } from "./rewind-workspace.ts";
import { withExtras } from "./run-extras.ts";
import type { SessionRecord, Store } from "./store/store.ts";
import { transcriptOf } from "./transcript.ts";
import { copyWorkspace } from "./workspaces.ts";

export interface SessionQuery {
  /** Words that one message, or the title, must all hold. */
  search?: string;
  limit?: number;
  cursor?: string;
  /** Leaves out other users' sessions, which an admin would see. */
  mine?: boolean;
  pinned?: boolean;
}

const LONGEST_TITLE = 200;

export const ambiguousSession = (): AgentfoldError =>
  new AgentfoldError("ambiguous-session", "Several users have a session with this id. Name its owner too.");

export const describeSession = ({ id, owner, title, pinnedAt, createdAt, updatedAt }: SessionRecord): SessionInfo => ({
  id,
  owner,
  title,
  ...(pinnedAt && { pinned: true }),
  createdAt: new Date(createdAt).toISOString(),
  updatedAt: new Date(updatedAt).toISOString(),
});

/** Reads and changes stored sessions. It needs no model and no tools. */
export class Sessions {
  readonly #store: Store;

  constructor(store: Store) {
    this.#store = store;
  }

  async list(caller: Caller, { search, limit = 50, cursor, mine, pinned }: SessionQuery = {}): Promise<SessionPage> {
    if (cursor !== undefined && !/^\d{1,15}\.\d{1,15}$/.test(cursor)) throw invalidRequest("The cursor is not valid.");
    const [updatedAt = 0, key = 0] = cursor?.split(".").map(Number) ?? [];
    const filter = {
      reach: mine ? ownReach(caller) : reachOf(caller),
      search: search?.trim() || undefined,
      onlyPinned: pinned,
      before: cursor ? { updatedAt, key } : undefined,
    };
    const { items, ...more } = await readPage(
      limit,
      (count) => this.#store.sessions.list({ ...filter, limit: count }),
      (last) => `${last.updatedAt}.${last.key}`,
    );
    return { sessions: items.map(describeSession), ...more };
  }

  /** The caller's own session of that id, or else the only one that the caller can see. */
  async find(caller: Caller, id: string, owner?: string): Promise<SessionRecord> {
    const visible = await this.#store.sessions.find(id, reachOf(caller));
    const named = visible.find((session) => session.owner === (owner ?? caller.owner));
    if (named) return named;
    if (owner !== undefined || !visible[0]) throw notFound("session");
    if (visible.length === 1) return visible[0];
    throw ambiguousSession();
  }

  /** With `after`, a place in the log, only the turns that began later. */
  async read(session: SessionRecord, after = 0): Promise<SessionStream> {
    const { log } = this.#store;
    // The queue first, so that a run which starts in between is not missed.
    const queue = await log.queued(session.key);
    const unread = await log.unread(session.key);
    const read: LogReader = (types) => log.read(session.key, { after, upTo: unread?.after, types });
    const { messages, runs } = transcriptOf(read, queue, unread?.texts);
    return { ...describeSession(session), messages, runs: withExtras(this.#store.extras, runs) };
  }

  async pin(session: SessionRecord, isPinned: boolean): Promise<SessionInfo> {
    const pinnedAt = isPinned ? Date.now() : null;
    await this.#store.sessions.pin(session.key, pinnedAt);
    return describeSession({ ...session, pinnedAt });
  }

  async rename(session: SessionRecord, newTitle: string): Promise<SessionInfo> {
    const title = oneLine(newTitle).trim();
    if (!title || title.length > LONGEST_TITLE) throw invalidRequest(`A title has 1 to ${LONGEST_TITLE} characters.`);
    await this.#store.sessions.rename(session.key, title);
    return describeSession({ ...session, title });
  }

  /** A new session of the caller's that holds the turns up to and including `runId`, or all that have ended. */
  async fork(
    caller: Caller,
    source: SessionRecord,
    { runId, sessionId = newId("session") }: { runId?: string; sessionId?: string } = {},
  ): Promise<SessionInfo> {
    checkId("sessionId", sessionId);
    const end = await this.#endOfTurn(source, runId);
    const fork = await this.#store.sessions.fork(source, end.position, sessionId, caller);
    await copyWorkspace(this.#store, source.key, fork.key);
    await rewindWorkspace(this.#store, source.key, fork.key, end, caller);
    return describeSession(fork);
  }

  /** The entry with which the run ended, or else the last that did. */
  async #endOfTurn({ key }: SessionRecord, runId?: string): Promise<Logged> {
    let end: Logged | undefined;
    let isFound = runId === undefined;
    const types: Entry["type"][] = isFound ? ["run.ended"] : ["run.started", "run.ended"];
    for await (const logged of this.#store.log.read(key, { types })) {
      const { entry } = logged;
      // Not at its first end, since a run that was retried has several.
      if (entry.type === "run.started" && end && runId !== undefined) break;
      if (entry.type === "run.started") isFound ||= entry.runId === runId;
      else if (isFound) end = logged;
    }
    if (!isFound) throw notFound("turn in this session");
    if (!end) throw new AgentfoldError("run-not-ended", "A session can be forked only from a turn that has ended.");
    return end;
  }
}
