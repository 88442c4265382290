import { createDataFolder } from "../core/system/data-folder.ts";
import type { Env } from "../core/system/env-file.ts";
import type { Member } from "../engine/store/roster.ts";
import type { Store } from "../engine/store/store.ts";
import { today } from "../engine/store/tables.ts";
import { FEATURE_TABLES } from "../features/list.ts";
import { createApprovalStore } from "./approval-store.ts";
import { createCredentialStore } from "./credential-store.ts";
import type { Database } from "./database.ts";
import { openRoster } from "./deployments/roster.ts";
import { createExtrasStore } from "./extras-store.ts";
import { deleteLooseParts } from "./file-parts.ts";
import { createFileStore, deleteUnusedUploads } from "./file-store.ts";
import { discardAbandonedForks } from "./fork.ts";
import { createJobStore, deleteExpiredJobRows } from "./job-store.ts";
import { createLargeUploads } from "./large-uploads.ts";
import { createLogStore } from "./log-store.ts";
import { TIDYING_MS } from "./pieces.ts";
import { createRunStore } from "./run-store.ts";
import { finishClearing, forgetClearedSessions, removeStrayWorkspaces } from "./session-deletion.ts";
import { createSessionStore } from "./session-store.ts";
import { openSqlite } from "./sqlite/open.ts";
import { withCheck } from "./store-check.ts";
import { createTokenStore } from "./token-store.ts";
import { createUsageStore, deleteOldUsage } from "./usage-store.ts";

const PURGE_MS = 60 * 60_000;

export interface StorePlace {
  dataFolder: string;
  env: Env;
  addonFile: string | undefined;
  /** Given by a process that will carry out runs, so that it takes up no other agent's. */
  agent?: Member;
}

export async function openDatabase({ dataFolder, env, addonFile, agent }: StorePlace): Promise<Database> {
  createDataFolder(dataFolder);
  if (!env.AGENTFOLD_DATABASE_URL) return openSqlite(dataFolder, addonFile);
  return (await import("./postgres/open.ts")).openPostgres(env.AGENTFOLD_DATABASE_URL, dataFolder, agent);
}

export async function openStore(place: StorePlace): Promise<Store> {
  const db = await withCheck(await openDatabase(place), place.dataFolder);
  const { workspaces, peers, watch, check, generation, close } = db;
  const roster = await openRoster(db, place.dataFolder, place.agent);
  const usage = createUsageStore(db);
  let purgedAt = 0;
  return {
    roster,
    sql: db,
    runs: createRunStore(db, roster.workers),
    approvals: createApprovalStore(db),
    sessions: createSessionStore(db),
    files: createFileStore(db),
    largeUploads: createLargeUploads(db),
    log: createLogStore(db),
    tokens: createTokenStore(db),
    jobs: createJobStore(db, roster.self.deployment),
    credentials: createCredentialStore(db),
    users: async () => (await import("./user-store.ts")).createUserStore(db, place.dataFolder),
    usage,
    extras: createExtrasStore(db),
    workspaces,
    peers,
    watch,
    check,
    generation,
    close,
    async tidy() {
      await db.tidy();
      await usage.catchUp();
      const deadline = performance.now() + TIDYING_MS;
      if (await db.get("SELECT 1 FROM deleted_users LIMIT 1"))
        await (await import("./user-deletion.ts")).finishDeletingUsers(db, deadline);
      await finishClearing(db, deadline);
      await deleteLooseParts(db, deadline);
      await removeStrayWorkspaces(db);
      if (Date.now() < purgedAt + PURGE_MS) return;
      if (!(await deleteUnusedUploads(db, deadline))) return;
      purgedAt = Date.now();
      await discardAbandonedForks(db);
      await db.write(false, async (tx) => {
        forgetClearedSessions(tx);
        deleteExpiredJobRows(tx);
        deleteOldUsage(tx);
        for (const rows of FEATURE_TABLES.flatMap(({ expired = [] }) => expired))
          tx.run(`DELETE FROM ${rows}`, Date.now());
        tx.run("DELETE FROM spending WHERE day < ?", today());
        tx.run("DELETE FROM credentials WHERE expires_at <= ?", Date.now());
      });
    },
  };
}
