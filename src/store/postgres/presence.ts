import type { PoolClient } from "pg";
import { newId } from "../../core/system/ids.ts";
import type { Holders } from "../database.ts";
import { type Address, Pool } from "./pool.ts";
import { query } from "./statements.ts";

const BEAT_MS = 500;
/** A node is dead when it has been silent this long, or for the shorter time if its connection is gone too. */
const [SILENT_MS, DISCONNECTED_MS] = [10_000, 2000];
/** Less than a new connection is given, so that one which is never answered counts as silence too. */
const PATIENCE_MS = 8000;

const BEAT = `INSERT INTO nodes VALUES (?, pg_backend_pid(), now())
  ON CONFLICT (id) DO UPDATE SET pid = excluded.pid, seen_at = excluded.seen_at`;

// After a restart of the server, every node gets the time to come back.
const IS_DEAD = `seen_at < now() - interval '${DISCONNECTED_MS} ms'
  AND pg_postmaster_start_time() < now() - interval '${SILENT_MS} ms'
  AND (seen_at < now() - interval '${SILENT_MS} ms' OR NOT EXISTS (SELECT FROM pg_stat_activity WHERE pid = nodes.pid))`;
// One that holds nothing is named once too, because it may have taken the news of its last commit with it.
// A negative pid marks those that have been.
const DEAD = `SELECT id FROM nodes WHERE id <> ? AND ${IS_DEAD}
  AND (pid > 0 OR EXISTS (SELECT FROM sessions WHERE holder = nodes.id))`;

export interface Hearing {
  channel: string;
  onMessage(payload: string): void;
  /** Messages from this node or to it may have been lost. */
  onGap(): void;
  /** The server has stopped answering, without closing the connection. */
  onSilence(): void;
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
  forget(holder: string): void {
    this.#query(`UPDATE nodes SET pid = -abs(pid) WHERE id = ? AND ${IS_DEAD}`, holder).catch(() => {});
    this.#hearing.onGap();
  }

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
    let isSettled = false;
    // After a pause, the answer may have come and not be read yet.
    const giveUp = (): unknown => setImmediate(() => isSettled || this.#giveUp());
    const patience = setTimeout(giveUp, PATIENCE_MS).unref();
    try {
      return await this.#pool.use(async (client) => {
        if (client !== this.#listening) await this.#listen(client);
        return query<Row>(client, sql, values);
      });
    } catch (error) {
      this.#failedAt = performance.now();
      throw error;
    } finally {
      isSettled = true;
      clearTimeout(patience);
    }
  }

  #giveUp(): void {
    this.#pool.cut();
    this.#hearing.onSilence();
  }

  async #listen(client: PoolClient): Promise<void> {
    client.on("notification", ({ payload = "" }) => this.#hearing.onMessage(payload));
    await client.query(`SET synchronous_commit = off; LISTEN "${this.#hearing.channel}"`);
    if (this.#listening) {
      this.#failedAt = performance.now();
      this.#hearing.onGap();
    }
    this.#listening = client;
  }
}
