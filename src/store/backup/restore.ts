import { AgentfoldError, isAgentfoldError, messageOf } from "../../core/errors/error.ts";
import type { Database, Transaction, Value } from "../database.ts";
import { recountFiles } from "../file-store.ts";
import type { WorkspaceRow } from "../workspace-rows.ts";
import type { Counts } from "./back-up.ts";
import { rememberDeletions, type Upheld, upholdDeletions } from "./deletions.ts";
import { BULK, TABLES } from "./dialects.ts";
import { type Row, readBackupFile } from "./file.ts";
import { giveUpOvertakenWork, type Overtaken } from "./overtaken.ts";
import { WorkspaceSwap } from "./workspace-swap.ts";

export interface Restored {
  rows: Counts;
  upheld: Upheld;
  givenUp?: Overtaken;
  /** How many workspaces were in the way that no backup holds. */
  setAside: number;
}

export interface RestoreOptions {
  resumes: boolean;
  /** Where such workspaces go. */
  aside: string;
}

export const storeInUse = (): AgentfoldError =>
  new AgentfoldError("store-in-use", "Another process has the store open. Stop every server, then restore.");

const ROWS_A_STATEMENT = 50;
const LARGE_ROW = 100_000;

/** From here until `db` closes, nothing else may be using the store. Resolves to whether it holds anything. */
export async function prepareToRestore(db: Database): Promise<boolean> {
  if (!(await BULK[db.dialect].takeOver(db))) throw storeInUse();
  // A server that was only started has recorded its deployment.
  for (const table of TABLES)
    if (table !== "deployments" && (await db.get(`SELECT 1 FROM ${table} LIMIT 1`))) return true;
  return false;
}

/** By the names of their columns, so that a backup of an older format fits tables that have grown since. */
async function insert(tx: Transaction, table: string, rows: Row[]): Promise<void> {
  const columns = Object.keys(rows[0] ?? {});
  if (!TABLES.includes(table) || columns.some((name) => /\W/.test(name))) throw new Error(`${table} is no table`);
  const places = columns.map((name) => (rows[0]?.[name] instanceof Uint8Array ? "coalesce(?, x'')" : "?"));
  // The replaced store's records of deletions have stayed.
  const orSkip = table === "deletions" ? "ON CONFLICT DO NOTHING" : "";
  for (const group of rows.length === ROWS_A_STATEMENT ? [rows] : rows.map((row) => [row])) {
    const sql = `INSERT INTO ${table} (${columns}) VALUES ${group.map(() => `(${places})`)} ${orSkip}`;
    await tx.all(sql, ...group.flatMap((row): Value[] => Object.values(row)));
  }
}

async function index(tx: Transaction, table: string, row: Row): Promise<void> {
  if (table === "log") {
    const logged = { position: Number(row.position), at: Number(row.at), entry: JSON.parse(String(row.entry)) };
    tx.search.add(tx, Number(row.session), logged);
  }
  if (table === "sessions" && row.is_title_indexed) await tx.search.retitle(tx, Number(row.key), String(row.title));
}

async function load(tx: Transaction, file: string, workspaces: WorkspaceSwap | undefined): Promise<Counts> {
  const counts: Counts = {};
  let batch: { table: string; rows: Row[] } | undefined;
  for await (const [table, row] of readBackupFile(file)) {
    counts[table] = (counts[table] ?? 0) + 1;
    if (table === "workspace_files" && workspaces) {
      await workspaces.add(Number(row.session), row as unknown as WorkspaceRow);
      continue;
    }
    const holdsMuch = Object.values(batch?.rows.at(-1) ?? {}).some((value) => Object(value).length > LARGE_ROW);
    if (batch && (batch.table !== table || batch.rows.length === ROWS_A_STATEMENT || holdsMuch)) {
      await insert(tx, batch.table, batch.rows);
      batch = undefined;
    }
    await index(tx, table, row);
    (batch ??= { table, rows: [] }).rows.push(row);
  }
  if (batch) await insert(tx, batch.table, batch.rows);
  return counts;
}

async function replaceRows(db: Database, tx: Transaction, file: string, workspaces?: WorkspaceSwap): Promise<Counts> {
  const bulk = BULK[db.dialect];
  for (const table of TABLES) if (table !== "deletions") tx.run(`DELETE FROM ${table}`);
  tx.run("DELETE FROM loose_files");
  bulk.clear(tx);
  const counts = await load(tx, file, workspaces);
  // Their holders belong to the store that was backed up.
  tx.run("UPDATE sessions SET holder = NULL, epoch = epoch + 1, wake_at = 0 WHERE holder IS NOT NULL");
  tx.run("UPDATE counters SET indexed = 0, queued = (SELECT count(*) FROM runs WHERE request IS NOT NULL)");
  recountFiles(tx);
  await bulk.finish(tx);
  return counts;
}

/** Replaces all that the store holds, or on any failure nothing. Call `prepareToRestore` first. */
export async function restore(db: Database, file: string, { resumes, aside }: RestoreOptions): Promise<Restored> {
  const workspaces = db.workspaces.push ? undefined : new WorkspaceSwap(db.workspaces);
  async function replace(tx: Transaction): Promise<Omit<Restored, "setAside">> {
    await BULK[db.dialect].allowWaiting(tx);
    const remembered = await rememberDeletions(tx);
    const rows = await replaceRows(db, tx, file, workspaces);
    const upheld = await upholdDeletions(db, tx, remembered);
    for (const table of ["sessions", "runs", "files"])
      rows[table] = (await tx.get<{ n: number }>(`SELECT count(*) AS n FROM ${table}`))?.n ?? 0;
    return { rows, upheld, givenUp: resumes ? undefined : await giveUpOvertakenWork(db, tx) };
  }
  await workspaces?.noteReplaced(db);
  const restored = await db
    .write(true, (tx) =>
      // Not as an AgentfoldError, which would promise that nothing had been written.
      replace(tx).catch((cause: unknown) => {
        throw isAgentfoldError(cause) ? new Error(cause.message, { cause }) : cause;
      }),
    )
    .catch(async (error: unknown) => {
      await workspaces?.discard();
      throw new AgentfoldError("restore-failed", `Nothing was restored. ${messageOf(error)}`, { cause: error });
    });
  const setAside = (await workspaces?.finish(db, aside)) ?? 0;
  await db.eraseHistory();
  return { ...restored, setAside };
}
