import path from "node:path";
import { DatabaseSync } from "@photostructure/sqlite";

export const storeFile = (dataFolder) => path.join(dataFolder, "agentfold.db");

/** Only for a store that no agent in this process has open. */
export function firstValue(dataFolder, sql) {
  const database = new DatabaseSync(storeFile(dataFolder));
  try {
    database.exec("PRAGMA busy_timeout = 10000");
    return Object.values(database.prepare(sql).get() ?? {})[0];
  } finally {
    database.close();
  }
}

export const pragma = (dataFolder, text) => firstValue(dataFolder, `PRAGMA ${text}`);

export const integrityOf = (dataFolder) => pragma(dataFolder, "integrity_check");
