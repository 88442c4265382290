// What the engine needs of the store, besides what the loop does. The same rules hold.

import type { RunQuery, StatsExtras } from "../../core/api/observing.ts";
import type { FileInfo, PendingApproval, RunError, RunExtras, RunStatus, RunWait } from "../../core/api/run.ts";
import type { Limits } from "../../core/config/settings.ts";
import type { Caller, Deciders, Reach } from "../../runtime/access/rules.ts";
import type { InboxEntry, RunRequest } from "../../runtime/log/entries.ts";
import type {
  Lease,
  LeaseStore,
  LoopStore,
  RunFiles,
  RunRecord,
  RunUploads,
  SessionKey,
  StoredFile,
  WaitStore,
} from "../../runtime/store/store.ts";
import type { CredentialStore, TokenStore } from "./credential-stores.ts";
import type { Jobs } from "./jobs.ts";
import type { Roster } from "./roster.ts";
import type { Sql, Writer } from "./tables.ts";
import type { UsageStore } from "./usage-store.ts";
import type { UserStore } from "./user-store.ts";

export interface NewRun {
  id: string;
  sessionId: string;
  /** Set if the run is for this very session, and must not make a new one of that id. Otherwise `not-found`. */
  session?: SessionKey;
  caller: Caller;
  agent: string;
  parent?: string;
  request: RunRequest;
  /** Uploads that came with the request. They are listed in `request` too. */
  uploads: StoredFile[];
  isBackground: boolean;
  /** Set if the message is not to become the session's title. */
  isAside?: boolean;
  /** Set if the run changes nothing in its session, and so need not wait for it. */
  onlyReads?: boolean;
  startAt?: number;
  idempotencyKey?: string;
}

export interface RunFilter extends Omit<RunQuery, "status" | "from" | "to" | "cursor"> {
  reach?: Reach;
  statuses?: RunStatus[];
  /** Only those that were stored from the first of these times on, and before the second. */
  from?: number;
  to?: number;
  /** Only those that were to start at this time or later. */
  since?: number;
  /** Only those whose ids sort before this one. */
  before?: string;
  limit: number;
}

export interface ListedRun extends Pick<RunRecord, "id" | "sessionId" | "status" | "startAt"> {
  owner: string;
  workflows?: string[];
  /** Of those that it has, the one that ends first. */
  wait?: RunWait;
  /** Why it failed. */
  error?: RunError;
}

export interface StoredApproval extends PendingApproval {
  run: RunRecord;
  arguments: Record<string, unknown>;
  deciders: Deciders;
  isForModel?: boolean;
  isPending: boolean;
  requestedAt: number;
  expiresAt: number;
}

/** What storing a decision needs of an approval. It lacks the arguments, which can be large. */
export type ApprovalHead = Pick<StoredApproval, "id" | "tool" | "kind" | "question" | "agent" | "isForModel" | "run">;

export interface SessionRecord {
  key: SessionKey;
  id: string;
  owner: string;
  title: string;
  pinnedAt?: number | null;
  createdAt: number;
  updatedAt: number;
}

/** A file whose bytes are yet to come. */
export interface FileSource extends Omit<FileInfo, "size"> {
  /** As it was announced, if it was. */
  size?: number;
  chunks: AsyncIterable<Uint8Array> | Iterable<Uint8Array>;
}

export interface StoredRetry {
  /** Puts the run behind interactive ones. */
  inBackground: boolean;
  force: boolean;
  /** The ids of the waits that its failure closed, and that still hold its calls up. */
  openWaits: string[];
}

export interface RunStore extends LeaseStore {
  /** Durable. With `start`, a run that need not wait comes back started, under a lease. */
  submit(
    run: NewRun,
    options: { start: boolean } & Pick<Limits, "queuedRuns" | "queuedMessages"> & FileLimits,
  ): Promise<{ run: RunRecord; lease?: Lease }>;
  /** Durable. Cancelling a queued run ends it at once. Throws `run-ended`, `run-not-started`, `too-large` or `forbidden`. */
  post(
    runId: string,
    entry: Extract<InboxEntry, { type: "steered" | "cancelled" }>,
    steeredBytes?: number,
  ): Promise<void>;
  /**
   * Durable. Makes a session's latest run due again, if it failed.
   * Throws `run-not-failed` or `run-not-latest`.
   */
  retry(runId: string, options: StoredRetry): Promise<void>;
  /** Makes a call that waits start again, as part of `tx`. Resolves to its run, unless that has ended. */
  wakeIn(tx: Writer, runId: string, callId: string): Promise<RunRecord | undefined>;
  /** Newest first. */
  list(filter: RunFilter): Promise<ListedRun[]>;
  record(runId: string): Promise<RunRecord | undefined>;
  /** The session's open run, or else the latest that is not delayed. */
  current(owner: string, sessionId: string): Promise<RunRecord | undefined>;
  /** How many runs of all sessions have not started. */
  countQueued(): Promise<number>;
}

