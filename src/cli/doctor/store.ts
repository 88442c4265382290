import fs from "node:fs";
import path from "node:path";
import type { ProjectSetup } from "../../compiler/build/project-setup.ts";
import { Keyring } from "../../engine/vault/keyring.ts";
import { migrationsFrom } from "../../store/migrations.ts";
import { openToRead, type ReadOnlyStore } from "../../store/read-only.ts";
import { storePlaceOf } from "../project.ts";
import { type Finding, faulty, fine } from "./finding.ts";

export interface CheckedStore {
  finding: Finding;
  /** Undefined if the store cannot be read. */
  hasTokens?: boolean;
  /** Whether opening it would leave its tables as they are. */
  isCurrent: boolean;
}

const nearestExisting = (place: string): string =>
  fs.existsSync(place) ? place : nearestExisting(path.dirname(place));

function checkWritable(folder: string): void {
  if (!fs.statSync(folder).isDirectory()) throw new Error(`${folder} is not a folder.`);
  fs.accessSync(folder, fs.constants.W_OK | fs.constants.X_OK);
}

async function inspect({ name, format, dialect, read }: ReadOnlyStore, keyring: Keyring): Promise<CheckedStore> {
  const isCurrent = !migrationsFrom(format, [], name).length;
  if (!format) return { finding: fine("store", `${name} is created by the first run.`), hasTokens: false, isCurrent };
  if (dialect === "sqlite") {
    fs.accessSync(name, fs.constants.R_OK | fs.constants.W_OK);
    const checked = await read((db) => db.get<{ quick_check: string }>("PRAGMA quick_check(1)")).catch(() => undefined);
    if (checked?.quick_check !== "ok") throw new Error(`${name} is damaged. Run "agentfold restore FILE --replace".`);
  }
  const hasTokens = !!(await read((db) => db.get("SELECT 1 FROM tokens LIMIT 1")));
  try {
    const sql = "SELECT sealed FROM credentials WHERE expires_at IS NULL LIMIT 1";
    // Format 1 has no vault.
    if (format > 1) keyring.checkOpens((await read((db) => db.get<{ sealed: string }>(sql)))?.sealed);
  } catch (error) {
    return { finding: faulty("store", error, "A server is not ready without the vault's key."), hasTokens, isCurrent };
  }
  const finding = fine("store", `${name} ${isCurrent ? "is sound" : "is upgraded by the next run"}.`);
  return { finding, hasTokens, isCurrent };
}

export async function checkStore(setup: ProjectSetup): Promise<CheckedStore> {
  const { env, dataFolder } = setup;
  try {
    checkWritable(nearestExisting(dataFolder));
    const store = await openToRead(storePlaceOf(setup));
    return await inspect(store, new Keyring(env, dataFolder)).finally(store.close);
  } catch (error) {
    const fix = env.AGENTFOLD_DATABASE_URL
      ? "Check AGENTFOLD_DATABASE_URL, and that the database is up."
      : "Restore the store or its permissions, or set AGENTFOLD_DATA to a writable folder.";
    return { finding: faulty("store", error, fix), isCurrent: false };
  }
}
