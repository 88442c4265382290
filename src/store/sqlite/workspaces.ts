// A workspace is named after its session's key. Format 2 gave the same keys out in every store, so the folders that it
// left stay where they are, and a file beside them says which session each belongs to.
import { randomInt, randomUUID } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import type { SessionKey, Workspaces } from "../../runtime/store/store.ts";
import { SESSION_DELETION } from "../deletion-records.ts";
import { FIRST_RANDOM_KEY } from "../session-keys.ts";
import type { Connection } from "./connection.ts";

/** By key: when the session that owns the folder was created. */
type Owners = Record<SessionKey, number>;

type Reader = Pick<Connection, "get">;

const rootIn = (dataFolder: string): string => path.join(dataFolder, "workspaces");
const ownersFile = (root: string): string => path.join(root, "format-2.json");

const readOwners = (root: string): Owners =>
  fs.existsSync(ownersFile(root)) ? JSON.parse(fs.readFileSync(ownersFile(root), "utf8")) : {};

const hasClaimed = (db: Reader): boolean =>
  !!db.get("SELECT 1 FROM sqlite_sequence WHERE name = 'sessions' AND seq >= ?", FIRST_RANDOM_KEY);

const createdAtOf = (db: Reader, key: SessionKey): number | undefined =>
  db.get<{ at: number }>("SELECT created_at AS at FROM sessions WHERE key = ?", key)?.at;

function createdAtOfDeleted(db: Reader, key: SessionKey): number {
  const found = db.get<{ id: string }>(`SELECT id FROM deletions WHERE ${SESSION_DELETION} ORDER BY at DESC`, `${key}`);
  return Number(found?.id.split("-")[1] ?? 0);
}

/** Once for each store: records which of the numbered folders are its sessions', unless another store has been first. */
export function claimNumberedFolders(db: Connection, dataFolder: string): void {
  if (hasClaimed(db)) return;
  const root = rootIn(dataFolder);
  const claims: Owners = {};
  for (const key of fs.existsSync(root) ? fs.readdirSync(root).map(Number).filter(Number.isInteger) : []) {
    const createdAt = createdAtOf(db, key);
    if (createdAt !== undefined) claims[key] = createdAt;
  }
  if (Object.keys(claims).length) {
    const draft = path.join(root, `draft-${randomUUID()}`);
    fs.writeFileSync(draft, JSON.stringify({ ...claims, ...readOwners(root) }), { mode: 0o600, flush: true });
    fs.renameSync(draft, ownersFile(root));
  }
  // The release before takes its keys from here. They lie above ours, and no other store has them.
  const start = 2.5 * FIRST_RANDOM_KEY + randomInt(FIRST_RANDOM_KEY - 1);
  db.run("INSERT INTO sqlite_sequence SELECT 'sessions', 0 WHERE 'sessions' NOT IN (SELECT name FROM sqlite_sequence)");
  db.run("UPDATE sqlite_sequence SET seq = max(seq, CAST(? AS INTEGER)) WHERE name = 'sessions'", start);
}

export function workspacesIn(dataFolder: string, db: Reader): Workspaces {
  const root = rootIn(dataFolder);
  let owners: Owners | undefined;
  function nameOf(key: SessionKey): string {
    if (key >= FIRST_RANDOM_KEY) return `${key}`;
    const createdAt = createdAtOf(db, key) ?? createdAtOfDeleted(db, key);
    const owner = (owners ??= readOwners(root))[key];
    // A backup reads a store of format 2 as it is.
    const isOwn = owner === undefined ? !hasClaimed(db) : owner === createdAt;
    return isOwn ? `${key}` : `${key}-${createdAt}`;
  }
  return { root, folderOf: (key) => path.join(root, nameOf(key)) };
}
