import pg, { type PoolClient } from "pg";
import { AgentfoldError, messageOf } from "../../core/errors/error.ts";

const CONNECT_MS = 10_000;
const { INT8, NUMERIC } = pg.types.builtins;

/** A node that is paused or cut off must not keep its locks. An acknowledged write must outlive the server. */
const sessionSettings = (schema: string): string => `SET search_path = ${schema};
  SET idle_in_transaction_session_timeout = 5000;
  SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 2; SET tcp_keepalives_count = 5;
  SET default_transaction_isolation = 'read committed';
  SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'`;

/** By code, because a file's error has a `syscall` too, and that of a host with several addresses has none. */
const NETWORK_CODE = /^E(CONN|NET|HOST|ADDR|AI_|NOTFOUND|PIPE|TIMEDOUT)/;

/** Whether the failure is the connection's or the server's, and so may pass. */
export function isOutage(error: unknown): boolean {
  if (error instanceof pg.DatabaseError) return /^(08|57P0|53300|25P03|25006)/.test(error.code ?? "");
  if (!(error instanceof Error)) return false;
  const { code, syscall } = error as NodeJS.ErrnoException;
  if (code) return syscall === "connect" || NETWORK_CODE.test(code);
  return /connection|timeout|queryable/i.test(error.message);
}

export function explain(error: unknown): unknown {
  const fail = (code: string, message: string): AgentfoldError => new AgentfoldError(code, message, { cause: error });
  if (error instanceof AgentfoldError) return error;
  if (isOutage(error)) return fail("storage-busy", "The database cannot be reached. Work goes on once it is back.");
  if ((error as pg.DatabaseError).code !== "53100") return error;
  return fail("storage-full", "The database's disk is full. Free some space and work goes on.");
}

export const unusable = (error: unknown): AgentfoldError =>
  new AgentfoldError(
    "storage-unusable",
    `The database of AGENTFOLD_DATABASE_URL cannot be used: ${messageOf(error) || Object(error).code}.`,
    { cause: error },
  );

export interface Address {
  url: string;
  schema: string;
  connections: number;
}

export function parseAddress(url: string): Address {
  const refuse = (problem: string): never => {
    throw new AgentfoldError("invalid-setting", `AGENTFOLD_DATABASE_URL ${problem}.`);
  };
  if (!/^postgres(ql)?:\/\//.test(url)) refuse("must look like postgres://user:password@host/database");
  const options = new URLSearchParams(/\?([^#]*)/.exec(url)?.[1]);
  const [schema, connections] = [options.get("schema") ?? "agentfold", Number(options.get("connections") ?? 10)];
  if (!/^[a-z_][a-z0-9_]{0,49}$/.test(schema)) refuse('needs as "schema" up to 50 small letters, digits and "_"');
  if (!Number.isInteger(connections) || connections < 1) refuse('needs as "connections" a whole number of at least 1');
  return { url, schema, connections };
}

/** Connections that are ready for the store's queries. Idle ones do not keep the process alive. */
export class Pool {
  readonly #pool: pg.Pool;
  readonly #clients = new Set<pg.Client>();
  isClosed = false;

  constructor({ url, schema, connections }: Address) {
    this.#pool = new pg.Pool({
      connectionString: url,
      max: connections,
      pipeline: true,
      keepAlive: true,
      keepAliveInitialDelayMillis: CONNECT_MS,
      allowExitOnIdle: true,
      idleTimeoutMillis: 0,
      connectionTimeoutMillis: CONNECT_MS,
      fallback_application_name: "agentfold",
      types: { getTypeParser: (id: number) => (id === INT8 || id === NUMERIC ? Number : pg.types.getTypeParser(id)) },
      onConnect: async (connected) => {
        const client = connected as pg.Client;
        this.#clients.add(client.once("end", () => this.#clients.delete(client)));
        // Each query hears of a lost connection by itself.
        client.on("error", () => {});
        await client.query(sessionSettings(`"${schema}"`));
      },
    });
    this.#pool.on("error", () => {});
  }

  /** A connection on which a query has failed is not used again: it may be in a transaction, or miss statements. */
  async use<Result>(work: (client: PoolClient) => Promise<Result>): Promise<Result> {
    if (this.isClosed) throw new AgentfoldError("shutting-down", "The agent has been closed.");
    const client = await this.#pool.connect();
    try {
      const result = await work(client);
      client.release();
      return result;
    } catch (error) {
      client.release(true);
      throw error;
    }
  }

  /** Fails the queries under way, which on a silent network would wait for a quarter of an hour. */
  cut(): void {
    for (const { connection } of this.#clients) connection.stream.destroy();
  }

  async close(): Promise<void> {
    this.isClosed = true;
    await this.#pool.end();
  }
}
