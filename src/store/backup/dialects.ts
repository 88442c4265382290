// What copying a whole store takes that the two databases do differently.
import type { Database, Reader, Transaction } from "../database.ts";
import { MIGRATIONS } from "../migrations.ts";
import type { Row } from "./file.ts";

/** The rows of these follow from the others. */
const DERIVED = ["counters", "file_totals"];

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
  pages(reader: Reader, table: string, size: number): AsyncGenerator<Row[]>;
  /** Resolves to false if another process has the store open. */
  takeOver(db: Database): Promise<boolean>;
  clear(tx: Transaction): void;
  finish(tx: Transaction): Promise<void>;
}

const sqlite: Bulk = {
  allowWaiting: async () => {},
  async *pages(reader, table, size) {
    const keySql = `SELECT name FROM pragma_table_info(?1) WHERE pk AND (SELECT wr FROM pragma_table_list(?1)) ORDER BY pk`;
    const ownKey = (await reader.all<{ name: string }>(keySql, table)).map(({ name }) => name);
    const key = ownKey.length ? ownKey : ["rowid"];
    const select = `SELECT ${ownKey.length ? "" : "rowid AS rowid,"} * FROM ${table}`;
    for (let last: Row | undefined; ; ) {
      const after = last ? `WHERE (${key}) > (${key.map(() => "?")})` : "";
      const values = last ? key.map((name) => last?.[name] ?? null) : [];
      const rows = await reader.all<Row>(`${select} ${after} ORDER BY ${key} LIMIT ${size}`, ...values);
      if (!rows.length) return;
      last = rows.at(-1);
      yield rows;
    }
  },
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
  async *pages(reader, table, size) {
    const hasRowid = "SELECT FROM pg_attribute WHERE attrelid = ?::regclass AND attname = 'rowid'";
    const order = table === "workspace_files" ? "session, path, part" : (await reader.get(hasRowid, table)) && "rowid";
    await reader.get(`DECLARE all_${table} CURSOR FOR SELECT * FROM ${table} ${order ? `ORDER BY ${order}` : ""}`);
    for (let rows: Row[]; (rows = await reader.all<Row>(`FETCH ${size} FROM all_${table}`)).length; ) yield rows;
  },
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
