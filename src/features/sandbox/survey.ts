import type { Stats } from "node:fs";
import fs from "node:fs/promises";
import path from "node:path";
import { LimitError, mebibytes } from "./runner.ts";

const MOST_FILES = 20_000;
/** Leaves room for the workspace's own path on every platform, and fits an index of PostgreSQL's. */
const LONGEST_PATH = 512;
const BLOCK = 4096;
const AT_ONCE = 16;

interface Size {
  bytes: number;
  /** With folders and links. */
  files: number;
}

export interface Survey extends Size {
  /** The plain files and the folders, by path. Each folder comes before what it holds. */
  entries: Map<string, Stats>;
  /** Links, pipes, sockets, and names that are not UTF-8. */
  others: string[];
}

interface Options {
  /** Throws a `LimitError` as soon as the folder is seen to hold more. */
  most?: Size;
  /** Gives back access to what a command has locked. Only for a folder that nothing is changing. */
  unlocks?: boolean;
}

/** A workspace that is over a limit already may stay as large as it is, so that a command can clear it. */
export const roomFor = (held: Size, diskBytes: number): Size => ({
  bytes: Math.max(held.bytes, diskBytes),
  // One more is outputs/.
  files: Math.max(held.files + 1, MOST_FILES),
});

export const tooManyFiles = (most: number): LimitError => new LimitError(`it made more than ${most} files and folders`);

/** A few at a time, which leaves Node's threads free for other requests. All have settled when it throws. */
export async function inBatches<Item>(items: Item[], work: (item: Item) => Promise<unknown>): Promise<void> {
  for (let from = 0; from < items.length; from += AT_ONCE)
    for (const outcome of await Promise.allSettled(items.slice(from, from + AT_ONCE).map(work)))
      if (outcome.status === "rejected") throw outcome.reason;
}

/** Something may be moving or locking files meanwhile. */
export function unlessGone(error: NodeJS.ErrnoException): undefined {
  if (!["ENOENT", "ENOTDIR", "EACCES", "ELOOP"].includes(error.code ?? "")) throw error;
}

/** Follows no link. A file counts with its whole length, since a sparse one takes that much once it is copied. */
export async function survey(root: string, { most, unlocks }: Options = {}): Promise<Survey> {
  const found: Survey = { entries: new Map(), others: [], bytes: 0, files: 0 };
  const folders = [""];

  async function note(name: string): Promise<void> {
    if (most && Buffer.byteLength(name) > LONGEST_PATH)
      throw new LimitError(`it made a path of more than ${LONGEST_PATH} bytes`);
    const place = path.join(root, name);
    const stats = await fs.lstat(place).catch(unlessGone);
    if (!stats?.isFile() && !stats?.isDirectory()) return void found.others.push(name);
    found.entries.set(name, stats);
    if (stats.isDirectory()) return void folders.push(name);
    if (unlocks && !(stats.mode & 0o400)) await fs.chmod(place, 0o600);
    found.bytes += Math.ceil(stats.size / BLOCK) * BLOCK;
    if (most && found.bytes > most.bytes)
      throw new LimitError(`the workspace would hold more than ${mebibytes(most.bytes)} (sandbox.diskBytes)`);
  }

  for (const folder of folders) {
    // With the slash, a root that is a descriptor's link in /proc stands for its folder.
    const place = path.join(root, folder, path.sep);
    if (unlocks) await fs.chmod(place, 0o700);
    const names = (await fs.readdir(place).catch(unlessGone)) ?? [];
    found.files += names.length;
    if (most && found.files > most.files) throw tooManyFiles(most.files);
    await inBatches(names, (name) => note(path.posix.join(folder, name)));
  }
  return found;
}
