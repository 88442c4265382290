import fs from "node:fs";
import path from "node:path";
import { AgentfoldError, messageOf } from "../core/errors.ts";
import { loadDriver } from "../core/sqlite-driver.ts";
import type { Store } from "../runtime/store.ts";
import { createApprovalStore } from "./approval-store.ts";
import { watchChanges } from "./change-watch.ts";
import { Database } from "./database.ts";
import { createFileStore, deleteUnusedUploads } from "./file-store.ts";
import { Holders } from "./holders.ts";
import { createNoteStore } from "./note-store.ts";
import { today } from "./rows.ts";
import { createRunStore } from "./run-store.ts";
import { catchUp } from "./search-index.ts";
import { createSessionStore } from "./session-store.ts";
import { createTokenStore } from "./token-store.ts";

const INDEXING_PAUSE_MS = 5;
const PURGE_MS = 60 * 60_000;

function createFolder(folder: string): void {
  try {
    const isNew = fs.mkdirSync(folder, { recursive: true, mode: 0o700 }) !== undefined;
    if (isNew) fs.writeFileSync(path.join(folder, ".gitignore"), "*\n");
  } catch (error) {
    const message = `The data folder cannot be created: ${messageOf(error)}. Set AGENTFOLD_DATA to a writable place.`;
    throw new AgentfoldError("storage-unusable", message);
  }
}

export function openSqliteStore(dataFolder: string, addonFile: string | undefined): Store {
  const driver = loadDriver(addonFile);
  createFolder(dataFolder);
  const db = new Database(driver, path.join(dataFolder, "agentfold.db"));
  const holders = new Holders(driver, path.join(dataFolder, "holders"));
  const timers: NodeJS.Timeout[] = [];
  let purgedAt = 0;
  return {
    runs: createRunStore(db, holders),
    approvals: createApprovalStore(db),
    sessions: createSessionStore(db),
    files: createFileStore(db),
    tokens: createTokenStore(db),
    notes: createNoteStore(db),
    watch: (listener) => timers.push(watchChanges(db, listener)),
    async tidy() {
      await catchUp(db, INDEXING_PAUSE_MS);
      if (Date.now() < purgedAt + PURGE_MS) return;
      purgedAt = Date.now();
      await db.write(false, () => {
        deleteUnusedUploads(db);
        db.run("DELETE FROM spending WHERE day < ?", today());
      });
    },
    async close() {
      timers.forEach(clearInterval);
      await db.close();
      holders.close();
    },
  };
}
