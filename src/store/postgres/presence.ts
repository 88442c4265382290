import type { PoolClient } from "pg";
import { newId } from "../../runtime/ids.ts";
import type { Holders } from "../database.ts";
import { type Address, Pool } from "./pool.ts";
import { query } from "./statements.ts";

const BEAT_MS = 500;
/** A node is dead when it has been silent this long, or for the shorter time if its connection is gone too. */
const [SILENT_MS, DISCONNECTED_MS] = [10_000, 2000];

const BEAT = `INSERT INTO nodes VALUES (?, pg_backend_pid(), now())
  ON CONFLICT (id) DO UPDATE SET pid = excluded.pid, seen_at = excluded.seen_at`;

// After a restart of the server, every node gets the time to come back.
const IS_DEAD = `seen_at < now() - interval '${DISCONNECTED_MS} ms'
  AND pg_postmaster_start_time() < now() - interval '${SILENT_MS} ms'
  AND (seen_at < now() - interval '${SILENT_MS} ms' OR NOT EXISTS (SELECT FROM pg_stat_activity WHERE pid = nodes.pid))`;
const DEAD = `SELECT id FROM nodes WHERE id <> ? AND ${IS_DEAD}
  AND EXISTS (SELECT FROM sessions WHERE holder = nodes.id)`;

export interface Hearing {
  channel: string;
  onMessage(payload: string): void;
  /** Messages may have been lost. */
  onReconnected(): void;
}

/** This node's own connection, which no load can crowd out: for its heartbeat, on the database's clock, and messages. */
export class Presence implements Holders {
  readonly self = newId("process");
  readonly #pool: Pool;
  readonly #hearing: Hearing;
  #listening: PoolClient | undefined;
  #timer: NodeJS.Timeout | undefined;
  #failedAt = -Infinity;

  constructor(address: Address, hearing: Hearing) {
    this.#pool = new Pool({ ...address, connections: 1 });
    this.#hearing = hearing;
  }

  async start(): Promise<void> {
    await this.#query(BEAT, this.self);
    const beat = (): void => {
      this.#query(BEAT, this.self)
        .catch(() => {})
        .finally(() => this.#pool.isClosed || this.#timer?.refresh());
    };
    this.#timer = setTimeout(beat, BEAT_MS).unref();
  }

  enlist(): string {
    return this.self;
  }

  async dead(): Promise<string[]> {
    if (this.#wasCutOff) return [];
    const rows = await this.#query<{ id: string }>(DEAD, this.self).catch(() => []);
    return rows.map(({ id }) => id);
  }

  async isAlive(holder: string): Promise<boolean> {
    if (holder === this.self || this.#wasCutOff) return true;
    return (await this.#query(`SELECT FROM nodes WHERE id = ? AND NOT (${IS_DEAD})`, holder)).length > 0;
  }

  /** Whatever cut this node off may have silenced the others too. */
  get #wasCutOff(): boolean {
    return performance.now() < this.#failedAt + SILENT_MS;
  }

  /** A node that was only paused may take new leases, which its row must then answer for. */
  forget(): void {}

  async notify(payloads: string[]): Promise<void> {
    await this.#query(
      "SELECT pg_notify(?, payload) FROM unnest(?::text[]) payload",
      this.#hearing.channel,
      payloads,
    ).catch(() => {});
  }

  async close(): Promise<void> {
    clearTimeout(this.#timer);
    const sql = "DELETE FROM nodes WHERE id = ?1 AND NOT EXISTS (SELECT FROM sessions WHERE holder = ?1)";
    await this.#query(sql, this.self).catch(() => {});
    await this.#pool.close();
  }

  async #query<Row>(sql: string, ...values: (string | string[])[]): Promise<Row[]> {
    try {
      return await this.#pool.use(async (client) => {
        if (client !== this.#listening) await this.#listen(client);
        return query<Row>(client, sql, values);
      });
    } catch (error) {
      this.#failedAt = performance.now();
      throw error;
    }
  }

  async #listen(client: PoolClient): Promise<void> {
    client.on("notification", ({ payload = "" }) => this.#hearing.onMessage(payload));
    await client.query(`SET synchronous_commit = off; LISTEN "${this.#hearing.channel}"`);
    if (this.#listening) {
      this.#failedAt = performance.now();
      this.#hearing.onReconnected();
    }
    this.#listening = client;
  }
}
