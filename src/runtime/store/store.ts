// Every operation is whole and atomic, and those marked durable have reached the disk when they resolve.

import type { RunQuery } from "../../core/api/observing.ts";
import type { FileInfo, PendingApproval, RunError, RunStatus, RunWait, Usage } from "../../core/api/run.ts";
import type { Limits } from "../../core/config/settings.ts";
import { type AgentfoldError, isAgentfoldError } from "../../core/errors/error.ts";
import type { Caller, Deciders, Reach } from "../access/rules.ts";
import type { CredentialStore, TokenStore } from "../access/stores.ts";
import type { InboxEntry, Logged, RunRequest, WaitResolved } from "../log/entries.ts";
import type { FeedbackStore } from "./feedback-store.ts";
import type { Jobs } from "./jobs.ts";
import type { LogStore } from "./log-store.ts";
import type { Roster } from "./roster.ts";
import type { SessionKey } from "./session-key.ts";
import type { Sql, Writer } from "./tables.ts";
import type { Measure, UsageStore } from "./usage-store.ts";
import type { SignInStore, UserStore } from "./user-stores.ts";

export type * from "../access/stores.ts";
export type * from "./user-stores.ts";

export type { SessionKey };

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

export interface RunRecord {
  id: string;
  session: SessionKey;
  sessionId: string;
  caller: Caller;
  status: RunStatus;
  startAt: number;
}

