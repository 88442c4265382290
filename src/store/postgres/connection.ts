import type { Client, QueryConfig } from "pg";
import type { Value } from "../database.ts";
import { bound, statementOf } from "./statements.ts";

export interface ConnectionOptions {
  schema: string;
  promisesSessions: boolean;
  /** False where a crash of the server may lose the last commits. */
  syncsCommits: boolean;
}

export const CONNECT_MS = 10_000;
const BEGIN = { write: "BEGIN", read: "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY" };
const KEEP_ALIVE = { tcp_keepalives_idle: "10", tcp_keepalives_interval: "2", tcp_keepalives_count: "5" };

/** A node that is paused or cut off must not keep its locks. An acknowledged write must outlive the server. */
const settingsOf = ({ schema, syncsCommits }: ConnectionOptions): Record<string, string> => ({
  search_path: `'"${schema}"'`,
  idle_in_transaction_session_timeout: "5000",
  synchronous_commit: syncsCommits ? "replace(current_setting('synchronous_commit'), 'off', 'on')" : "'off'",
});

const setting = (settings: Record<string, string>, isLocal: boolean): string =>
  `SELECT ${Object.entries(settings).map(([name, value]) => `set_config('${name}', ${value}::text, ${isLocal})`)}`;

/**
 * A connection that is ready for the store's queries. Behind a pooler each transaction may get another session of the
 * server, which other clients use in between. There nothing is prepared, and each transaction brings its own settings.
 */
export class Connection {
  readonly client: Client;
  readonly hasSession: boolean;
  readonly #localSettings: string;

  private constructor(client: Client, hasSession: boolean, options: ConnectionOptions) {
    this.client = client;
    this.hasSession = hasSession;
    this.#localSettings = setting(settingsOf(options), true);
  }

  static async over(client: Client, options: ConnectionOptions): Promise<Connection> {
    // The server greets a client with the id of its process. A pooler has no one process to name, and makes an id up.
    const greeted = Number((client as Client & { processID: number }).processID);
    const settings = { ...settingsOf(options), ...KEEP_ALIVE, default_transaction_isolation: "'read committed'" };
    const text = `${setting(settings, false)} WHERE ${options.promisesSessions || `pg_backend_pid() = ${greeted}`}`;
    const { rowCount } = await client.query({ text, query_timeout: CONNECT_MS } as QueryConfig);
    return new Connection(client, rowCount === 1, options);
  }

  /** Runs one of the store's queries, inside a transaction. Those sent in one tick travel in one packet. */
  query<Row>(sql: string, values: Value[] = []): Promise<Row[]> {
    const { name, text } = statementOf(sql);
    const { stream } = this.client.connection;
    if (!stream.writableCorked) {
      stream.cork();
      setImmediate(() => stream.uncork());
    }
    const query = { name: this.hasSession ? name : undefined, text, values: values.map(bound) };
    return new Promise((resolve, reject) =>
      this.client.query(query, (error, result) => (error ? reject(error) : resolve(result.rows))),
    );
  }

  begin(kind: keyof typeof BEGIN): Promise<unknown> {
    if (this.hasSession) return this.query(BEGIN[kind]);
    return this.query(
      `${kind === "read" ? BEGIN.read : "BEGIN ISOLATION LEVEL READ COMMITTED"}; ${this.#localSettings}`,
    );
  }

  /** Runs a query that is a transaction by itself. */
  async alone<Row>(sql: string, values: Value[] = []): Promise<Row[]> {
    if (this.hasSession) return this.query(sql, values);
    const [, rows] = await Promise.all([this.begin("write"), this.query<Row>(sql, values), this.query("COMMIT")]);
    return rows;
  }

  /** For work that uses the driver itself. */
  async transaction<Result>(kind: keyof typeof BEGIN, work: (client: Client) => Promise<Result>): Promise<Result> {
    await this.begin(kind);
    const result = await work(this.client);
    await this.query("COMMIT");
    return result;
  }
}
