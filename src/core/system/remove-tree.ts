import fs from "node:fs/promises";
import path from "node:path";

async function unlock(folder: string): Promise<void> {
  try {
    await fs.chmod(folder, 0o700);
    for (const entry of await fs.readdir(folder, { withFileTypes: true }))
      if (entry.isDirectory()) await unlock(path.join(folder, entry.name));
  } catch (error) {
    // The removal that failed may still be at work on other branches.
    if ((error as NodeJS.ErrnoException).code !== "ENOENT") throw error;
  }
}

/** Removes a folder that tools have written to. Unpacked archives and package caches leave read-only folders in it. */
export async function removeTree(folder: string): Promise<void> {
  const remove = (): Promise<void> => fs.rm(folder, { recursive: true, force: true });
  try {
    await remove();
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "EACCES" || !(await fs.lstat(folder)).isDirectory()) throw error;
    await unlock(folder);
    await remove();
  }
}
