// A backup opens the store by itself, because opening it for work would migrate it under the servers that use it.
import fs from "node:fs";
import path from "node:path";
import { AgentfoldError, isAgentfoldError, messageOf } from "../../core/errors.ts";
import { loadDriver } from "../../core/sqlite-driver.ts";
import type { Database, Reader } from "../database.ts";
import { MIGRATIONS, tooNew } from "../migrations.ts";
import type { StorePlace } from "../open-store.ts";

/** A store that is only read. */
export interface Source extends Pick<Database, "dialect" | "read" | "close"> {
  format: number;
  /** Where the workspaces are, unless they are rows. */
  workspaceRoot?: string;
}

export const sourceFrom = ({ dialect, read, close, workspaces }: Database): Source => ({
  ...{ dialect, read, close, format: MIGRATIONS.length },
  workspaceRoot: workspaces.push ? undefined : workspaces.root,
});

function checkFormat(format: number, store: string): number {
  // A copy of a newer store would lack the tables that this version does not know.
  if (format > MIGRATIONS.length) throw tooNew(store, format);
  if (format) return format;
  const message = `${store} holds no store, so there is nothing to back up. Check AGENTFOLD_DATA and AGENTFOLD_DATABASE_URL.`;
  throw new AgentfoldError("not-found", message);
}

function sqliteSource({ dataFolder, addonFile }: StorePlace): Source {
  const file = path.join(dataFolder, "agentfold.db");
  if (!fs.existsSync(file)) checkFormat(0, dataFolder);
  const connection = new (loadDriver(addonFile))(file);
  const reader: Reader = {
    get: async (sql, ...values) => connection.prepare(sql).get(...(values as never[])) as never,
    all: async (sql, ...values) => connection.prepare(sql).all(...(values as never[])) as never,
  };
  try {
    connection.exec("PRAGMA busy_timeout = 10000; PRAGMA query_only = ON; BEGIN");
    return {
      dialect: "sqlite",
      format: checkFormat(Number(connection.prepare("PRAGMA user_version").get()?.user_version), file),
      workspaceRoot: path.join(dataFolder, "workspaces"),
      read: (work) => work(reader),
      close: async () => connection.close(),
    };
  } catch (error) {
    connection.close();
    throw isAgentfoldError(error)
      ? error
      : new AgentfoldError("storage-unusable", `${file} cannot be read: ${messageOf(error)}.`);
  }
}

async function postgresSource(url: string): Promise<Source> {
  const { format, schema, ...opened } = await (await import("../postgres/open.ts")).openPostgresToRead(url);
  try {
    return { ...opened, dialect: "postgres", format: checkFormat(format, `The schema "${schema}"`) };
  } catch (error) {
    await opened.close();
    throw error;
  }
}

export const openSource = async (place: StorePlace): Promise<Source> =>
  place.env.AGENTFOLD_DATABASE_URL ? postgresSource(place.env.AGENTFOLD_DATABASE_URL) : sqliteSource(place);
