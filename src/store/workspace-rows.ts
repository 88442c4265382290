// A workspace as rows of `workspace_files`, in which form PostgreSQL and backups hold it.

import type { Stats } from "node:fs";
import fs from "node:fs/promises";
import path from "node:path";
import { isInside } from "../core/system/paths.ts";
import { PART_BYTES } from "../runtime/store/files.ts";
import type { SessionKey, Workspaces } from "../runtime/store/store.ts";
import type { Reader } from "./database.ts";

/** Where the parts of a session's large file wait until all of them are stored. */
export const draftsOf = (session: SessionKey): SessionKey => -session;

/** By path: the kind, then for a file or link its mode, size and time. */
export type Stamps = Map<string, string>;

export interface WorkspaceRow {
  path: string;
  part: number;
  stamp: string;
  data: Uint8Array;
}

function stampOf(stats: Stats): string | undefined {
  if (stats.isFile()) return `file ${stats.mode & 0o777} ${stats.size} ${Math.round(stats.mtimeMs)}`;
  if (stats.isSymbolicLink()) return `link 0 ${stats.size} ${Math.round(stats.mtimeMs)}`;
  return stats.isDirectory() ? "folder" : undefined;
}

export const sizeOf = (stamp: string): number => Number(stamp.split(" ")[2] ?? 0);
export const timeOf = (stamp: string): number => Number(stamp.split(" ")[3]);

/** A tool may still be moving files. */
export const unlessGone = (error: NodeJS.ErrnoException): undefined => {
  if (error.code !== "ENOENT" && error.code !== "ENOTDIR") throw error;
};

/** Undefined if there is nothing, or nothing that a workspace keeps. */
export async function stampAt(file: string): Promise<string | undefined> {
  const stats = await fs.lstat(file).catch(unlessGone);
  return stats && stampOf(stats);
}

/** The folders that exist, of the sessions that the store holds. */
export async function workspaceFolders({ root, folderOf }: Workspaces, db: Reader): Promise<Map<SessionKey, string>> {
  const folders = new Map<SessionKey, string>();
  for (const name of (await fs.readdir(root).catch(unlessGone)) ?? []) {
    const [key, folder] = [Number.parseInt(name, 10), path.join(root, name)];
    const isStored = Number.isSafeInteger(key) && (await db.get("SELECT 1 FROM sessions WHERE key = ?", key));
    if (isStored && folderOf(key) === folder) folders.set(key, folder);
  }
  return folders;
}

/** Does not follow links. Each folder comes before what it holds. */
export async function scan(root: string, folder = "", stamps: Stamps = new Map()): Promise<Stamps> {
  const names = (await fs.readdir(path.join(root, folder)).catch(unlessGone)) ?? [];
  const found = await Promise.all(names.map((name) => fs.lstat(path.join(root, folder, name)).catch(unlessGone)));
  for (const [index, stats] of found.entries()) {
    const place = path.posix.join(folder, names[index] as string);
    const stamp = stats && stampOf(stats);
    if (stamp) stamps.set(place, stamp);
    if (stamp === "folder") await scan(root, place, stamps);
  }
  return stamps;
}

/** At least one, unless the file is gone. */
export async function* partsOf(file: string, stamp: string): AsyncGenerator<Buffer> {
  const [kind, , size = "0"] = stamp.split(" ");
  try {
    if (size === "0") yield Buffer.alloc(0);
    else if (kind === "link") yield await fs.readlink(file, "buffer");
    else yield* (await fs.open(file)).createReadStream({ highWaterMark: Math.min(Number(size), PART_BYTES) });
  } catch (error) {
    unlessGone(error as NodeJS.ErrnoException);
  }
}

/** Rows are written in the order of their paths and parts, into places that are free. */
export async function writePart(folder: string, { path: place, part, stamp, data }: WorkspaceRow): Promise<void> {
  const file = path.join(folder, place);
  const [kind, mode] = stamp.split(" ");
  if (!isInside(await fs.realpath(folder), await fs.realpath(path.dirname(file))))
    throw new Error(`${place} lies outside its workspace`);
  if (kind === "folder") return fs.mkdir(file, { mode: 0o700 });
  if (kind === "link") await fs.symlink(Buffer.from(data), file);
  else {
    const { O_WRONLY, O_APPEND, O_NOFOLLOW } = fs.constants;
    // The file may be one that is read-only.
    if (part && (await fs.lstat(file)).isFile()) await fs.chmod(file, 0o600);
    await fs.writeFile(file, data, { flag: part ? O_WRONLY | O_APPEND | O_NOFOLLOW : "wx", mode: 0o600 });
    await fs.chmod(file, Number(mode));
  }
  await fs.lutimes(file, new Date(), new Date(timeOf(stamp)));
}
