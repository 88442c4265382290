// Opening a store would create or upgrade it, under servers of an older release. So this only reads.
import fs from "node:fs";
import path from "node:path";
import { findSqliteAddon } from "../../compiler/package-files.ts";
import type { Workplace } from "../../compiler/workplace.ts";
import { isSqliteError, loadDriver } from "../../core/sqlite-driver.ts";
import { migrationsFrom } from "../../store/migrations.ts";
import { type Finding, faulty, fine } from "./finding.ts";

interface Contents {
  /** 0 if there are no tables yet. */
  format: number;
  hasTokens: boolean;
}

export interface CheckedStore {
  finding: Finding;
  /** Undefined if the store cannot be read. */
  hasTokens?: boolean;
  /** Whether opening it would leave its tables as they are. */
  isCurrent: boolean;
}

const NO_STORE: Contents = { format: 0, hasTokens: false };
const ANY_TOKEN = "SELECT 1 FROM tokens LIMIT 1";

const nearestExisting = (place: string): string =>
  fs.existsSync(place) ? place : nearestExisting(path.dirname(place));

function checkWritable(folder: string): void {
  if (!fs.statSync(folder).isDirectory()) throw new Error(`${folder} is not a folder.`);
  fs.accessSync(folder, fs.constants.W_OK | fs.constants.X_OK);
}

function readSqlite(file: string): Contents {
  if (!fs.existsSync(file)) return NO_STORE;
  fs.accessSync(file, fs.constants.R_OK | fs.constants.W_OK);
  const damage = new Error(`${file} is damaged. Restore it from a backup, or move it away.`);
  const connection = new (loadDriver(findSqliteAddon()))(file);
  try {
    connection.exec("PRAGMA busy_timeout = 10000");
    if (connection.prepare("PRAGMA quick_check(1)").get()?.quick_check !== "ok") throw damage;
    const format = Number(connection.prepare("PRAGMA user_version").get()?.user_version);
    return format ? { format, hasTokens: !!connection.prepare(ANY_TOKEN).get() } : NO_STORE;
  } catch (error) {
    throw isSqliteError(error, "corrupt", "notADatabase") ? damage : error;
  } finally {
    connection.close();
  }
}

async function readPostgres(url: string): Promise<Contents> {
  const { Pool, parseAddress, unusable } = await import("../../store/postgres/pool.ts");
  const pool = new Pool(parseAddress(url));
  try {
    return await pool.use(async (client) => {
      if (!(await client.query("SELECT to_regclass('store') AS found")).rows[0].found) return NO_STORE;
      return (await client.query(`SELECT format, EXISTS (${ANY_TOKEN}) AS "hasTokens" FROM store`)).rows[0];
    });
  } catch (error) {
    throw unusable(error);
  } finally {
    await pool.close();
  }
}

export async function checkStore({ env, dataFolder }: Workplace): Promise<CheckedStore> {
  const url = env.AGENTFOLD_DATABASE_URL;
  const name = url ? "The store in the database" : path.join(dataFolder, "agentfold.db");
  try {
    checkWritable(nearestExisting(dataFolder));
    const { format, hasTokens } = url ? await readPostgres(url) : readSqlite(name);
    const isCurrent = !migrationsFrom(format, [], name).length;
    const state = isCurrent ? "is sound" : format ? "is upgraded by the next run" : "is created by the first run";
    return { finding: fine("store", `${name} ${state}.`), hasTokens, isCurrent };
  } catch (error) {
    const fix = url
      ? "Check AGENTFOLD_DATABASE_URL, and that the database is up."
      : "Restore the store or its permissions, or set AGENTFOLD_DATA to a writable folder.";
    return { finding: faulty("store", error, fix), isCurrent: false };
  }
}
