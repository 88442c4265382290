import { existsSync } from "node:fs";
import { removeTree } from "../core/system/remove-tree.ts";
import type { UserStore } from "../engine/store/user-store.ts";
import { callWorkspaceOf } from "../engine/workspaces.ts";
import { FEATURE_TABLES } from "../features/list.ts";
import { ownerFrom } from "../runtime/access/rules.ts";
import type { Database } from "./database.ts";
import { deleteUser } from "./user-deletion.ts";

/** The tables by which users are listed. */
const OWNED = [
  "sessions",
  "file_totals",
  "credentials",
  ...FEATURE_TABLES.flatMap(({ listsUsers = [] }) => listsUsers),
];

export const createUserStore = (db: Database, dataFolder?: string): UserStore => ({
  async owners({ ending = "", after = "", limit }) {
    // What the agent itself keeps in the vault has an owner with no slash.
    const page = `WHERE owner > ?1 AND owner LIKE '%/%' AND substr(owner, length(owner) - length(?2) + 1) = ?2
      ORDER BY owner LIMIT ?3`;
    const owners = new Set<string>();
    for (const table of OWNED) {
      const sql = `SELECT DISTINCT owner FROM ${table} ${page}`;
      for (const { owner } of await db.all<{ owner: string }>(sql, after, ending, limit)) owners.add(owner);
    }
    const tokens = await db.all<{ id: string; tenant: string }>(
      "SELECT name AS id, coalesce(tenant, '') AS tenant FROM tokens WHERE name <> ''",
    );
    for (const token of tokens) owners.add(ownerFrom({ source: "token", ...token }));
    return [...owners]
      .filter((owner) => owner > after && owner.endsWith(ending))
      .sort()
      .slice(0, limit);
  },
  async delete(owner, options) {
    const folders = FEATURE_TABLES.flatMap(({ workspaceOf }) =>
      dataFolder && workspaceOf ? callWorkspaceOf(dataFolder, workspaceOf(owner)) : [],
    ).filter((folder) => existsSync(folder));
    for (const folder of folders) await removeTree(folder);
    return (await deleteUser(db, owner, options)) || folders.length > 0;
  },
});
