import type { SessionKey } from "../../runtime/store/store.ts";
import type { SearchIndex, Transaction, Value } from "../database.ts";
import type { Connection } from "./connection.ts";
import { merge, type Write } from "./merge.ts";

/** The queries of one transaction. The first to fail is the cause of all later failures. */
export class Batch implements Transaction {
  readonly touched = new Set<SessionKey | "all">();
  readonly search: SearchIndex;
  readonly shard: string;
  readonly #connection: Connection;
  #failure: unknown;

  constructor(connection: Connection, kind: "read" | "write", search: SearchIndex, shard = "") {
    this.#connection = connection;
    this.search = search;
    this.shard = shard;
    connection.begin(kind).catch(this.#fail);
  }

  async all<Row>(sql: string, ...values: Value[]): Promise<Row[]> {
    const rows = await this.#connection.query<Row>(sql, values).catch(this.#fail);
    if (this.#failure) throw this.#failure;
    return rows as Row[];
  }

  async get<Row>(sql: string, ...values: Value[]): Promise<Row | undefined> {
    return (await this.all<Row>(sql, ...values))[0];
  }

  run(sql: string, ...values: Value[]): void {
    this.#connection.query(sql, values).catch(this.#fail);
  }

  exclude(name: string): void {
    this.run("SELECT pg_advisory_xact_lock(hashtextextended(current_schema() || ?, 0))", name);
  }

  touch(session: SessionKey | "all"): void {
    this.touched.add(session);
  }

  readonly #fail = (error: unknown): void => {
    this.#failure ??= error;
  };
}

/**
 * One session's share of a transaction. Its writes wait for its next read, or for the commit, and then go merged. So
 * rows that all nodes add to are locked only once the commit is on its way, whatever becomes of this process.
 */
export class Share implements Transaction {
  readonly search: SearchIndex;
  readonly shard: string;
  readonly #batch: Batch;
  #held: Write[] = [];

  constructor(batch: Batch) {
    this.#batch = batch;
    this.search = batch.search;
    this.shard = batch.shard;
  }

  all<Row>(sql: string, ...values: Value[]): Promise<Row[]> {
    this.send();
    return this.#batch.all(sql, ...values);
  }

  async get<Row>(sql: string, ...values: Value[]): Promise<Row | undefined> {
    return (await this.all<Row>(sql, ...values))[0];
  }

  run(sql: string, ...values: Value[]): void {
    this.#held.push({ sql, values });
  }

  exclude(name: string): void {
    this.send();
    this.#batch.exclude(name);
  }

  touch(session: SessionKey | "all"): void {
    this.#batch.touch(session);
  }

  send(): void {
    if (this.#held.length) for (const { sql, values } of merge(this.#held.splice(0))) this.#batch.run(sql, ...values);
  }
}
