// A damaged SQLite file can be neither backed up nor emptied. A restore moves it aside and starts a new one.
import fs from "node:fs";
import path from "node:path";
import type { DatabaseSync } from "node:sqlite";
import { isSqliteError, loadDriver } from "../../core/system/sqlite-driver.ts";
import { recordDeletion } from "../../engine/store/tables.ts";
import type { Database } from "../database.ts";
import type { StorePlace } from "../open-store.ts";
import { keepClosed } from "../token-store.ts";
import { type DeletionRecord, REVOKED_TOKENS } from "./deletions.ts";
import { storeInUse } from "./restore.ts";

/** What can still be read of a damaged store. */
export interface Salvage {
  deletions: DeletionRecord[];
  hadTokens: boolean;
}

const FILES = ["agentfold.db", "agentfold.db-wal", "agentfold.db-shm"];

const isDamage = (error: unknown): boolean => isSqliteError(error, "corrupt", "notADatabase", "constraint");

function isSound(connection: DatabaseSync): boolean {
  try {
    connection.exec("PRAGMA locking_mode = EXCLUSIVE; BEGIN IMMEDIATE; COMMIT");
    // Not as a prepared statement, which would keep the addon's connection and its lock alive after `close`.
    connection.exec(`CREATE TEMP TABLE verdict (text CHECK (text = 'ok'));
      INSERT INTO verdict SELECT * FROM pragma_integrity_check`);
    return true;
  } catch (error) {
    if (isDamage(error)) return false;
    throw isSqliteError(error, "busy") ? storeInUse() : error;
  }
}

function readable<Row>(connection: DatabaseSync, sql: string): Row[] {
  const rows: Row[] = [];
  try {
    for (const row of connection.prepare(sql).iterate()) rows.push(row as Row);
  } catch {
    // The rows before the damage are still worth having, and format 2 has no table of deletions.
  }
  return rows;
}

/** Undefined unless there is a SQLite store, and it is damaged. */
export function salvageIfDamaged({ dataFolder, env, addonFile }: StorePlace): Salvage | undefined {
  const file = path.join(dataFolder, "agentfold.db");
  if (env.AGENTFOLD_DATABASE_URL || !fs.existsSync(file)) return undefined;
  const connection = new (loadDriver(addonFile))(file);
  try {
    if (isSound(connection)) return undefined;
    const records = ["SELECT kind, id, at FROM deletions", REVOKED_TOKENS].flatMap((sql) =>
      readable<DeletionRecord>(connection, sql),
    );
    return {
      deletions: records.filter(({ kind, id, at }) => kind && id && Number.isInteger(at)),
      hadTokens: readable(connection, "SELECT 1 FROM tokens LIMIT 1").length > 0,
    };
  } finally {
    connection.close();
  }
}

/** Replaces whatever store `to` holds. */
export function moveStoreFiles(from: string, to: string): void {
  fs.mkdirSync(to, { recursive: true, mode: 0o700 });
  for (const name of FILES) {
    fs.rmSync(path.join(to, name), { force: true });
    if (fs.existsSync(path.join(from, name))) fs.renameSync(path.join(from, name), path.join(to, name));
  }
}

export const keepSalvage = (db: Database, { deletions, hadTokens }: Salvage): Promise<void> =>
  db.write(false, (tx) => {
    for (const { kind, id, at } of deletions) recordDeletion(tx, kind, id, at);
    if (hadTokens) keepClosed(tx);
  });
