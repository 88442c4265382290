// Opening a store for work would create it, or migrate it under the servers that use it. This only reads.

import fs from "node:fs";
import path from "node:path";
import type { DatabaseSync } from "node:sqlite";
import { loadDriver } from "../core/system/sqlite-driver.ts";
import type { Workspaces } from "../runtime/store/store.ts";
import type { Database, Reader, Value } from "./database.ts";
import { MIGRATIONS } from "./migrations.ts";
import type { StorePlace } from "./open-store.ts";
import { damaged, explain, unusable } from "./sqlite/connection.ts";
import { openSqlite } from "./sqlite/open.ts";
import { hasBeenEmptied } from "./sqlite/overwrite-watch.ts";
import { ERASURE_DUE } from "./sqlite/upkeep.ts";
import { workspacesIn } from "./sqlite/workspaces.ts";

export interface ReadOnlyStore extends Pick<Database, "dialect" | "read" | "close"> {
  /** For messages. */
  name: string;
  /** 0 if there is no store yet, and then nothing can be read. */
  format: number;
  /** Where the workspaces are, unless they are rows. */
  workspaces?: Workspaces;
}

function openSqliteToRead({ dataFolder, addonFile }: StorePlace): ReadOnlyStore {
  const file = path.join(dataFolder, "agentfold.db");
  let connection: DatabaseSync | undefined;
  function query(method: "get" | "all", sql: string, values: Value[]): never {
    try {
      return connection?.prepare(sql)[method](...(values as never[])) as never;
    } catch (error) {
      throw explain(error, file);
    }
  }
  const get = (sql: string, ...values: Value[]) => query("get", sql, values);
  const reader: Reader = {
    get: async (sql, ...values) => get(sql, ...values),
    all: async (sql, ...values) => query("all", sql, values),
  };
  try {
    if (hasBeenEmptied(file)) throw damaged(file);
    if (fs.existsSync(file)) connection = new (loadDriver(addonFile))(file);
    connection?.exec("PRAGMA busy_timeout = 10000; PRAGMA query_only = ON; BEGIN");
    const format = Number(connection?.prepare("PRAGMA user_version").get()?.user_version ?? 0);
    return {
      dialect: "sqlite",
      name: file,
      format,
      workspaces: workspacesIn(dataFolder, { get }),
      read: (work) => work(reader),
      async close() {
        if (connection?.isTransaction) connection.exec("ROLLBACK");
        const isErasureDue = format === MIGRATIONS.length && (await reader.get(ERASURE_DUE).catch(() => false));
        connection?.close();
        // This snapshot has kept deleted rows in the files, and no server may be there to erase them.
        if (isErasureDue) await openSqlite(dataFolder, addonFile).close();
      },
    };
  } catch (error) {
    connection?.close();
    throw unusable(error, file);
  }
}

export async function openToRead(place: StorePlace): Promise<ReadOnlyStore> {
  const url = place.env.AGENTFOLD_DATABASE_URL;
  return url ? (await import("./postgres/open.ts")).openPostgresToRead(url) : openSqliteToRead(place);
}
