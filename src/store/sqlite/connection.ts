import fs from "node:fs";
import type { DatabaseSync, SQLInputValue, StatementSync } from "node:sqlite";
import type { ErrorCode } from "../../core/errors/codes/all.ts";
import { AgentfoldError, isAgentfoldError, messageOf } from "../../core/errors/error.ts";
import { type Driver, isSqliteError } from "../../core/system/sqlite-driver.ts";
import type { Value } from "../database.ts";
import * as format3 from "../format-3.ts";
import { MIGRATIONS, migrationsFrom } from "../migrations.ts";
import { termsOf } from "../search-terms.ts";
import { LONGEST_WAIT_MS, whenFree } from "./busy.ts";
import { hasBeenEmptied, OverwriteWatch } from "./overwrite-watch.ts";
import { WRITER_SETTINGS } from "./statement-thread.ts";

interface Write {
  work(): unknown;
  durable: boolean;
  resolve(value: unknown): void;
  reject(error: unknown): void;
  outcome?: { value: unknown } | { error: unknown };
}

/** Past this, the rest of a group's writes wait for the next turn of the event loop. */
const LONGEST_GROUP_MS = 20;
/** Commits that are not synced, and follow each other this closely, share one look at the file. */
const SOUND_FOR_MS = 1;

export const OWN_TABLES = [
  `
  CREATE VIRTUAL TABLE search USING fts5(text, content='', columnsize=0, tokenize='ascii');
  INSERT INTO search (search, rank) VALUES ('secure-delete', 1);
  -- The index merges a fixed number of pages at a time, so small pages keep each pause short.
  INSERT INTO search (search, rank) VALUES ('pgsz', 500);
  `,
  `
  -- The words of the search index have changed. Titles are indexed here, and messages in the background.
  INSERT INTO search (search) VALUES ('delete-all');
  INSERT INTO search (rowid, text) SELECT -key, terms_of(title) FROM sessions WHERE is_title_indexed AND title <> '';
  UPDATE counters SET indexed = 0;
  -- Each slice of indexing makes a small segment. Merging more of them at a time rewrites each term less often.
  INSERT INTO search (search, rank) VALUES ('automerge', 16), ('crisismerge', 64);
  `,
  format3.SQLITE,
];

const translate = (sql: string): string =>
  sql.replace(/ FOR UPDATE( SKIP LOCKED)?/g, "").replace(/= ANY\((\?\d*)\)/g, "IN (SELECT value FROM json_each($1))");

const bound = (values: Value[]): SQLInputValue[] =>
  values.some(Array.isArray)
    ? values.map((value) => (Array.isArray(value) ? JSON.stringify(value) : value))
    : (values as SQLInputValue[]);

const isDamage = (error: unknown): boolean => isSqliteError(error, "corrupt", "notADatabase");

export const damaged = (file: string, cause?: unknown): AgentfoldError =>
  new AgentfoldError(
    "storage-damaged",
    `${file} is damaged or is not an agentfold store. Stop its servers and run "agentfold restore FILE --replace", or move it away.`,
    { cause },
  );

export function explain(error: unknown, file: string): unknown {
  const fail = (code: ErrorCode, message: string): AgentfoldError =>
    new AgentfoldError(code, message, { cause: error });
  const { code } = error as NodeJS.ErrnoException;
  if (isSqliteError(error, "full", "ioError") || code === "ENOSPC" || code === "EDQUOT") {
    return fail(
      "storage-full",
      "The store cannot be written: its disk is full or failing. Free some space and work goes on.",
    );
  }
  if (isSqliteError(error, "busy"))
    return fail("storage-busy", "Another process has kept the store locked for too long.");
  return isDamage(error) ? damaged(file, error) : error;
}

export function unusable(error: unknown, file: string): AgentfoldError {
  const explained = explain(error, file);
  if (isAgentfoldError(explained)) return explained;
  return new AgentfoldError("storage-unusable", `${file} cannot be opened: ${messageOf(error)}.`, { cause: error });
}

