import { createHash } from "node:crypto";
import fs from "node:fs/promises";
import path from "node:path";
import type { FileContent, FileInfo } from "../../core/api/run.ts";
import { AgentfoldError } from "../../core/errors/error.ts";
import { newId } from "../../core/system/ids.ts";
import { filesOf, type Logged } from "../log/entries.ts";
import type { Lease, SessionKey, Store, StoredFile } from "./store.ts";

const MEDIA_TYPE = /^[\w.+-]+\/[\w.+-]+$/;

/** A name that is one path segment on every platform, and fits a file system's 255 bytes. */
function safeName(name: string): string {
  const base = name.toWellFormed().split(/[/\\]/).at(-1) ?? "";
  const characters = [...base.replace(/[\p{Cc}<>:"|?*]/gu, "_").replace(/^\.+$/, "")].slice(-240);
  while (Buffer.byteLength(characters.join("")) > 240) characters.shift();
  return characters.join("") || "file";
}

export function toStoredFile({ name, mediaType, data }: FileContent): StoredFile {
  const type = String(mediaType).split(";")[0]?.trim().toLowerCase() ?? "";
  const bytes = typeof data === "string" ? Buffer.from(data) : data;
  if (typeof name !== "string" || !MEDIA_TYPE.test(type) || !(bytes instanceof Uint8Array)) {
    const message = 'A file needs a name, a mediaType such as "image/png", and data as bytes or text.';
    throw new AgentfoldError("invalid-request", message);
  }
  return { id: newId("file"), name: safeName(name), mediaType: type, size: bytes.byteLength, data: bytes };
}

export const infoOf = ({ id, name, mediaType, size }: FileInfo): FileInfo => ({ id, name, mediaType, size });

export const workspaceOf = ({ workspaces }: Store, session: SessionKey): string => workspaces.folderOf(session);

/** This machine's folder. A store that several share has copied its own when the session was forked. */
export const copyWorkspace = (store: Store, from: SessionKey, to: SessionKey): Promise<void> =>
  fs
    .cp(workspaceOf(store, from), workspaceOf(store, to), { recursive: true, verbatimSymlinks: true })
    .catch((error: NodeJS.ErrnoException) => {
      if (error.code !== "ENOENT") throw error;
    });

/** Stands for the session in a user's calls over MCP, which share one workspace. */
export const callSessionOf = (owner: string): string =>
  `mcp-${createHash("sha256").update(owner).digest("hex").slice(0, 32)}`;

/** Of calls that have no run. */
export const callWorkspaceOf = (dataFolder: string, sessionId: string): string =>
  path.join(dataFolder, "workspaces", sessionId);

export async function writeToWorkspace(folder: string, name: string, data: Uint8Array): Promise<string> {
  const file = path.join(folder, name);
  await fs.mkdir(folder, { recursive: true, mode: 0o700 });
  // A tool may have left a folder of that name, which cannot be written, or a link, which must not be followed.
  const existing = await fs.lstat(file).catch(() => undefined);
  if (existing?.isDirectory()) await fs.rename(file, path.join(folder, newId("moved")));
  else if (existing) await fs.rm(file, { force: true });
  await fs.writeFile(file, data);
  return file;
}

/** Brings this machine's folder up to date and, if the run has only begun, puts its uploads there. */
export async function prepareWorkspace(store: Store, lease: Lease, [first, second]: Logged[]): Promise<void> {
  // A feature may have given the new session of its run a copy of a workspace.
  const isBriefed = first?.entry.type === "run.started" && first.entry.brief !== undefined;
  if (lease.started?.position !== 1 || isBriefed) await store.workspaces.pull?.(lease);
  if (second || first?.entry.type !== "run.started") return;
  // Later on, the files of earlier messages are there already, and tools may have changed them.
  for (const { id, name } of first.position === 1 ? filesOf(first.entry) : (first.entry.files ?? [])) {
    const data = await store.files.data(id);
    if (data) await writeToWorkspace(workspaceOf(store, lease.session), name, data);
  }
}

/** Numbers files of one message that share a name, so that none replaces another in the workspace. */
export function withDistinctNames(files: FileInfo[]): FileInfo[] {
  const taken = new Set<string>();
  return files.map((file) => {
    const { name: stem, ext } = path.parse(file.name);
    let name = file.name;
    for (let count = 2; taken.has(name.toLowerCase()); count++) name = `${stem}-${count}${ext}`;
    taken.add(name.toLowerCase());
    return { ...infoOf(file), name };
  });
}
