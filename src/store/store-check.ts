// A process can go on writing to a store that no later process will find: a file that has been removed, say.
import fs from "node:fs";
import path from "node:path";
import { notReady } from "../core/errors/not-ready.ts";
import type { Store } from "../engine/store/store.ts";
import type { Database, Value } from "./database.ts";
import { MIGRATIONS } from "./migrations.ts";

export type CheckedDatabase = Database & Pick<Store, "check" | "generation">;

interface PostgresStore {
  id: string;
  format: number;
  /** Changes when `pg_restore` makes the tables anew. */
  oid: number;
  /** Changes with a failover or a recovery, either of which may lose the latest commits. */
  started: string;
}

const POSTGRES_STORE = "SELECT id, format, tableoid AS oid, pg_postmaster_start_time()::text AS started FROM store";
const NO_SUCH_TABLE = "42P01";

const storeLost = (advice: string): Error => notReady("The store has been removed or replaced.", advice);

const inodeOf = (file: string): bigint | undefined => fs.statSync(file, { bigint: true, throwIfNoEntry: false })?.ino;

function checkedSqlite(db: Database, dataFolder: string): CheckedDatabase {
  const file = path.join(dataFolder, "agentfold.db");
  // SQLite keeps both open, so no other file can get their numbers.
  const opened = [file, `${file}-wal`].map((name) => ({ name, inode: inodeOf(name) }));
  let moved: string | undefined;
  const look = (): void => {
    moved = opened.find(({ name, inode }) => inode !== undefined && inodeOf(name) !== inode)?.name;
  };
  let hasLookedThisTurn = false;
  /** The writes of one turn of the event loop share a commit, and so can share a look. */
  const lookOnceATurn = (): void => {
    if (hasLookedThisTurn) return;
    look();
    hasLookedThisTurn = true;
    setImmediate(() => (hasLookedThisTurn = false));
  };
  const lost = (): Error => storeLost(`${moved} is not the file that this process opened. Move it back, or restart.`);
  return {
    ...db,
    generation: () => "",
    async check() {
      look();
      if (moved) throw lost();
      db.checkSound?.();
    },
    write(durable, work) {
      // Only after a durable write is anything acknowledged or done.
      if (durable || moved) lookOnceATurn();
      return moved ? Promise.reject(lost()) : db.write(durable, work);
    },
  };
}

async function checkedPostgres(db: Database): Promise<CheckedDatabase> {
  const read = (): Promise<PostgresStore | undefined> =>
    db.get<PostgresStore>(POSTGRES_STORE).catch((error) => {
      if (error.code !== NO_SUCH_TABLE) throw error;
      return undefined;
    });
  let known = (await read()) as PostgresStore;
  let isLost = false;
  const lost = (): Error =>
    storeLost("AGENTFOLD_DATABASE_URL no longer leads to the store that this process opened. Restore it, or restart.");
  const checked: CheckedDatabase = {
    ...db,
    generation: () => `${known.oid} ${known.started}`,
    async check() {
      const found = await read();
      isLost = found?.id !== known.id || found.format < MIGRATIONS.length;
      if (!found || isLost) throw lost();
      if (found.oid !== known.oid) {
        // The dump says that this process holds sessions which it has long given up.
        await db.write(false, (tx) => {
          const sql = "UPDATE sessions SET holder = NULL, epoch = epoch + 1, wake_at = 0 WHERE holder = ?";
          tx.run(sql, db.holders.self);
          tx.touch("all");
        });
      }
      known = found;
    },
    get: <Row>(sql: string, ...values: Value[]) => db.get<Row>(sql, ...values).catch(explain),
    all: <Row>(sql: string, ...values: Value[]) => db.all<Row>(sql, ...values).catch(explain),
    read: (work) => db.read(work).catch(explain),
    write: (...details) => (isLost ? Promise.reject(lost()) : db.write(...details).catch(explain)),
  };
  /** A missing table is how most work learns that the store is gone. */
  async function explain(error: unknown): Promise<never> {
    if (Object(error).code === NO_SUCH_TABLE) await checked.check();
    throw error;
  }
  return checked;
}

/** The same database, which refuses to write once it is no longer the one in its place. */
export const withCheck = async (db: Database, dataFolder: string): Promise<CheckedDatabase> =>
  db.dialect === "sqlite" ? checkedSqlite(db, dataFolder) : checkedPostgres(db);
