// What the loop needs of the store. Every operation is whole and atomic, and those marked durable have reached the disk
// when they resolve.

import type { FileInfo, RunStatus, Usage } from "../../core/api/run.ts";
import { type AgentfoldError, isAgentfoldError } from "../../core/errors/error.ts";
import type { Caller, Reach } from "../access/rules.ts";
import type { InboxEntry, Logged, WaitResolved } from "../log/entries.ts";
import type { LogStore } from "./log-store.ts";
import type { SessionKey } from "./session-key.ts";

export type { SessionKey };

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

/** "run" has no name, and also counts for its user. */
export interface Measure {
  kind: "run" | "model" | "tool";
  name: string;
  time: number;
  isError: boolean;
  usage: Usage;
  cost: number;
  unpriced: number;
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

export interface StoredFile extends FileInfo {
  data: Uint8Array;
}

export interface Spending {
  tokens: number;
  cost: number;
}

export interface LeaseStore {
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
  /** The epochs of the sessions that this process holds. */
  held(): Promise<Map<SessionKey, number>>;
  /** The inboxes of all sessions that this process holds. A large entry comes only with the next commit. */
  inbox(): Promise<InboxItem[]>;
  read(runId: string): Promise<StoredRun | undefined>;
  /** For the current UTC day. */
  spending(owner: string): Promise<{ byOwner: Spending; byAll: Spending }>;
}

export interface WaitStore {
  /** Durable. Resolves a wait of any kind, through the inbox. Resolves to false if it is no longer open. */
  resolve(resolution: WaitResolved): Promise<boolean>;
}

export interface RunFiles {
  put(file: StoredFile, caller: Caller, session: SessionKey): Promise<void>;
  info(id: string, reach: Reach): Promise<FileInfo | undefined>;
  /** The whole file in memory, or its first `most` bytes. */
  data(id: string, most?: number): Promise<Uint8Array | undefined>;
}

/** The uploads that a workspace holds only by name, until code needs them as files. */
export interface RunUploads {
  /** Call it when a run is taken up whose workspace may have any. Adds `files`, in place of what has their names. */
  prepare(lease: Lease, files: FileInfo[]): Promise<void>;
  /** Puts them in the folder, if they are not there yet. */
  provide(run: RunRecord): Promise<unknown> | undefined;
  /** Ahead of each commit: forgets those that a tool has removed. With `isClosing`, the folder need not keep the rest. */
  settle(lease: Lease, isClosing: boolean): Promise<void>;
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

export interface LoopStore {
  workspaces: Workspaces;
  peers?: Peers;
  log: LogStore;
  runs: LeaseStore;
  approvals: WaitStore;
  files: RunFiles;
  largeUploads: RunUploads;
  /** Calls back after another process has written, with the sessions whose runs may have moved. */
  watch(listener: (sessions: SessionKey[] | "all") => void): void;
  /** Changes when a check finds that the store may have gone back to an earlier state, which outdates all caches. */
  generation(): string;
}

export const tokensOf = (usage: Usage): number => usage.inputTokens + usage.outputTokens;

export const STORE_RETRY_MS = 1000;

/** Whether the store failed for a reason that waiting may cure. */
export const isTemporaryStoreError = (error: unknown): error is AgentfoldError =>
  isAgentfoldError(error) && ["storage-full", "storage-busy", "not-ready"].includes(error.code);
