import path from "node:path";
import type { Database, Occupant } from "../database.ts";
import type { ReadOnlyStore } from "../read-only.ts";
import { parseAddress } from "./address.ts";
import { unusable } from "./failures.ts";
import { Messages } from "./messages.ts";
import { Pool } from "./pool.ts";
import { DROP_UNFETCHED, Presence } from "./presence.ts";
import { prepare, readStoreRow } from "./schema.ts";
import { searchIndex } from "./search-index.ts";
import { createTransactions } from "./transactions.ts";
import { shareWorkspaces } from "./workspaces.ts";

const TIDY_MS = 60_000;

export async function openPostgres(url: string, dataFolder: string, agent: Occupant | undefined): Promise<Database> {
  const address = parseAddress(url);
  const pool = new Pool(address);
  const messages = new Messages((payloads) => presence.notify(payloads));
  const presence: Presence = new Presence(address, agent?.blockTimeout ?? 0, {
    channel: `agentfold_${address.schema}`,
    onMessage: (payload) => messages.receive(payload),
    onGap() {
      messages.wake("all");
      messages.touch(new Set(["all"]));
    },
    onSilence: () => pool.cut(),
  });
  let storeId: string;
  try {
    storeId = await prepare(pool, address.schema, agent);
    await presence.start();
  } catch (error) {
    await pool.close();
    throw unusable(error);
  }
  const db = createTransactions(pool, searchIndex, (touched) => messages.touch(touched));
  // By store, because another store gives the same keys to other users' sessions.
  const workspaces = shareWorkspaces(db, path.join(dataFolder, "workspace-copies", storeId));
  let tidiedAt = Date.now();
  return {
    ...db,
    dialect: "postgres",
    holders: presence,
    search: searchIndex,
    workspaces,
    peers: messages,
    watch: messages.watch,
    // Old rows go when the server vacuums.
    eraseHistory: async () => {},
    async tidy() {
      if (Date.now() < tidiedAt + TIDY_MS) return;
      tidiedAt = Date.now();
      await workspaces.evict();
      await db.write(false, (tx) => {
        tx.run("DELETE FROM receipts WHERE at < now() - interval '7 days'");
        tx.run(`DELETE FROM nodes WHERE seen_at < now() - interval '7 days'
          AND NOT EXISTS (SELECT FROM sessions WHERE holder = nodes.id)`);
        tx.run(DROP_UNFETCHED);
      });
    },
    async close() {
      await pool.close();
      await messages.flush();
      await presence.close();
    },
  };
}

/** Writes nothing, so a role that may only read will do. */
export async function openPostgresToRead(url: string): Promise<ReadOnlyStore> {
  const address = parseAddress(url);
  const pool = new Pool(address);
  const { read } = createTransactions(pool, searchIndex, () => {});
  try {
    const row = await pool.use((connection) =>
      connection.transaction("read", (client) => readStoreRow(client, address.schema)),
    );
    const format = row?.format ?? 0;
    return { dialect: "postgres", name: `The schema "${address.schema}"`, format, read, close: () => pool.close() };
  } catch (error) {
    await pool.close();
    throw unusable(error);
  }
}
