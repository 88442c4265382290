import pg from "pg";
import { AgentfoldError } from "../../core/errors/error.ts";
import type { Address } from "./address.ts";
import { CONNECT_MS, Connection } from "./connection.ts";
import { isOutage } from "./failures.ts";
import type { Tls } from "./tls.ts";

const { INT8, NUMERIC } = pg.types.builtins;
const LATE_MS = 500;
const NO_TLS = /does not support SSL/;

/** Whether the other way to connect may work. A passing fault or a wrong password is no reason to give up TLS. */
const isTlsMismatch = (error: unknown): boolean =>
  /SSL/.test(String(error)) || (error instanceof pg.DatabaseError ? error.code === "28000" : !isOutage(error));

/** Connections to the database. Idle ones do not keep the process alive. */
export class Pool {
  readonly #address: Address;
  readonly #syncsCommits: boolean;
  /** One for each way to connect, beginning with the one that worked last. Only that one stays in use. */
  #pools: pg.Pool[];
  readonly #connections = new Map<pg.ClientBase, Connection | undefined>();
  isClosed = false;

  constructor(address: Address, { syncsCommits } = { syncsCommits: true }) {
    this.#address = address;
    this.#syncsCommits = syncsCommits;
    this.#pools = address.tls.map((tls) => this.#createPool(tls));
  }

  /** A connection on which a query has failed is not used again: it may be in a transaction, or miss statements. */
  async use<Result>(work: (connection: Connection) => Promise<Result>): Promise<Result> {
    if (this.isClosed) throw new AgentfoldError("shutting-down", "The agent has been closed.");
    const client = await this.#connect();
    try {
      const result = await work(this.#connections.get(client) as Connection);
      client.release();
      return result;
    } catch (error) {
      client.release(true);
      throw error;
    }
  }

  /** Fails the queries under way, which on a silent network would wait for a quarter of an hour. */
  cut(): void {
    for (const client of this.#connections.keys()) (client as pg.Client).connection.stream.destroy();
  }

  async close(): Promise<void> {
    this.isClosed = true;
    await Promise.all(this.#pools.map((pool) => pool.end()));
  }

  async #connect(): Promise<pg.PoolClient> {
    const [usual, other] = this.#pools as [pg.Pool, pg.Pool?];
    const deadline = performance.now() + CONNECT_MS;
    try {
      return await usual.connect();
    } catch (error) {
      // The time ran out while this process was blocked, which is not the server's fault.
      if (performance.now() > deadline + LATE_MS && !this.isClosed) return this.#connect();
      if (!other || !isTlsMismatch(error)) throw error;
      const client = await other.connect().catch((second: unknown) => {
        throw NO_TLS.test(String(error)) ? second : error;
      });
      this.#pools = [other, usual];
      return client;
    }
  }

  #createPool(ssl: Tls): pg.Pool {
    const { config, connections, schema, promisesSessions } = this.#address;
    return new pg.Pool({
      ...config,
      ssl,
      max: connections,
      pipeline: true,
      keepAlive: true,
      keepAliveInitialDelayMillis: CONNECT_MS,
      allowExitOnIdle: true,
      idleTimeoutMillis: 0,
      connectionTimeoutMillis: CONNECT_MS,
      fallback_application_name: "agentfold",
      types: { getTypeParser: (id: number) => (id === INT8 || id === NUMERIC ? Number : pg.types.getTypeParser(id)) },
      onConnect: async (client) => {
        this.#connections.set(client, undefined);
        client.once("end", () => this.#connections.delete(client));
        // Each query hears of a lost connection by itself.
        client.on("error", () => {});
        const options = { schema, promisesSessions, syncsCommits: this.#syncsCommits };
        this.#connections.set(client, await Connection.over(client as pg.Client, options));
      },
    }).on("error", () => {});
  }
}