export interface StoredRun extends RunRecord {
  entries: Logged[];
  /** Decisions that are stored and not yet logged. */
  undrained: InboxEntry[];
  /** Whether it is postponed, or is queued behind a run that is, or that waits for a person or another deployment. */
  isBlocked: boolean;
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

export interface InboxItem {
  id: number;
  session: SessionKey;
  entry: InboxEntry;
}

/** The right to append to one session. */
export interface Lease {
  session: SessionKey;
  epoch: number;
  /** The run to carry on. Its `run.started` is already logged. */
  run: RunRecord;
  /** Set when the run has only just started, which saves reading it back. */
  started?: Logged;
  inbox: InboxItem[];
  isBackground: boolean;
  /** How many holders have died since the log last grew. */
  crashes: number;
}

export interface Commit {
  entries: Logged[];
  /** Inbox items that `entries` account for. */
  drained: number[];
  durable: boolean;
  /** `run.waiting` or `run.ended`. It is appended, and the lease given up, only if the inbox is empty. */
  closing?: Logged;
  /** Counted if `closing` is appended. */
  measures?: Measure[];
}

export interface Committed {
  inbox: InboxItem[];
  isClosed: boolean;
  /** Whether the session has work that a claim can take now. */
  hasMore: boolean;
}

/** A session whose holders died this often runs alone, so that one more death is known to be its fault. */
export const SUSPECT_CRASHES = 5;

export interface Claim {
  kind: "interactive" | "background" | "suspect";
  limit: number;
  only?: SessionKey[];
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

export interface SessionRecord {
  key: SessionKey;
  id: string;
  owner: string;
  title: string;
  pinnedAt?: number | null;
  createdAt: number;
  updatedAt: number;
}

export interface StoredFile extends FileInfo {
  data: Uint8Array;
}

/** A file whose bytes are yet to come. */
export interface FileSource extends Omit<FileInfo, "size"> {
  /** As it was announced, if it was. */
  size?: number;
  chunks: AsyncIterable<Uint8Array> | Iterable<Uint8Array>;
}

export interface Spending {
  tokens: number;
  cost: number;
}

export interface StoredRetry {
  /** Puts the run behind interactive ones. */
  inBackground: boolean;
  force: boolean;
  /** The ids of the waits that its failure closed, and that still hold its calls up. */
  openWaits: string[];
}

export interface RunStore {
  /** Durable. With `start`, a run that need not wait comes back started, under a lease. */
  submit(
    run: NewRun,
    options: { start: boolean } & Pick<Limits, "queuedRuns" | "queuedMessages"> & FileLimits,
  ): Promise<{ run: RunRecord; lease?: Lease }>;
  /** Takes sessions that have due work, and starts their next run if none is open. */
  claim(claim: Claim): Promise<Lease[]>;
  /** Throws `lease-lost` if the epoch has moved on. */
  commit(lease: Lease, commit: Commit): Promise<Committed>;
  /**
   * Gives up a lease and leaves its run for any process to carry on: from `resumeAt` on, or once something arrives for it.
   * `asCrash` counts against the run.
   */
  release(lease: Lease, asCrash: boolean, resumeAt?: number): Promise<void>;
  /** Frees the sessions of processes that have died. Resolves to whether a suspect is waiting. */
  reap(only?: SessionKey[]): Promise<boolean>;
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
  /** The epochs of the sessions that this process holds. */
  held(): Promise<Map<SessionKey, number>>;
  /** The inboxes of all sessions that this process holds. A large entry comes only with the next commit. */
  inbox(): Promise<InboxItem[]>;
  record(runId: string): Promise<RunRecord | undefined>;
  /** The session's open run, or else the latest that is not delayed. */
  current(owner: string, sessionId: string): Promise<RunRecord | undefined>;
  read(runId: string): Promise<StoredRun | undefined>;
  /** How many runs of all sessions have not started. */
  countQueued(): Promise<number>;
  /** For the current UTC day. */
  spending(owner: string): Promise<{ byOwner: Spending; byAll: Spending }>;
}

export interface ApprovalStore {
  get(id: string): Promise<StoredApproval | undefined>;
  /** Oldest first. It ends early once it holds `mostBytes`. `hasNext` looks no further than `limit`. */
  pending(filter: {
    keys: string[];
    owner: string;
    after?: string;
    limit: number;
    mostBytes?: number;
  }): Promise<(StoredApproval & { hasNext: boolean })[]>;
  /** Durable. Resolves a wait of any kind, through the inbox. Resolves to false if it is no longer open. */
  resolve(resolution: WaitResolved): Promise<boolean>;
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

export interface FileStore {
  /** Durable. Keeps the file for a day, unless a run uses it. Throws `too-large` if the caller has no room for it. */
  upload(file: FileSource, caller: Caller, limits: FileLimits): Promise<FileInfo>;
  put(file: StoredFile, caller: Caller, session: SessionKey): Promise<void>;
  info(id: string, reach: Reach): Promise<FileInfo | undefined>;
  /** The whole file in memory, or its first `most` bytes. */
  data(id: string, most?: number): Promise<Uint8Array | undefined>;
  /** In parts. Throws `not-found` at the point where the file turns out to be deleted. */
  read(id: string): AsyncGenerator<Uint8Array>;
  /** The size of the largest of those. */
  partSize(id: string): Promise<number>;
}

/** The uploads that a workspace holds only by name, until code needs them as files. */
export interface LargeUploads {
  /** Call it when a run is taken up whose workspace may have any. Adds `files`, in place of what has their names. */
  prepare(lease: Lease, files: FileInfo[]): Promise<void>;
  /** Puts them in the folder, if they are not there yet. */
  provide(run: RunRecord): Promise<unknown> | undefined;
  /** Ahead of each commit: forgets those that a tool has removed. With `isClosing`, the folder need not keep the rest. */
  settle(lease: Lease, isClosing: boolean): Promise<void>;
  /** The paths of the files in the folder that are only copies of them. */
  copiesIn(session: SessionKey): Promise<string[]>;
  /** When the workspace's file at that path was last written. Undefined if it has none, or holds it only by name. */
  changedAt(session: SessionKey, path: string): Promise<number | undefined>;
  /** For a session with no run yet: removes the file at that path, and holds a stored one of any size in its place. */
  replace(session: SessionKey, path: string, file: FileInfo | undefined): Promise<void>;
}

/** Each session's folder lies under `root`. A store that several machines share also keeps a copy of it. */
export interface Workspaces {
  root: string;
  /** Its name starts with the key. */
  folderOf(session: SessionKey): string;
  /** Makes this machine's folder what the last holder left. */
  pull?(lease: Lease): Promise<void>;
  /** Stores what has changed in it, ahead of `commit`. Throws `lease-lost` if the epoch has moved on. */
  push?(lease: Lease, commit: Commit): Promise<void>;
}

/** Messages between the machines that share a store. They may be lost. */
export interface Peers {
  send(message: object): void;
  listen(listener: (message: object) => void): void;
}

export interface Store {
  workspaces: Workspaces;
  peers?: Peers;
  credentials: CredentialStore;
  log: LogStore;
  /** For features, each of which queries only its own tables. */
  sql: Sql;
  roster: Roster;
  runs: RunStore;
  approvals: ApprovalStore;
  sessions: SessionStore;
  files: FileStore;
  largeUploads: LargeUploads;
  tokens: TokenStore;
  signIns: SignInStore;
  /** Loads its code. */
  users(): Promise<UserStore>;
  jobs: Jobs;
  usage: UsageStore;
  feedback: FeedbackStore;
  /** Calls back after another process has written, with the sessions whose runs may have moved. */
  watch(listener: (sessions: SessionKey[] | "all") => void): void;
  /** Throws `not-ready` if work that was accepted now would be lost, as when the store has been removed or replaced. */
  check(): Promise<void>;
  /** Changes when `check` finds that the store may have gone back to an earlier state, which outdates all caches. */
  generation(): string;
  /** Housekeeping that can wait, such as indexing. Call it about once a second. */
  tidy(): Promise<void>;
  close(): Promise<void>;
}

export const tokensOf = (usage: Usage): number => usage.inputTokens + usage.outputTokens;

export const STORE_RETRY_MS = 1000;

/** Whether the store failed for a reason that waiting may cure. */
export const isTemporaryStoreError = (error: unknown): error is AgentfoldError =>
  isAgentfoldError(error) && ["storage-full", "storage-busy", "not-ready"].includes(error.code);
