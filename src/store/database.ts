import fs from "node:fs";
import type { DatabaseSync, SQLInputValue, StatementSync } from "node:sqlite";
import { AgentfoldError, isAgentfoldError, messageOf } from "../core/errors.ts";
import { type Driver, isSqliteError } from "../core/sqlite-driver.ts";
import { MIGRATIONS } from "./migrations.ts";
import { termsOf } from "./search-terms.ts";

interface Write {
  work(): unknown;
  durable: boolean;
  resolve(value: unknown): void;
  reject(error: unknown): void;
  outcome?: { value: unknown } | { error: unknown };
}

const BUSY_TIMEOUT_MS = 10_000;

function explain(error: unknown, file: string): unknown {
  const fail = (code: string, message: string): AgentfoldError => new AgentfoldError(code, message, { cause: error });
  const { code } = error as NodeJS.ErrnoException;
  if (isSqliteError(error, "full", "ioError") || code === "ENOSPC" || code === "EDQUOT") {
    return fail(
      "storage-full",
      "The store cannot be written: its disk is full or failing. Free some space and work goes on.",
    );
  }
  if (isSqliteError(error, "busy"))
    return fail("storage-busy", "Another process has kept the store locked for too long.");
  if (isSqliteError(error, "corrupt", "notADatabase")) {
    return fail("storage-damaged", `${file} is damaged or is not an agentfold store. Restore it, or move it away.`);
  }
  return error;
}

/** One SQLite connection. Writes made in the same turn of the event loop share a transaction and a sync. */
export class Database {
  readonly #file: string;
  readonly #connection: DatabaseSync;
  readonly #statements = new Map<string, StatementSync>();
  #queued: Write[] = [];
  #unsynced: Write[] = [];
  #syncing: Promise<void> | undefined;
  #walDescriptor: number | undefined;
  #isClosed = false;

  constructor(Connection: Driver, file: string) {
    this.#file = file;
    try {
      // Only if it is missing: closing a descriptor would release this process's locks on the file.
      if (!fs.existsSync(file)) fs.writeFileSync(file, "", { flag: "a", mode: 0o600 });
      this.#connection = new Connection(file);
      this.#prepareStore();
    } catch (error) {
      const explained = explain(error, file);
      if (isAgentfoldError(explained)) throw explained;
      throw new AgentfoldError("storage-unusable", `${file} cannot be opened: ${messageOf(error)}.`, { cause: error });
    }
  }

  get<Row>(sql: string, ...values: SQLInputValue[]): Row | undefined {
    return this.#statement(sql).get(...values) as Row | undefined;
  }

  all<Row>(sql: string, ...values: SQLInputValue[]): Row[] {
    return this.#statement(sql).all(...values) as Row[];
  }

  run(sql: string, ...values: SQLInputValue[]): { changes: number; lastInsertRowid: number } {
    return this.#statement(sql).run(...values) as { changes: number; lastInsertRowid: number };
  }

  /** Several reads from one snapshot. */
  read<Value>(work: () => Value): Value {
    return this.#transaction("BEGIN", work);
  }

  /** `work` may throw an `AgentfoldError` only before it has written; any other error undoes the whole group. */
  write<Value>(durable: boolean, work: () => Value): Promise<Value> {
    return new Promise((resolve, reject) => {
      if (this.#queued.push({ work, durable, resolve, reject }) === 1) setImmediate(this.#flush);
    });
  }

  /** Empties the write-ahead log, which still holds the pages from before a deletion. */
  eraseHistory(): void {
    this.#connection.exec("PRAGMA wal_checkpoint(TRUNCATE)");
  }

  async close(): Promise<void> {
    this.#flush();
    this.#isClosed = true;
    await this.#syncing;
    this.#connection.close();
    if (this.#walDescriptor !== undefined) fs.closeSync(this.#walDescriptor);
  }

  #statement(sql: string): StatementSync {
    if (this.#isClosed) throw new AgentfoldError("shutting-down", "The agent has been closed.");
    let statement = this.#statements.get(sql);
    if (!statement) {
      statement = this.#connection.prepare(sql);
      this.#statements.set(sql, statement);
    }
    return statement;
  }

  #transaction<Value>(begin: string, work: () => Value): Value {
    this.run(begin);
    try {
      const value = work();
      this.run("COMMIT");
      return value;
    } catch (error) {
      if (this.#connection.isTransaction) this.#connection.exec("ROLLBACK");
      throw error;
    }
  }

  #format(): number {
    const format = this.get<{ user_version: number }>("PRAGMA user_version")?.user_version ?? 0;
    if (format <= MIGRATIONS.length) return format;
    const message = `${this.#file} has format ${format}, and this agentfold reads up to ${MIGRATIONS.length}. Upgrade agentfold. The store is untouched.`;
    throw new AgentfoldError("storage-too-new", message);
  }

  #prepareStore(): void {
    this.#connection.exec(`PRAGMA busy_timeout = ${BUSY_TIMEOUT_MS}`);
    const isCurrent = this.#format() === MIGRATIONS.length;
    for (const deadline = Date.now() + BUSY_TIMEOUT_MS; ; ) {
      try {
        this.#connection.exec("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON");
        break;
      } catch (error) {
        // Changing the journal mode ignores the busy timeout when two processes create the store at once.
        if (!isSqliteError(error, "busy") || Date.now() > deadline) throw error;
      }
    }
    if (isCurrent) return;
    this.#connection.function("terms_of", (text) => termsOf(String(text)));
    this.#transaction("BEGIN IMMEDIATE", () => {
      for (const migration of MIGRATIONS.slice(this.#format())) this.#connection.exec(migration);
      this.#connection.exec(`PRAGMA user_version = ${MIGRATIONS.length}`);
    });
  }

  readonly #flush = (): void => {
    const group = this.#queued;
    this.#queued = [];
    if (!group.length) return;
    try {
      this.#transaction("BEGIN IMMEDIATE", () => {
        for (const write of group) write.outcome = attempt(write.work);
      });
    } catch (error) {
      for (const write of group) write.reject(explain(error, this.#file));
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

function attempt(work: () => unknown): Write["outcome"] {
  try {
    return { value: work() };
  } catch (error) {
    if (isAgentfoldError(error)) return { error };
    throw error;
  }
}

function settle({ outcome, resolve, reject }: Write): void {
  if (outcome && "error" in outcome) reject(outcome.error);
  else resolve(outcome?.value);
}