/** One SQLite connection. Writes made in the same turn of the event loop share a transaction and a sync. */
export class Connection {
  onCommit = (_writes: number): void => {};
  readonly #file: string;
  readonly #connection: DatabaseSync;
  readonly #statements = new Map<string, StatementSync>();
  readonly #watch: OverwriteWatch;
  /** Once set, it is the answer to every statement: what is read may be wrong, and what is written may be lost. */
  #damage: AgentfoldError | undefined;
  #soundUntil = 0;
  #queued: Write[] = [];
  #unsynced: Write[] = [];
  #syncing: Promise<void> | undefined;
  #walDescriptor: number | undefined;
  #readers = 0;
  #isClosed = false;

  constructor(Driver: Driver, file: string) {
    this.#file = file;
    try {
      if (hasBeenEmptied(file)) throw damaged(file);
      // Only if it is missing: closing a descriptor would release this process's locks on the file.
      if (!fs.existsSync(file)) fs.writeFileSync(file, "", { flag: "a", mode: 0o600 });
      this.#connection = new Driver(file);
      this.#prepareStore();
      this.#watch = new OverwriteWatch(file);
    } catch (error) {
      throw unusable(error, file);
    }
  }

  get<Row>(sql: string, ...values: Value[]): Row | undefined {
    return this.#execute("get", sql, values) as Row | undefined;
  }

  all<Row>(sql: string, ...values: Value[]): Row[] {
    return this.#execute("all", sql, values) as Row[];
  }

  run(sql: string, ...values: Value[]): void {
    this.#execute("run", sql, values);
  }

