// The database holds each session's workspace. A node's folder is a copy, brought up to date when it takes the lease.
import { existsSync, type Stats } from "node:fs";
import fs from "node:fs/promises";
import path from "node:path";
import type { Lease, SessionKey, Workspaces } from "../../runtime/store.ts";
import type { Database, Reader } from "../database.ts";
import { checkLease } from "../leases.ts";

const PART_BYTES = 4 * 1024 * 1024;
/** File times move in ticks, so a file this young can change again and keep its stamp. */
const TICK_MS = 20;
const KEPT_MS = 10 * 60_000;

/** By path: the kind, then for a file its mode, size and time. */
type Stamps = Map<string, string>;
type Access = Reader & Pick<Database, "write">;

function stampOf(stats: Stats): string | undefined {
  if (stats.isFile()) return `file ${stats.mode & 0o777} ${stats.size} ${Math.round(stats.mtimeMs)}`;
  if (stats.isSymbolicLink()) return `link 0 ${stats.size} ${Math.round(stats.mtimeMs)}`;
  return stats.isDirectory() ? "folder" : undefined;
}

/** A tool may still be moving files, and the next push sees where they went. */
const unlessGone = (error: NodeJS.ErrnoException): undefined => {
  if (error.code !== "ENOENT" && error.code !== "ENOTDIR") throw error;
};

/** Does not follow links. Each folder comes before what it holds. */
async function scan(root: string, folder = "", stamps: Stamps = new Map()): Promise<Stamps> {
  for (const name of (await fs.readdir(path.join(root, folder)).catch(unlessGone)) ?? []) {
    const place = path.posix.join(folder, name);
    const stats = await fs.lstat(path.join(root, place)).catch(unlessGone);
    const stamp = stats && stampOf(stats);
    if (stamp) stamps.set(place, stamp);
    if (stamp === "folder") await scan(root, place, stamps);
  }
  return stamps;
}

async function contentOf(file: string, stamp: string): Promise<Buffer> {
  if (stamp === "folder") return Buffer.alloc(0);
  return stamp.startsWith("link") ? fs.readlink(file, "buffer") : fs.readFile(file);
}

async function restore(db: Access, session: SessionKey, folder: string, place: string, stamp: string): Promise<void> {
  const file = path.join(folder, place);
  const [kind, mode, , time] = stamp.split(" ");
  if (kind === "folder") return void (await fs.mkdir(file, { recursive: true, mode: 0o700 }));
  const sql = "SELECT data FROM workspace_files WHERE session = ? AND path = ? ORDER BY part";
  const content = Buffer.concat((await db.all<{ data: Buffer }>(sql, session, place)).map(({ data }) => data));
  await (kind === "link" ? fs.symlink(content, file) : fs.writeFile(file, content, { mode: Number(mode) }));
  await fs.lutimes(file, new Date(), new Date(Number(time)));
}

export function shareWorkspaces(db: Access, root: string): Required<Workspaces> & { evict(): Promise<void> } {
  /** What the database holds, as far as each lease knows. */
  const stored = new WeakMap<Lease, Stamps>();
  const folderOf = ({ session }: Lease): string => path.join(root, String(session));
  let evicting: Promise<unknown> | undefined;

  async function pull(lease: Lease): Promise<void> {
    const folder = folderOf(lease);
    const sql = "SELECT path, stamp FROM workspace_files WHERE session = ? AND part = 0 ORDER BY path";
    const rows = await db.all<{ path: string; stamp: string }>(sql, lease.session);
    const wanted: Stamps = new Map(rows.map((row) => [row.path, row.stamp]));
    await evicting;
    const local: Stamps = existsSync(folder) ? await scan(folder) : new Map();
    for (const [place, stamp] of [...local].reverse())
      if (wanted.get(place) !== stamp) await fs.rm(path.join(folder, place), { recursive: true, force: true });
    if (wanted.size) await fs.mkdir(folder, { recursive: true, mode: 0o700 });
    for (const [place, stamp] of wanted)
      if (local.get(place) !== stamp) await restore(db, lease.session, folder, place, stamp);
    stored.set(lease, wanted);
  }

  async function push(lease: Lease): Promise<void> {
    const folder = folderOf(lease);
    const known = stored.get(lease) ?? new Map();
    if (!known.size && !existsSync(folder)) return;
    stored.set(lease, known);
    const local = await scan(folder);
    const changed = [...known.keys()].filter((place) => !local.has(place));
    for (const [place, stamp] of local) if (known.get(place) !== stamp) changed.push(place);
    while (changed.length) {
      // Read first, and a few at a time: a transaction waits for nothing else, and memory holds only so much.
      const batch: { place: string; stamp?: string; content?: Buffer; isSure: boolean }[] = [];
      for (let bytes = 0; changed.length && bytes < PART_BYTES; bytes += 1000 + (batch.at(-1)?.content?.length ?? 0)) {
        const place = changed.shift() as string;
        const stamp = local.get(place);
        const isSure = !(Number(stamp?.split(" ")[3]) > Date.now() - TICK_MS);
        const content = stamp ? await contentOf(path.join(folder, place), stamp).catch(unlessGone) : undefined;
        batch.push({ place, stamp, content, isSure });
      }
      await db.write(false, async (tx) => {
        await checkLease(tx, lease);
        for (const { place, stamp = "", content } of batch) {
          tx.run("DELETE FROM workspace_files WHERE session = ? AND path = ?", lease.session, place);
          for (let part = 0; content && (!part || part * PART_BYTES < content.length); part++) {
            const data = content.subarray(part * PART_BYTES, (part + 1) * PART_BYTES);
            tx.run("INSERT INTO workspace_files VALUES (?, ?, ?, ?, ?)", lease.session, place, part, stamp, data);
          }
        }
      });
      for (const { place, stamp, content, isSure } of batch) {
        if (content) known.set(place, isSure ? stamp : "");
        else known.delete(place);
      }
    }
  }

  /** Removes the copies of sessions that are deleted or have been idle for a while. */
  async function removeIdle(): Promise<void> {
    const sessions = ((await fs.readdir(root).catch(unlessGone)) ?? []).map(Number).filter(Number.isInteger);
    if (!sessions.length) return;
    const sql = "SELECT key FROM sessions WHERE key = ANY(?) AND (holder IS NOT NULL OR updated_at > ?)";
    const inUse = new Set((await db.all<{ key: number }>(sql, sessions, Date.now() - KEPT_MS)).map(({ key }) => key));
    for (const session of sessions)
      if (!inUse.has(session)) await fs.rm(path.join(root, String(session)), { recursive: true, force: true });
  }

  function evict(): Promise<void> {
    const done = removeIdle();
    evicting = done.catch(() => {});
    return done;
  }

  return { root, pull, push, evict };
}
