import { newId } from "../../core/system/ids.ts";
import type { Holders, Value } from "../database.ts";
import type { Address } from "./address.ts";
import type { Connection } from "./connection.ts";
import { Pool } from "./pool.ts";
import { startStandIn } from "./stand-in.ts";
import { END_STUCK } from "./stuck.ts";

const BEAT_MS = 500;
/** A node is dead when it has been silent this long, or for the shorter time if its connection is gone too. */
const [SILENT_MS, DISCONNECTED_MS] = [10_000, 2000];
/** Less than a new connection is given, so that one which is never answered counts as silence too. */
const PATIENCE_MS = 8000;
/** How often a node that cannot listen fetches its messages: while some come or go, and otherwise. */
const [LIVELY_MS, QUIET_MS] = [25, 200];
const STAYS_LIVELY_MS = 2000;

const BEAT = `INSERT INTO nodes (id, pid, seen_at, is_pooled) VALUES (?, pg_backend_pid(), now(), ? = 1)
  ON CONFLICT (id) DO UPDATE SET pid = excluded.pid, seen_at = excluded.seen_at, is_pooled = excluded.is_pooled`;

const IS_SILENT = `seen_at < now() - interval '${SILENT_MS} ms'`;
// After a restart of the server, every node gets the time to come back. A pooler's connections tell nothing of a node.
const IS_DEAD = `seen_at < now() - interval '${DISCONNECTED_MS} ms'
  AND pg_postmaster_start_time() < now() - interval '${SILENT_MS} ms'
  AND (${IS_SILENT} OR NOT is_pooled AND NOT EXISTS (SELECT FROM pg_stat_activity WHERE pid = nodes.pid))`;
// One that holds nothing is named once too, because it may have taken the news of its last commit with it.
// A negative pid marks those that have been.
const DEAD = `SELECT id FROM nodes WHERE id <> ? AND ${IS_DEAD}
  AND (pid > 0 OR EXISTS (SELECT FROM sessions WHERE holder = nodes.id))`;

// LISTEN needs a session, so each node behind a pooler is left a copy to fetch.
const SEND = `WITH copies AS (INSERT INTO node_messages (node, payloads)
    SELECT id, ?3::text[] FROM nodes WHERE is_pooled AND id <> ?1 AND NOT ${IS_SILENT})
  SELECT pg_notify(?2, payload) FROM unnest(?3::text[]) payload`;
const FETCH = `WITH fetched AS (DELETE FROM node_messages WHERE node = ? RETURNING id, payloads)
  SELECT payloads::text[] FROM fetched ORDER BY id`;
export const DROP_UNFETCHED = `DELETE FROM node_messages WHERE node NOT IN (SELECT id FROM nodes WHERE NOT ${IS_SILENT})`;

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
  readonly self = newId("node");
  readonly #pool: Pool;
  readonly #hearing: Hearing;
  readonly #startStandIn: () => () => void;
  #endStandIn: (() => void) | undefined;
  #connection: Connection | undefined;
  #beatTimer: NodeJS.Timeout | undefined;
  #fetchTimer: NodeJS.Timeout | undefined;
  #failedAt = -Infinity;
  #beatAt = Infinity;
  #livelyUntil = 0;
  #hasGap = false;

  constructor(address: Address, longestBlockMs: number, hearing: Hearing) {
    this.#pool = new Pool({ ...address, connections: 1 }, { syncsCommits: false });
    this.#hearing = hearing;
    this.#startStandIn = () => startStandIn({ url: address.url, node: this.self, longestMs: longestBlockMs });
  }

  async start(): Promise<void> {
    await this.#beat();
    const beat = (): void => {
      this.#beat()
        .catch(() => {})
        .finally(() => this.#pool.isClosed || this.#beatTimer?.refresh());
    };
    this.#beatTimer = setTimeout(beat, BEAT_MS).unref();
  }

  enlist(): string {
    // Only now, because a process that holds nothing needs no thread.
    if (!this.#pool.isClosed) this.#endStandIn ??= this.#startStandIn();
    return this.self;
  }

  async dead(): Promise<string[]> {
    if (this.#wasCutOff) return [];
    const rows = await this.#query<{ id: string }>(DEAD, this.self).catch(() => []);
    const dead = rows.map(({ id }) => id);
    if (dead.length) await this.#query(END_STUCK, dead).catch(() => {});
    return dead;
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
    await this.#query(SEND, this.self, this.#hearing.channel, payloads).catch(() => {});
    this.#livelyUntil = performance.now() + STAYS_LIVELY_MS;
  }

  async close(): Promise<void> {
    this.#endStandIn?.();
    clearTimeout(this.#beatTimer);
    clearTimeout(this.#fetchTimer);
    const sql = `WITH unfetched AS (DELETE FROM node_messages WHERE node = ?1)
      DELETE FROM nodes WHERE id = ?1 AND NOT EXISTS (SELECT FROM sessions WHERE holder = ?1)`;
    await this.#query(sql, this.self).catch(() => {});
    await this.#pool.close();
  }

  async #beat(): Promise<void> {
    await this.#use((connection) => connection.alone(BEAT, [this.self, Number(!connection.hasSession)]));
    // Nothing is kept for a node that seems dead.
    if (performance.now() > this.#beatAt + SILENT_MS / 2) this.#hearing.onGap();
    this.#beatAt = performance.now();
  }

  readonly #fetch = async (): Promise<void> => {
    const rows = await this.#query<{ payloads: string[] }>(FETCH, this.self).catch(() => []);
    if (rows.length) this.#livelyUntil = performance.now() + STAYS_LIVELY_MS;
    if (this.#pool.isClosed) return;
    this.#fetchTimer = setTimeout(this.#fetch, performance.now() < this.#livelyUntil ? LIVELY_MS : QUIET_MS).unref();
    for (const { payloads } of rows) for (const payload of payloads) this.#hearing.onMessage(payload);
  };

  #query<Row>(sql: string, ...values: Value[]): Promise<Row[]> {
    return this.#use((connection) => connection.alone<Row>(sql, values));
  }

  async #use<Result>(work: (connection: Connection) => Promise<Result>): Promise<Result> {
    // In steps, so that time for which this node was paused or blocked does not count against the server.
    let steps = PATIENCE_MS / BEAT_MS;
    const patience = setInterval(() => --steps === 0 && this.#giveUp(), BEAT_MS).unref();
    try {
      return await this.#pool.use(async (connection) => {
        if (connection !== this.#connection) await this.#listen(connection);
        const result = await work(connection);
        // Only now: telling of a gap sends a message, whose failure would make the next gap at once.
        if (this.#hasGap) {
          this.#hasGap = false;
          this.#hearing.onGap();
        }
        return result;
      });
    } catch (error) {
      this.#failedAt = performance.now();
      throw error;
    } finally {
      clearInterval(patience);
    }
  }

  #giveUp(): void {
    this.#pool.cut();
    this.#hearing.onSilence();
  }

  async #listen(connection: Connection): Promise<void> {
    if (connection.hasSession) {
      connection.client.on("notification", ({ payload = "" }) => this.#hearing.onMessage(payload));
      await connection.client.query(`LISTEN "${this.#hearing.channel}"`);
    } else this.#fetchTimer ??= setTimeout(this.#fetch, QUIET_MS).unref();
    if (this.#connection) {
      this.#failedAt = performance.now();
      this.#hasGap = true;
    }
    this.#connection = connection;
  }
}
