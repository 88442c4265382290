// What copying a whole store takes that the two databases do differently.
import type { Database, Reader, Transaction } from "../database.ts";
import { MIGRATIONS } from "../migrations.ts";
import type { Row } from "./file.ts";
import { postgresPages, sqlitePages } from "./pages.ts";

/** The rows of these follow from the others, or are about to go. */
const DERIVED = ["counters", "file_totals", "loose_files"];

export const tablesOf = (format: number): string[] =>
  Array.from(
    MIGRATIONS.slice(0, format)
      .join("")
      .matchAll(/CREATE TABLE (\w+)/g),
    ([, name]) => name as string,
  ).filter((name) => !DERIVED.includes(name));

export const TABLES = tablesOf(MIGRATIONS.length);

interface Bulk {
  /** Lets a transaction wait for a file. */
  allowWaiting(reader: Reader): Promise<unknown>;
  /** In the order in which they were inserted, where queries rely on that. */
  pages(reader: Reader, table: string): AsyncGenerator<Row[]>;
  /** Resolves to false if another process has the store open. */
  takeOver(db: Database): Promise<boolean>;
  clear(tx: Transaction): void;
  finish(tx: Transaction): Promise<void>;
}

const sqlite: Bulk = {
  allowWaiting: async () => {},
  pages: sqlitePages,
  async takeOver(db) {
    // Not through `write`, which would wait for the lock.
    const statements = ["PRAGMA locking_mode = EXCLUSIVE", "BEGIN IMMEDIATE", "COMMIT"];
    return (await Promise.allSettled(statements.map((sql) => db.get(sql)))).every(
      ({ status }) => status === "fulfilled",
    );
  },
  clear: (tx) => tx.run("INSERT INTO search (search) VALUES ('delete-all')"),
  finish: async () => {},
};

const postgres: Bulk = {
  allowWaiting: (reader) => reader.get("SET LOCAL idle_in_transaction_session_timeout = 0"),
  pages: postgresPages,
  takeOver: async (db) =>
    !(await db.get(
      // A pooler's connection outlives the node. The start of another role's connection is hidden.
      `SELECT FROM nodes WHERE id <> ? AND CASE WHEN is_pooled THEN seen_at > now() - interval '10 s' ELSE EXISTS
        (SELECT FROM pg_stat_activity a WHERE a.pid = abs(nodes.pid) AND coalesce(backend_start <= seen_at, TRUE)) END`,
      db.holders.self,
    )),
  clear(tx) {
    tx.run("DELETE FROM search");
    // A new id, so that no node takes its copies of the old workspaces for the new sessions'.
    tx.run("UPDATE store SET id = gen_random_uuid(), agent = NULL");
  },
  async finish(tx) {
    const identities = await tx.all<{ name: string; key: string }>(
      `SELECT table_name AS name, column_name AS key FROM information_schema.columns
        WHERE table_schema = current_schema() AND is_identity = 'YES'`,
    );
    for (const { name, key } of identities)
      tx.run(`SELECT setval(pg_get_serial_sequence('${name}', '${key}'), max(${key})) FROM ${name}`);
    tx.run(`ANALYZE ${TABLES}, search`);
  },
};

export const BULK: Record<Database["dialect"], Bulk> = { sqlite, postgres };