export interface ApprovalStore extends WaitStore {
  get(id: string): Promise<StoredApproval | undefined>;
  /** Oldest first. It ends early once it holds `mostBytes`. `hasNext` looks no further than `limit`. */
  pending(filter: {
    keys: string[];
    owner: string;
    after?: string;
    limit: number;
    mostBytes?: number;
  }): Promise<(StoredApproval & { hasNext: boolean })[]>;
}

export interface SessionStore {
  find(id: string, reach: Reach): Promise<SessionRecord[]>;
  /** Most recently used first. */
  list(filter: {
    reach: Reach;
    search?: string;
    onlyPinned?: boolean;
    before?: Pick<SessionRecord, "updatedAt" | "key">;
    limit: number;
  }): Promise<SessionRecord[]>;
  rename(session: SessionKey, title: string): Promise<void>;
  /** Durable. Null unpins. */
  pin(session: SessionKey, at: number | null): Promise<void>;
  /** Copies the log up to `position`, with its files, to a new session of `caller`. Throws `session-exists`. */
  fork(source: SessionRecord, position: number, id: string, caller: Caller): Promise<SessionRecord>;
  /** Durable. `onDeleted` is called once nothing finds a session. Resolves when its rows and workspace are gone too. */
  delete(sessions: SessionKey[], onDeleted: (session: SessionKey) => void): Promise<void>;
  /** Like `delete`, for about a second, with sessions that have no unfinished run and were last used before `time`. */
  deleteIdleSince(time: number, onDeleted: (session: SessionKey) => void): Promise<void>;
}

export type FileLimits = Pick<Limits, "fileBytes" | "guestFileBytes">;

export interface FileStore extends RunFiles {
  /** Durable. Keeps the file for a day, unless a run uses it. Throws `too-large` if the caller has no room for it. */
  upload(file: FileSource, caller: Caller, limits: FileLimits): Promise<FileInfo>;
  /** In parts. Throws `not-found` at the point where the file turns out to be deleted. */
  read(id: string): AsyncGenerator<Uint8Array>;
  /** The size of the largest of those. */
  partSize(id: string): Promise<number>;
}

export interface LargeUploads extends RunUploads {
  /** The paths of the files in the folder that are only copies of them. */
  copiesIn(session: SessionKey): Promise<string[]>;
  /** When the workspace's file at that path was last written. Undefined if it has none, or holds it only by name. */
  changedAt(session: SessionKey, path: string): Promise<number | undefined>;
  /** For a session with no run yet: removes the file at that path, and holds a stored one of any size in its place. */
  replace(session: SessionKey, path: string, file: FileInfo | undefined): Promise<void>;
}

/** What the tables of features add to what the engine shows. */
export interface ExtrasStore {
  /** By id, for those that have any. */
  ofRuns(runIds: string[]): Promise<Map<string, RunExtras>>;
  ofStats(reach: Reach, from: number): Promise<StatsExtras>;
}

export interface Store extends LoopStore {
  credentials: CredentialStore;
  /** For features, each of which queries only its own tables. */
  sql: Sql;
  roster: Roster;
  runs: RunStore;
  approvals: ApprovalStore;
  sessions: SessionStore;
  files: FileStore;
  largeUploads: LargeUploads;
  tokens: TokenStore;
  /** Loads its code. */
  users(): Promise<UserStore>;
  jobs: Jobs;
  usage: UsageStore;
  extras: ExtrasStore;
  /** Throws `not-ready` if work that was accepted now would be lost, as when the store has been removed or replaced. */
  check(): Promise<void>;
  /** Housekeeping that can wait, such as indexing. Call it about once a second. */
  tidy(): Promise<void>;
  close(): Promise<void>;
}
