import { randomUUID } from "node:crypto";
import fs from "node:fs/promises";
import path from "node:path";
import { isInside, relativePath } from "../../core/system/paths.ts";

export const LARGEST_FILE = 32 * 1024 * 1024;

const { O_RDONLY, O_NOFOLLOW = 0, O_NONBLOCK = 0 } = fs.constants;

/** The path from the workspace to `given`. No link is followed, wherever it leads. */
export async function locate(workspace: string, given: string): Promise<string> {
  if (given.includes("\0")) throw new Error("A path cannot hold a NUL character.");
  const file = path.resolve(workspace, given.replaceAll("\\", "/"));
  if (!isInside(workspace, file)) throw new Error(`"${given}" is outside the workspace. Use a relative path.`);
  const name = relativePath(workspace, file);
  let place = workspace;
  for (const segment of name.split("/").filter(Boolean)) {
    place = path.join(place, segment);
    const stats = await fs.lstat(place).catch((error: NodeJS.ErrnoException) => {
      if (error.code !== "ENOENT") throw error;
    });
    if (!stats) break;
    if (stats.isSymbolicLink()) throw new Error(`"${given}" leads through a link, and links are not followed.`);
  }
  return name;
}

export async function readBytes(workspace: string, name: string): Promise<Buffer> {
  // Opening a pipe would otherwise wait for ever.
  const handle = await fs.open(path.join(workspace, name), O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
  try {
    const stats = await handle.stat();
    if (!stats.isFile()) throw new Error(`"${name}" is not a file.`);
    if (stats.size > LARGEST_FILE) throw new Error(`"${name}" has ${stats.size} bytes, which is too large to read.`);
    return await handle.readFile();
  } finally {
    await handle.close();
  }
}

/** By renaming, so that a crash leaves the old file or the new one, and a hard link's other names keep theirs. */
export async function writeText(workspace: string, name: string, text: string): Promise<void> {
  if (!name) throw new Error("The path needs a file's name.");
  // The workspace is a script's home, where such files are settings that can make a program run code.
  if (/(^|\/)\./.test(name)) throw new Error("A name that starts with a dot cannot be written.");
  const file = path.join(workspace, name);
  const draft = path.join(workspace, `.${randomUUID()}`);
  await fs.mkdir(path.dirname(file), { recursive: true });
  try {
    await fs.writeFile(draft, text, { flag: "wx" });
    await fs.rename(draft, file);
  } finally {
    await fs.rm(draft, { force: true });
  }
}

/** The plain files at or under `name`, in a fixed order. Links and names that start with a dot are passed over. */
export async function* filesAt(
  workspace: string,
  name: string,
  mayBeGone = !name,
): AsyncGenerator<{ name: string; size: number }> {
  const place = path.join(workspace, name);
  const stats = await fs.lstat(place).catch((error: unknown) => {
    if (!mayBeGone) throw error;
  });
  if (stats?.isFile()) yield { name, size: stats.size };
  if (!stats?.isDirectory()) return;
  for (const child of (await fs.readdir(place)).sort())
    if (!child.startsWith(".")) yield* filesAt(workspace, path.posix.join(name, child), true);
}
