import { setTimeout as sleep } from "node:timers/promises";
import { isAgentfoldError } from "../../core/errors/error.ts";
import { newId } from "../../core/system/ids.ts";
import type { SessionKey } from "../../runtime/store/store.ts";
import type { Database, Reader, SearchIndex, Transaction, Value } from "../database.ts";
import type { Connection } from "./connection.ts";
import { explain, isOutage } from "./failures.ts";
import type { Pool } from "./pool.ts";

const TRIES = 5;
const SHARDS = 16;
const RECHECK_MS = 250;
/** A unique key, a serialisation failure or a deadlock: another transaction got there first. */
const CONFLICT = /^(23505|40001|40P01)$/;

/** Each connection numbers its transactions in a row of `receipts`, which tells later whether one was committed. */
interface Receipt {
  id: string;
  number: number;
  shard: string;
}

const stampReceipt = (change: string): string =>
  `INSERT INTO receipts VALUES (?, ?, now()) ON CONFLICT (id) DO UPDATE SET ${change}, at = now() RETURNING number`;
const STAMP = stampReceipt("number = excluded.number");
// As a write, it waits for the transaction in doubt if that is still open.
const CHECK = stampReceipt("number = receipts.number");

type Outcome<Result> = { value: Result } | { refusal: unknown };

/** The queries of one transaction. The first to fail is the cause of all later failures. */
class Batch implements Transaction {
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

/** Reads and writes that ride out conflicts and lost connections. A write takes effect once or not at all. */
export function createTransactions(
  pool: Pool,
  search: SearchIndex,
  onCommitted: (touched: Set<SessionKey | "all">) => void,
): Reader & Pick<Database, "read" | "write"> {
  let connections = Math.floor(Math.random() * SHARDS);
  const receipts = new WeakMap<Connection, Receipt>();

  async function retrying<Result>(attempt: () => Promise<Result>): Promise<Result> {
    for (let tries = 1; ; tries++) {
      try {
        return await attempt();
      } catch (error) {
        // A pooled connection may have died unnoticed, but a server that takes no new ones needs time.
        const isStale = isOutage(error) && !/^(ECONNREFUSED|57P03)$|timeout/.test(Object(error).code ?? String(error));
        if (tries === TRIES || !(isStale || CONFLICT.test(Object(error).code))) throw explain(error);
      }
    }
  }

  async function wasCommitted({ id, number }: Receipt): Promise<boolean> {
    for (; ; await sleep(RECHECK_MS)) {
      try {
        const [row] = await pool.use((connection) => connection.alone<Receipt>(CHECK, [id, 0]));
        return row?.number === number;
      } catch (error) {
        if (!isOutage(error)) throw error;
      }
    }
  }

  async function writeOnce<Result>(work: (tx: Transaction) => Promise<Result> | Result): Promise<Outcome<Result>> {
    let sent: { receipt: Receipt; value: Result; tx: Batch } | undefined;
    const refused = await pool
      .use(async (connection) => {
        const receipt = receipts.get(connection) ?? {
          id: newId("receipt"),
          number: 0,
          shard: ` ${connections++ % SHARDS}`,
        };
        receipts.set(connection, receipt);
        const tx = new Batch(connection, "write", search, receipt.shard);
        try {
          const [, value] = await Promise.all([tx.all(STAMP, receipt.id, ++receipt.number), (async () => work(tx))()]);
          sent = { receipt, value, tx };
        } catch (refusal) {
          if (!isAgentfoldError(refusal)) throw refusal;
          await tx.all("ROLLBACK");
          return { refusal };
        }
        await tx.all("COMMIT");
        return undefined;
      })
      .catch(async (error: unknown) => {
        if (!sent || !isOutage(error) || !(await wasCommitted(sent.receipt))) throw error;
      });
    if (refused || !sent) return refused as Outcome<Result>;
    onCommitted(sent.tx.touched);
    return sent;
  }

  const all = <Row>(sql: string, ...values: Value[]): Promise<Row[]> =>
    retrying(() => pool.use((connection) => connection.alone<Row>(sql, values)));

  return {
    all,
    get: async <Row>(sql: string, ...values: Value[]) => (await all<Row>(sql, ...values))[0],
    read: (work) =>
      retrying(() =>
        pool.use(async (connection) => {
          const reader = new Batch(connection, "read", search);
          const result = await work(reader);
          await reader.all("COMMIT");
          return result;
        }),
      ),
    // Every commit is synced. Otherwise a node that outlives the server would build on entries that are gone.
    async write(_durable, work) {
      const outcome = await retrying(() => writeOnce(work));
      if ("refusal" in outcome) throw outcome.refusal;
      return outcome.value;
    },
  };
}
