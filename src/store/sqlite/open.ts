import path from "node:path";
import { loadDriver } from "../../core/system/sqlite-driver.ts";
import type { Database, Reader, Transaction } from "../database.ts";
import { watchChanges } from "./change-watch.ts";
import { Connection } from "./connection.ts";
import { LockingHolders } from "./holders.ts";
import { catchUp, createSearchIndex } from "./search-index.ts";
import { Upkeep } from "./upkeep.ts";
import { claimNumberedFolders, workspacesIn } from "./workspaces.ts";

export function openSqlite(dataFolder: string, addonFile: string | undefined): Database {
  const driver = loadDriver(addonFile);
  const file = path.join(dataFolder, "agentfold.db");
  const connection = new Connection(driver, file);
  claimNumberedFolders(connection, dataFolder);
  // From here on a lock is waited for off the event loop.
  connection.get("PRAGMA busy_timeout = 0");
  const upkeep = new Upkeep(driver, file, connection);
  const holders = new LockingHolders(driver, path.join(dataFolder, "holders"), connection);
  const search = createSearchIndex(connection);
  const timers: NodeJS.Timeout[] = [];
  const reader: Reader = {
    get: async (sql, ...values) => connection.get(sql, ...values),
    all: async (sql, ...values) => connection.all(sql, ...values),
  };
  const tx: Transaction = {
    ...reader,
    search,
    shard: "",
    run: (sql, ...values) => connection.run(sql, ...values),
    exclude: () => {},
    // Other processes find the rest in the log.
    touch: (session) => session === "all" && connection.run("UPDATE counters SET removals = removals + 1"),
  };
  return {
    ...reader,
    dialect: "sqlite",
    holders,
    search,
    workspaces: workspacesIn(dataFolder, connection),
    read: (work) => connection.read(() => work(reader)),
    write: (durable, work) => connection.write(durable, () => work(tx)),
    writeAside: (...statement) => upkeep.writeAside(...statement),
    keepUp: () => upkeep.keepUp(),
    checkSound: () => connection.checkSound(),
    eraseHistory: () => upkeep.erase(),
    watch: (listener) => timers.push(watchChanges(connection, listener)),
    async tidy() {
      await catchUp(connection);
      upkeep.tidy();
    },
    async close() {
      timers.forEach(clearInterval);
      await connection.settled();
      connection.share();
      // Before looking for others, so that of two which stop at once at least one finds itself the last.
      holders.close();
      await upkeep.close(!holders.areOthersAlive());
      await connection.close();
    },
  };
}
