// What the store needs of SQLite and of PostgreSQL. `engine/store/tables.ts` describes the SQL that both speak.

import type { Limits, Settings } from "../core/config/settings.ts";
import type { Processes } from "../engine/store/roster.ts";
import type { SessionRecord, Store } from "../engine/store/store.ts";
import type { Reader, Sql, Value, Writer } from "../engine/store/tables.ts";
import type { Logged } from "../runtime/log/entries.ts";
import type { SessionKey } from "../runtime/store/store.ts";

export type { Reader, Value };

/** The agent whose runs a store holds. */
export type Occupant = Pick<Settings, "name" | "instructions"> & Partial<Pick<Limits, "blockTimeout">>;

/** In PostgreSQL, transactions run side by side. One that changes anything of a session first locks the session's row. */
export interface Transaction extends Writer {
  /** Says that other processes should look at the session again, or at all sessions. */
  touch(session: SessionKey | "all"): void;
  /** Follows the key of a row that all transactions add to, so that they do not queue for one row. */
  readonly shard: string;
  readonly search: SearchIndex;
}

export type Query = [sql: string, ...values: Value[]];

/** Reads a list from its start, or on from one of its sessions. `from` stands in for the table of all sessions. */
export type SessionList = (part: {
  limit: number;
  before?: Pick<SessionRecord, "updatedAt" | "key">;
  from?: Query;
}) => Promise<SessionRecord[]>;

/** Three ways to ask for one search. The last two take `value`. */
export interface Matching {
  value: string;
  /** The first sessions of the list that match. */
  sessions(list: SessionList, limit: number): Promise<SessionRecord[]>;
  /** A condition on the run `r` and its session `s`. */
  ofRun: string;
  /** A query for the `id` of each matching message's run. */
  runs: string;
  /** Whether that one also gives the message's time `at`, and the newest first. */
  isByTime: boolean;
}

export interface SearchIndex {
  /** An index that follows the log by itself ignores this. */
  add(tx: Transaction, session: SessionKey, logged: Logged): void;
  /** Call these before the session's rows change. */
  retitle(tx: Transaction, session: SessionKey, title: string): Promise<void>;
  remove(tx: Transaction, sessions: SessionKey[]): Promise<void>;
  /** Deletes rows of the log whose sessions have been removed. Resolves to false if some are left for another call. */
  deleteFromLog(tx: Transaction, ids: number[]): Promise<boolean>;
  /** Any of `completions` may stand for the last word. */
  matching(search: string, completions: string[]): Promise<Matching>;
}

/** The processes that can hold leases. */
export interface Holders extends Processes {
  /** Those that have died and may still hold sessions. */
  dead(): Promise<string[]>;
  forget(holder: string): void;
}

export interface Database extends Sql, Pick<Store, "watch" | "tidy" | "close" | "workspaces" | "peers"> {
  readonly dialect: "sqlite" | "postgres";
  readonly holders: Holders;
  readonly search: SearchIndex;
  /** Several reads from one snapshot. `work` awaits nothing but its queries. */
  read<Result>(work: (reader: Reader) => Promise<Result>): Promise<Result>;
  /**
   * `work` awaits nothing but its queries, and may throw an `AgentfoldError` only before it has written. With the name of
   * a `session` it promises to lock that session before it writes, and to need no other lock. PostgreSQL then merges its
   * writes, and lets it share a transaction with other sessions' work.
   */
  write<Result>(
    durable: boolean,
    work: (tx: Transaction) => Promise<Result> | Result,
    session?: string,
  ): Promise<Result>;
  /** Where the store is a file: throws `storage-damaged` once it is known to be. */
  checkSound?(): void;
  /** Where writes block the event loop: tries one long statement off it, outside any transaction. Never rejects. */
  writeAside?(sql: string, ...values: (string | number)[]): Promise<void>;
  /** Call it now and then between large writes, where a log would otherwise grow by all of them. Never rejects. */
  keepUp?(): Promise<unknown>;
}
