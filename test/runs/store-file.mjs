import path from "node:path";
import { DatabaseSync } from "@photostructure/sqlite";

export const storeFile = (dataFolder) => path.join(dataFolder, "agentfold.db");

/** Only for a store that no agent in this process has open. */
export function pragma(dataFolder, text) {
  const database = new DatabaseSync(storeFile(dataFolder));
  try {
    return Object.values(database.prepare(`PRAGMA ${text}`).get() ?? {})[0];
  } finally {
    database.close();
  }
}

export const integrityOf = (dataFolder) => pragma(dataFolder, "integrity_check");
