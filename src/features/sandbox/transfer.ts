// A command never touches the session's workspace. It gets a copy, from which only plain files and folders come back,
// and only once it has ended. So no tool, route or backup can meet a link or a pipe of its making, not even in a race.
import { randomUUID } from "node:crypto";
import type { Stats } from "node:fs";
import fs from "node:fs/promises";
import path from "node:path";
import { removeTree } from "../../core/system/remove-tree.ts";
import { inBatches, type Survey, unlessGone } from "./survey.ts";

export const OUTPUTS = "outputs";

const { COPYFILE_EXCL, COPYFILE_FICLONE } = fs.constants;

/** By path. A file's stamp changes whenever it does. */
type Stamps = Map<string, string>;

const stampOf = (stats: Stats): string =>
  stats.isDirectory() ? "folder" : `${stats.ino} ${stats.size} ${stats.mtimeMs} ${stats.ctimeMs}`;

const namesIn = ({ entries }: Survey, kind: "isFile" | "isDirectory"): string[] =>
  [...entries].flatMap(([name, stats]) => (stats[kind]() ? [name] : []));

export async function copyIn(workspace: string, held: Survey, copy: string, signal: AbortSignal): Promise<Stamps> {
  const stamps: Stamps = new Map();
  for (const name of namesIn(held, "isDirectory")) {
    await fs.mkdir(path.join(copy, name));
    stamps.set(name, "folder");
  }
  if (!held.entries.has(OUTPUTS)) await fs.mkdir(path.join(copy, OUTPUTS));

  async function copyFile(name: string): Promise<void> {
    signal.throwIfAborted();
    const place = path.join(copy, name);
    const { atime, mtime } = held.entries.get(name) as Stats;
    await fs.copyFile(path.join(workspace, name), place, COPYFILE_EXCL | COPYFILE_FICLONE);
    // File times move in ticks. With the old time, a change within this tick shows too.
    await fs.utimes(place, atime, mtime);
    stamps.set(name, stampOf(await fs.lstat(place)));
  }
  await inBatches(namesIn(held, "isFile"), (name) => copyFile(name).catch(unlessGone));
  return stamps;
}

/** One of the project's own tools may have left a link there, which is replaced and not followed. */
async function makeFolder(place: string): Promise<void> {
  if ((await fs.lstat(place).catch(unlessGone))?.isDirectory()) return;
  await fs.rm(place, { force: true });
  await fs.mkdir(place);
}

/** By renaming, so that a tool that reads meanwhile gets the old file or the new one. */
async function replaceFile(from: string, workspace: string, name: string, { mode }: Stats): Promise<void> {
  const [draft, place] = [path.join(workspace, `.${randomUUID()}`), path.join(workspace, name)];
  try {
    await fs.copyFile(from, draft, COPYFILE_EXCL | COPYFILE_FICLONE);
    await fs.chmod(draft, mode & 0o100 ? 0o755 : 0o644);
    if ((await fs.lstat(place).catch(unlessGone))?.isDirectory()) await removeTree(place);
    await fs.rename(draft, place);
  } catch (error) {
    await fs.rm(draft, { force: true });
    throw error;
  }
}

/** Makes the command's changes, and leaves alone what tools have written meanwhile. Resolves to the files written. */
export async function copyOut(copy: string, left: Survey, before: Stamps, workspace: string): Promise<string[]> {
  for (const [name, stamp] of [...before].reverse()) {
    if (left.entries.has(name)) continue;
    const place = path.join(workspace, name);
    // A folder stays if a tool has put something new in it.
    await (stamp === "folder" ? fs.rmdir(place).catch(() => {}) : fs.unlink(place).catch(unlessGone));
  }
  for (const name of namesIn(left, "isDirectory")) await makeFolder(path.join(workspace, name));
  const statsOf = (name: string): Stats => left.entries.get(name) as Stats;
  const changed = namesIn(left, "isFile").filter((name) => before.get(name) !== stampOf(statsOf(name)));
  await inBatches(changed, (name) => replaceFile(path.join(copy, name), workspace, name, statsOf(name)));
  return changed.sort();
}
