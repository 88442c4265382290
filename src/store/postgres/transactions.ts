import { setImmediate as endOfTurn } from "node:timers/promises";
import { isAgentfoldError } from "../../core/errors/error.ts";
import type { SessionKey } from "../../runtime/store/store.ts";
import type { Database, Reader, SearchIndex, Transaction, Value } from "../database.ts";
import { Batch, Share } from "./batch.ts";
import type { Connection } from "./connection.ts";
import { explain, isConflict, isOutage, retrying } from "./failures.ts";
import type { Pool } from "./pool.ts";
import { type Receipt, stamp, wasCommitted } from "./receipts.ts";
import { statementOf } from "./statements.ts";

const TRIES = 5;
const SHARDS = 16;
const LARGEST_GROUP = 32;
/** How long the others in a group wait for one whose session is locked. */
const GROUP_LOCK_MS = 200;

interface Job {
  work(tx: Transaction): unknown;
  session: string | undefined;
}

type Outcome = { results: unknown[] } | { refusal: unknown };

/** A pooled connection may have died unnoticed, but a server that takes no new ones needs time. */
const isStale = (error: unknown): boolean =>
  isOutage(error) && !/^(ECONNREFUSED|57P03)$|timeout/.test(Object(error).code ?? String(error));

const ridingOut = <Result>(attempt: () => Promise<Result>): Promise<Result> =>
  retrying(attempt, (error) => isStale(error) || isConflict(error), TRIES).catch((error: unknown) => {
    throw explain(error);
  });

/** Reads and writes that ride out conflicts and lost connections. A write takes effect once or not at all. */
export function createTransactions(
  pool: Pool,
  search: SearchIndex,
  onCommitted: (touched: Set<SessionKey | "all">) => void,
): Reader & Pick<Database, "read" | "write"> {
  let connections = Math.floor(Math.random() * SHARDS);
  const unsentReads = new Map<string, Promise<object[]>>();
  const shards = new WeakMap<Connection, string>();
  /** The writes of this turn of the event loop, by session. Its promise has no results if they must go one by one. */
  let group: { jobs: Map<string, Job>; done: Promise<Map<Job, unknown> | undefined> } | undefined;

  async function writeOnce(jobs: Job[]): Promise<Outcome> {
    let sent: { receipt: Receipt; results: unknown[]; batch: Batch } | undefined;
    const refused = await pool
      .use(async (connection) => {
        if (!shards.has(connection)) shards.set(connection, ` ${connections++ % SHARDS}`);
        const batch = new Batch(connection, "write", search, shards.get(connection));
        if (jobs.length > 1) batch.run(`SET LOCAL lock_timeout = ${GROUP_LOCK_MS}`);
        const shares = jobs.map(({ session }) => (session === undefined ? undefined : new Share(batch)));
        // All settle first, or one could still be writing after the rollback.
        const settled = await Promise.allSettled(jobs.map(async ({ work }, index) => work(shares[index] ?? batch)));
        const results: unknown[] = [];
        for (const outcome of settled) {
          if (outcome.status === "fulfilled") results.push(outcome.value);
          else if (isAgentfoldError(outcome.reason))
            return batch.all("ROLLBACK").then(() => ({ refusal: outcome.reason }));
          else throw outcome.reason;
        }
        sent = { receipt: stamp(connection, shares.at(-1) ?? batch), results, batch };
        for (const share of shares) share?.send();
        await batch.all("COMMIT");
        return undefined;
      })
      .catch(async (error: unknown) => {
        if (!sent || !isOutage(error) || !(await wasCommitted(pool, sent.receipt))) throw error;
      });
    if (refused || !sent) return refused as Outcome;
    onCommitted(sent.batch.touched);
    return sent;
  }

  async function writeAlone(job: Job): Promise<unknown> {
    const outcome = await ridingOut(() => writeOnce([job]));
    if ("refusal" in outcome) throw outcome.refusal;
    return outcome.results[0];
  }

  async function writeGroup(bySession: Map<string, Job>): Promise<Map<Job, unknown> | undefined> {
    await endOfTurn();
    if (group?.jobs === bySession) group = undefined;
    if (bySession.size === 1) return undefined;
    // In one order, so that two groups cannot each hold a session that the other waits for.
    const jobs = [...bySession.keys()].sort().map((session) => bySession.get(session) as Job);
    const outcome = await writeOnce(jobs).catch((refusal: unknown) => ({ refusal }));
    return "results" in outcome ? new Map(jobs.map((job, index) => [job, outcome.results[index]])) : undefined;
  }

  async function writeInGroup(job: Job, session: string): Promise<unknown> {
    if (!group || group.jobs.has(session) || group.jobs.size === LARGEST_GROUP) {
      const jobs = new Map<string, Job>();
      group = { jobs, done: writeGroup(jobs) };
    }
    group.jobs.set(session, job);
    const results = await group.done;
    return results ? results.get(job) : writeAlone(job);
  }

  /** Nothing is sent before the turn ends, so an equal read of the same turn can take the same answer. */
  async function all<Row>(sql: string, ...values: Value[]): Promise<Row[]> {
    if (!unsentReads.size) setImmediate(() => unsentReads.clear());
    const key = JSON.stringify([statementOf(sql).name, values]);
    const rows =
      unsentReads.get(key) ?? ridingOut(() => pool.use((connection) => connection.alone<object>(sql, values)));
    unsentReads.set(key, rows);
    return (await rows).map((row) => ({ ...row }) as Row);
  }

  return {
    all,
    get: async <Row>(sql: string, ...values: Value[]) => (await all<Row>(sql, ...values))[0],
    read: (work) =>
      ridingOut(() =>
        pool.use(async (connection) => {
          const reader = new Batch(connection, "read", search);
          const result = await work(reader);
          await reader.all("COMMIT");
          return result;
        }),
      ),
    // Every commit is synced. Otherwise a node that outlives the server would build on entries that are gone.
    write: (_durable, work, session) =>
      (session === undefined ? writeAlone({ work, session }) : writeInGroup({ work, session }, session)) as never,
  };
}
