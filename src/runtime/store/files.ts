import fs from "node:fs/promises";
import path from "node:path";
import type { FileContent, FileInfo } from "../../core/api/run.ts";
import { AgentfoldError } from "../../core/errors/error.ts";
import { newId } from "../../core/system/ids.ts";
import { filesOf, type Logged } from "../log/entries.ts";
import type { Lease, LoopStore, SessionKey, StoredFile } from "./store.ts";

/** A file is stored in parts of this size. */
export const PART_BYTES = 1024 * 1024;
/** A larger file is never written in one transaction, and is copied to a workspace only for code that may read it. */
export const LARGE_BYTES = 8 * PART_BYTES;

const MEDIA_TYPE = /^[\w.+-]+\/[\w.+-]+$/;

/** A name that is one path segment on every platform, and fits a file system's 255 bytes. */
function safeName(name: string): string {
  const base = name.toWellFormed().split(/[/\\]/).at(-1) ?? "";
  const characters = [...base.replace(/[\p{Cc}<>:"|?*]/gu, "_").replace(/^\.+$/, "")].slice(-240);
  while (Buffer.byteLength(characters.join("")) > 240) characters.shift();
  return characters.join("") || "file";
}

const badFile = (): AgentfoldError =>
  new AgentfoldError(
    "invalid-request",
    'A file needs a name, a mediaType such as "image/png", and data as bytes or text.',
  );

/** A new file's id, with its name and type as they are stored. */
export function describeFile({ name, mediaType }: Omit<FileContent, "data">): Omit<FileInfo, "size"> {
  const type = String(mediaType).split(";")[0]?.trim().toLowerCase() ?? "";
  if (typeof name !== "string" || !MEDIA_TYPE.test(type)) throw badFile();
  return { id: newId("file"), name: safeName(name), mediaType: type };
}

export function toStoredFile(file: FileContent): StoredFile {
  const data = typeof file.data === "string" ? Buffer.from(file.data) : file.data;
  if (!(data instanceof Uint8Array)) throw badFile();
  return { ...describeFile(file), size: data.byteLength, data };
}

export const infoOf = ({ id, name, mediaType, size }: FileInfo): FileInfo => ({ id, name, mediaType, size });

export const workspaceOf = ({ workspaces }: LoopStore, session: SessionKey): string => workspaces.folderOf(session);

/** Resolves to the path, at which there is then nothing. */
export async function makeWayFor(folder: string, name: string): Promise<string> {
  const file = path.join(folder, name);
  await fs.mkdir(folder, { recursive: true, mode: 0o700 });
  // A tool may have left a folder of that name, which cannot be written, or a link, which must not be followed.
  const existing = await fs.lstat(file).catch(() => undefined);
  if (existing?.isDirectory()) await fs.rename(file, path.join(folder, newId("moved")));
  else if (existing) await fs.rm(file, { force: true });
  return file;
}

export async function writeToWorkspace(folder: string, name: string, data: Uint8Array): Promise<string> {
  const file = await makeWayFor(folder, name);
  await fs.writeFile(file, data);
  return file;
}

/** Brings this machine's folder up to date and, if the run has only begun, puts its uploads there. */
export async function prepareWorkspace(store: LoopStore, lease: Lease, [first, second]: Logged[]): Promise<void> {
  const start = first?.entry.type === "run.started" ? first.entry : undefined;
  // A feature may have given the new session of its run a copy of a workspace.
  const mayHaveFiles = lease.started?.position !== 1 || start?.brief !== undefined;
  if (mayHaveFiles) await store.workspaces.pull?.(lease);
  // Later on, the files of earlier messages are there already, and tools may have changed them.
  const uploads = second || !start ? [] : first?.position === 1 ? filesOf(start) : (start.files ?? []);
  const large = uploads.filter(({ size }) => size > LARGE_BYTES);
  if (mayHaveFiles || large.length) await store.largeUploads.prepare(lease, large);
  for (const { id, name, size } of uploads) {
    const data = size <= LARGE_BYTES && (await store.files.data(id));
    if (data) await writeToWorkspace(workspaceOf(store, lease.session), name, data);
  }
}