  /** Throws if the file has been overwritten, or any of this process's connections has found it damaged. */
  checkSound(): void {
    if (!this.#damage && !this.#isClosed && this.#watch.isOverwritten()) this.#damage = damaged(this.#file);
    if (this.#damage) throw this.#damage;
    this.#soundUntil = performance.now() + SOUND_FOR_MS;
  }

  /** Reads that overlap share a snapshot. No write can: each group of writes has a turn of the event loop to itself. */
  async read<Result>(work: () => Promise<Result>): Promise<Result> {
    if (!this.#readers) this.run("BEGIN");
    this.#readers++;
    try {
      return await work();
    } finally {
      if (!--this.#readers && this.#connection.isTransaction) this.run("COMMIT");
    }
  }

  /** Any error but an `AgentfoldError` undoes the whole group. */
  write<Result>(durable: boolean, work: () => Promise<Result> | Result): Promise<Result> {
    return new Promise((resolve, reject) => {
      if (this.#queued.push({ work, durable, resolve, reject }) === 1) setImmediate(this.#flush);
    });
  }

  /** Resolves when the writes that are queued, and any read under way, are over. */
  async settled(): Promise<void> {
    await new Promise(setImmediate);
    if (this.#queued.length) await this.write(false, () => {}).catch(() => {});
  }

  /** Gives up the exclusive lock that a restore takes. SQLite lets go at the next read. */
  share(): void {
    if (this.#isClosed || this.#damage) return;
    if (this.get<{ locking_mode: string }>("PRAGMA locking_mode")?.locking_mode === "normal") return;
    this.#connection.exec("PRAGMA locking_mode = NORMAL; PRAGMA user_version");
  }

  /** Also takes the failures of the file's other connections, and remembers damage. */
  explain(error: unknown): unknown {
    return isDamage(error) ? (this.#damage ??= damaged(this.#file, error)) : explain(error, this.#file);
  }

  async close(): Promise<void> {
    await this.settled();
    this.#isClosed = true;
    await this.#syncing;
    this.#connection.close();
    this.#watch.close();
    if (this.#walDescriptor !== undefined) fs.closeSync(this.#walDescriptor);
  }

  #execute(method: "get" | "all" | "run", sql: string, values: Value[]): unknown {
    if (this.#damage) throw this.#damage;
    try {
      return this.#statement(sql)[method](...bound(values));
    } catch (error) {
      throw isDamage(error) ? this.explain(error) : error;
    }
  }

  #statement(sql: string): StatementSync {
    if (this.#isClosed) throw new AgentfoldError("shutting-down", "The agent has been closed.");
    let statement = this.#statements.get(sql);
    if (!statement) {
      statement = this.#connection.prepare(translate(sql));
      this.#statements.set(sql, statement);
    }
    return statement;
  }

  #rollBack(): void {
    if (!this.#isClosed && this.#connection.isTransaction) this.#connection.exec("ROLLBACK");
  }

  #missingMigrations(): string[] {
    const format = this.get<{ user_version: number }>("PRAGMA user_version")?.user_version ?? 0;
    return migrationsFrom(format, OWN_TABLES, this.#file);
  }

  #prepareStore(): void {
    this.#connection.exec(`PRAGMA busy_timeout = ${LONGEST_WAIT_MS}`);
    const isCurrent = !this.#missingMigrations().length;
    for (const deadline = Date.now() + LONGEST_WAIT_MS; ; ) {
      try {
        this.#connection.exec(`PRAGMA journal_mode = WAL; ${WRITER_SETTINGS}`);
        break;
      } catch (error) {
        // Changing the journal mode ignores the busy timeout when two processes create the store at once.
        if (!isSqliteError(error, "busy") || Date.now() > deadline) throw error;
      }
    }
    if (isCurrent) return;
    this.#connection.function("terms_of", (text) => termsOf(String(text)));
    this.run("BEGIN IMMEDIATE");
    try {
      this.#connection.exec(`${this.#missingMigrations().join("")} PRAGMA user_version = ${MIGRATIONS.length}; COMMIT`);
    } finally {
      this.#rollBack();
    }
  }

  /** They stay ahead of those that came later. */
  #putOff(writes: Write[]): void {
    if (writes.length && !this.#queued.length) setImmediate(this.#flush);
    this.#queued = [...writes, ...this.#queued];
  }

  readonly #flush = async (): Promise<void> => {
    // Writes that come while another connection holds the lock join this group.
    const group = this.#queued;
    try {
      await whenFree(() => this.run("BEGIN IMMEDIATE")).finally(() => {
        this.#queued = [];
      });
      const deadline = performance.now() + LONGEST_GROUP_MS;
      for (const [index, write] of group.entries()) {
        write.outcome = await attempt(write.work);
        if (performance.now() > deadline) this.#putOff(group.splice(index + 1));
      }
      if (group.some(({ durable }) => durable) || performance.now() > this.#soundUntil) this.checkSound();
      this.run("COMMIT");
      this.onCommit(group.length);
    } catch (error) {
      this.#rollBack();
      for (const write of group) write.reject(this.explain(error));
      return;
    }
    for (const write of group) {
      if (write.durable) this.#unsynced.push(write);
      else settle(write);
    }
    if (this.#unsynced.length) this.#syncing ??= this.#sync();
  };

  /** What `synchronous = FULL` does at each commit, but only when asked for and off the event loop. */
  async #sync(): Promise<void> {
    while (this.#unsynced.length) {
      const group = this.#unsynced;
      this.#unsynced = [];
      await new Promise<void>((resolve, reject) => {
        this.#walDescriptor ??= fs.openSync(`${this.#file}-wal`, "r+");
        fs.fdatasync(this.#walDescriptor, (error) => (error ? reject(error) : resolve()));
      }).then(
        () => group.forEach(settle),
        (error: unknown) => {
          // Not `storage-full`, which promises that nothing was written and so invites a retry.
          const failure = new AgentfoldError(
            "storage-unusable",
            `The store's disk failed to sync: ${messageOf(error)}.`,
          );
          for (const write of group) write.reject(failure);
        },
      );
    }
    this.#syncing = undefined;
  }
}

async function attempt(work: () => unknown): Promise<Write["outcome"]> {
  try {
    return { value: await work() };
  } catch (error) {
    if (isAgentfoldError(error)) return { error };
    throw error;
  }
}

function settle({ outcome, resolve, reject }: Write): void {
  if (outcome && "error" in outcome) reject(outcome.error);
  else resolve(outcome?.value);
}
