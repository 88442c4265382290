// How a feature keeps data of its own. Its queries are written once, in the SQL that both databases speak, with:
// - `?` or `?1` for values, and `column = ANY(?)` for an array of them;
// - `FOR UPDATE`, which SQLite drops because it has one writer at a time;
// - `INDEXED BY` and a unary `+`, hints that PostgreSQL drops.
import type { RunQuery, StatsExtras } from "../../core/api/observing.ts";
import type { RunExtras } from "../../core/api/run.ts";
import { AgentfoldError } from "../../core/errors/error.ts";
import type { Reach } from "../../runtime/access/rules.ts";

export type Value = string | number | null | Uint8Array | string[] | number[];

export interface Reader {
  get<Row>(sql: string, ...values: Value[]): Promise<Row | undefined>;
  all<Row>(sql: string, ...values: Value[]): Promise<Row[]>;
}

/** A transaction. It may be run again after a conflict, so it must have no effect outside the database. */
export interface Writer extends Reader {
  /** Is not waited for: its failure fails the transaction. Use `RETURNING` with `get` to learn what it did. */
  run(sql: string, ...values: Value[]): void;
  /** Makes other transactions that name the same thing wait, where there is no row to lock. */
  exclude(name: string): void;
}

export interface Sql extends Reader {
  /** `work` awaits nothing but its queries, and may throw an `AgentfoldError` only before it has written. */
  write<Result>(durable: boolean, work: (tx: Writer) => Promise<Result> | Result): Promise<Result>;
  /** Waits, for a moment at most, until deleted rows are gone from the files. That happens without this call too. */
  eraseHistory(): Promise<void>;
}

/** What the store does for a feature's tables, also while no build has the feature. Backups hold every table anyway. */
export interface FeatureTables {
  /** By the format that they lead to. A released one never changes. */
  migrations?: Record<number, { shared?: string; sqlite?: string; postgres?: string }>;
  /** Tables with an `owner` column, by which users are listed. */
  listsUsers?: string[];
  /** Its other tables with that column. */
  namesUsers?: string[];
  /** What a user's deletion has to `exclude`. */
  lock?: string;
  /** The rows that go with a user, each as "table WHERE condition". `?1` is the owner. */
  ofUser?: string[];
  /** The name of a workspace that goes with a user, and belongs to no stored session. */
  workspaceOf?(owner: string): string;
  /** How the owners start that come and go without number. The usage figures count them as one user. */
  pooledOwners?: string;
  /** The tables whose rows go with the run that their column `run` names. */
  ofRuns?: string[];
  /** By a filter of the list of runs: the rows whose column `run` names those that meet it. `?` is its value. */
  findsRuns?: Partial<Record<keyof RunQuery, string>>;
  /** What it adds to these runs wherever they are shown, by id. */
  extrasOf?(db: Reader, runIds: string[]): Promise<Map<string, RunExtras>>;
  /** What it adds to the stats of the time since `from`. */
  statsOf?(db: Reader, reach: Reach, from: number): Promise<Partial<StatsExtras>>;
  /** The rows that housekeeping deletes, as in `ofUser`. `?1` is the time. */
  expired?: string[];
  /** By the kind given to `recordDeletion`: the rows that a restore must not bring back, as "table.column". The first count. */
  deletedIn?: Record<string, string[]>;
  /** Mends what depends on the rows that a restore has left out. */
  restored?(tx: Writer): void;
  /** After a restore, gives up the work that may have been done since the backup. Resolves to how much, by kind. */
  giveUp?(tx: Writer, now: number): Promise<Record<string, number>>;
  /** Makes what format 2 stored, with no deployment, this one's. */
  inherit?(tx: Writer, deployment: string): void;
}

/** A store remembers what it has deleted, so that a restore does not bring it back. `id` must say nothing of its owner. */
export function recordDeletion(tx: Writer, kind: string, id: string, at = Date.now()): void {
  const sql =
    "INSERT INTO deletions (kind, id, at) VALUES (?, ?, ?) ON CONFLICT (kind, id) DO UPDATE SET at = excluded.at";
  tx.run(sql, kind, id, at);
}

/** A migration for SQLite, after which what is deleted from the table is also erased from the files. */
export const erasureOf = (table: string): string => erasureWhere(table, "");

/** As `erasureOf`, for the rows that meet a condition such as "WHEN old.size > 0". */
export const erasureWhere = (table: string, when: string): string =>
  `CREATE TRIGGER ${table}_erasure AFTER DELETE ON ${table} ${when} BEGIN UPDATE counters SET deletions = deletions + 1; END;`;

/** For what a tool stores. It may outlive its run's deletion, and must not bring a deleted user's data back. */
export async function checkRunExists(tx: Writer, runId: string): Promise<void> {
  const sql = "SELECT 1 FROM sessions WHERE key = (SELECT session FROM runs WHERE id = ?) FOR UPDATE";
  if (!(await tx.get(sql, runId))) throw new AgentfoldError("not-found", "The session has been deleted.");
}

/** A condition on a table with `owner` and `tenant` columns, and its values. */
export function withinReach(reach: Reach): [string, ...string[]] {
  if (reach.of === "all") return ["TRUE"];
  return reach.of === "owner" ? ["owner = ?", reach.owner] : ["tenant = ?", reach.tenant];
}

/** In UTC. */
export const today = (): number => Math.floor(Date.now() / 86_400_000);
