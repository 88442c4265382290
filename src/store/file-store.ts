import type { FileInfo } from "../core/api/run.ts";
import { AgentfoldError, isAgentfoldError } from "../core/errors/error.ts";
import { formatBytes } from "../core/text/figures.ts";
import type { FileLimits, FileSource, FileStore } from "../engine/store/store.ts";
import { withinReach } from "../engine/store/tables.ts";
import type { Caller } from "../runtime/access/rules.ts";
import { infoOf, LARGE_BYTES, PART_BYTES } from "../runtime/store/files.ts";
import type { SessionKey, StoredFile } from "../runtime/store/store.ts";
import type { Database, Transaction, Value } from "./database.ts";
import { abandonUploads, readParts, writeParts } from "./file-parts.ts";
import { fitting, inPieces } from "./pieces.ts";
import { lockSession } from "./rows.ts";

const UNUSED_UPLOAD_MS = 24 * 60 * 60_000;
const FILES_AT_ONCE = 100;

/** Not so for a file whose row is about to be deleted. Its value is `oldestUpload`. */
const IS_KEPT = `(EXISTS (SELECT 1 FROM session_files JOIN sessions ON key = session WHERE file = files.id)
  OR EXISTS (SELECT 1 FROM unused_uploads WHERE file = files.id AND created_at >= ?)
    AND NOT EXISTS (SELECT 1 FROM deleted_users WHERE deleted_users.owner = files.owner))`;

const oldestUpload = (): number => Date.now() - UNUSED_UPLOAD_MS;

/** What a file counts for beyond its size, so that empty ones are not free. */
const ROW_BYTES = 1024;

function addToTotal(tx: Transaction, owner: string, bytes: number): void {
  const sql =
    "INSERT INTO file_totals VALUES (?1, ?2) ON CONFLICT (owner) DO UPDATE SET bytes = file_totals.bytes + ?2";
  tx.run(sql, owner, bytes);
  if (bytes < 0) tx.run("DELETE FROM file_totals WHERE owner = ? AND bytes <= 0", owner);
}

export function recountFiles(tx: Transaction): void {
  tx.run("DELETE FROM file_totals");
  tx.run(`INSERT INTO file_totals SELECT owner, sum(size + ${ROW_BYTES}) FROM files GROUP BY owner`);
}

/** Throws unless the uploads fit beside the caller's stored and arriving files. What tools attach counts, but is never refused. */
export async function checkRoomForFiles(
  tx: Transaction,
  { owner, isMember }: Caller,
  uploads: Pick<FileInfo, "size">[],
  limits: FileLimits,
): Promise<void> {
  tx.exclude(`files ${owner}`);
  const sql = `SELECT coalesce((SELECT bytes FROM file_totals WHERE owner = ?1), 0)
    + CAST(coalesce(sum(size), 0) AS BIGINT) AS bytes FROM loose_files WHERE owner = ?1`;
  const stored = await tx.get<{ bytes: number }>(sql, owner);
  const limit = isMember ? "fileBytes" : "guestFileBytes";
  if (uploads.reduce((sum, { size }) => sum + size + ROW_BYTES, stored?.bytes ?? 0) <= limits[limit]) return;
  const message = `Your files would take more than ${formatBytes(limits[limit])} (limits.${limit}). Delete sessions that hold files, or wait a day for unused uploads to go.`;
  throw new AgentfoldError("too-large", message);
}

export function insertFile(
  tx: Transaction,
  { id, name, mediaType, size, data }: StoredFile,
  { owner, user }: Caller,
): void {
  // The SQLite addon binds empty bytes as NULL.
  const sql = "INSERT INTO files VALUES (?, ?, ?, ?, ?, ?, coalesce(?, x''))";
  tx.run(sql, id, owner, user.tenant ?? null, name, mediaType, size, data);
  addToTotal(tx, owner, size + ROW_BYTES);
}

/** A file lives as long as any session that uses it. */
export function linkFile(tx: Transaction, session: SessionKey, file: string): void {
  tx.exclude(file);
  tx.run("INSERT INTO session_files VALUES (?, ?) ON CONFLICT DO NOTHING", session, file);
  tx.run("DELETE FROM unused_uploads WHERE file = ?", file);
}

async function deleteIfUnused(tx: Transaction, file: string): Promise<void> {
  tx.exclude(file);
  const sql = `DELETE FROM files WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM session_files WHERE file = ?1)
    RETURNING owner, size`;
  const deleted = await tx.get<{ owner: string; size: number }>(sql, file);
  if (deleted) addToTotal(tx, deleted.owner, -deleted.size - ROW_BYTES);
}

/** Overwriting a large file of format 2, which has no parts, is too long for a piece, so that is done beforehand for those of `ids` that will go. */
export async function emptyLargeFiles(db: Database, ids: string, value: Value): Promise<void> {
  if (!db.writeAside) return;
  const large = `SELECT id FROM files WHERE id IN (${ids}) AND octet_length(data) > ${LARGE_BYTES} AND NOT ${IS_KEPT}`;
  for (const { id } of await db.all<{ id: string }>(large, value, oldestUpload()))
    await db.writeAside(`UPDATE files SET data = x'' WHERE id = ? AND NOT ${IS_KEPT}`, id, oldestUpload());
}

/** One piece of the work. Resolves to whether there were any. */
export async function unlinkSomeFiles(tx: Transaction, sessions: SessionKey[]): Promise<boolean> {
  const sql = `SELECT session, file, coalesce(size, 0) AS size FROM session_files LEFT JOIN files ON id = file
    WHERE session = ANY(?) LIMIT ${FILES_AT_ONCE}`;
  const links = await tx.all<{ session: SessionKey; file: string; size: number }>(sql, sessions);
  for (const { session, file } of fitting(links)) {
    tx.run("DELETE FROM session_files WHERE session = ? AND file = ?", session, file);
    await deleteIfUnused(tx, file);
  }
  return links.length > 0;
}

async function deleteSomeUnusedUploads(tx: Transaction): Promise<boolean> {
  const sql = `SELECT file, coalesce(size, 0) AS size FROM unused_uploads LEFT JOIN files ON id = file
    WHERE created_at < ? LIMIT ${FILES_AT_ONCE}`;
  const uploads = await tx.all<{ file: string; size: number }>(sql, oldestUpload());
  for (const { file } of fitting(uploads)) {
    tx.run("DELETE FROM unused_uploads WHERE file = ?", file);
    await deleteIfUnused(tx, file);
  }
  return uploads.length > 0;
}

/** Resolves to false if `deadline` came first. */
export async function deleteUnusedUploads(db: Database, deadline: number): Promise<boolean> {
  await emptyLargeFiles(db, "SELECT file FROM unused_uploads WHERE created_at < ?", oldestUpload());
  return inPieces(db, deleteSomeUnusedUploads, { deadline });
}

/**
 * One piece of the work. Resolves to whether there were any.
 * A file that someone else's session uses, such as an admin's fork, becomes theirs.
 */
export async function deleteSomeFilesOf(tx: Transaction, owner: string): Promise<boolean> {
  const sql = `SELECT id, size FROM files WHERE owner = ? LIMIT ${FILES_AT_ONCE}`;
  const files = await tx.all<{ id: string; size: number }>(sql, owner);
  for (const { id, size } of fitting(files)) {
    tx.exclude(id);
    tx.run("DELETE FROM unused_uploads WHERE file = ?", id);
    tx.run(
      "DELETE FROM session_files WHERE file = ? AND NOT EXISTS (SELECT 1 FROM sessions WHERE key = session AND owner <> ?)",
      id,
      owner,
    );
    await deleteIfUnused(tx, id);
    const users = "SELECT owner, tenant FROM session_files JOIN sessions ON key = session WHERE file = ? LIMIT 1";
    const heir = await tx.get<{ owner: string; tenant: string | null }>(users, id);
    if (!heir) continue;
    tx.run("UPDATE files SET owner = ?, tenant = ? WHERE id = ?", heir.owner, heir.tenant, id);
    addToTotal(tx, heir.owner, size + ROW_BYTES);
  }
  if (!files.length) tx.run("DELETE FROM file_totals WHERE owner = ?", owner);
  return files.length > 0;
}

interface Storing {
  isDurable: boolean;
  checkRoom?(tx: Transaction, bytes: number): Promise<void>;
  /** Throws, before anything is written, if the file is no longer wanted. */
  check?(tx: Transaction): Promise<void>;
  keep(tx: Transaction): void;
}

async function storeFile(db: Database, source: FileSource, caller: Caller, storing: Storing): Promise<FileInfo> {
  let hasBegun = false;
  try {
    const { claim, ...content } = await writeParts(db, source, caller.owner, async (tx, bytes) => {
      await storing.checkRoom?.(tx, bytes);
      hasBegun = true;
    });
    const file = { ...source, ...content };
    await db.write(storing.isDurable, async (tx) => {
      await storing.check?.(tx);
      await (claim ? claim(tx) : storing.checkRoom?.(tx, file.size));
      insertFile(tx, file, caller);
      storing.keep(tx);
    });
    return infoOf(file);
  } catch (error) {
    // If this fails too, the parts expire.
    if (hasBegun) await db.write(false, (tx) => abandonUploads(tx, "file", source.id)).catch(() => {});
    throw error;
  }
}

async function readStart(db: Database, id: string, most = Infinity): Promise<Uint8Array | undefined> {
  const parts: Uint8Array[] = [];
  let size = 0;
  try {
    for await (const part of readParts(db, id)) {
      parts.push(part);
      if ((size += part.length) >= most) break;
    }
  } catch (error) {
    if (isAgentfoldError(error) && error.code === "not-found") return undefined;
    throw error;
  }
  return parts.length === 1 && size <= most ? parts[0] : Buffer.concat(parts, Math.min(size, most));
}

export function createFileStore(db: Database): FileStore {
  return {
    upload: (source, caller, limits) =>
      storeFile(db, source, caller, {
        isDurable: true,
        checkRoom: (tx, size) => checkRoomForFiles(tx, caller, [{ size }], limits),
        keep: (tx) => tx.run("INSERT INTO unused_uploads VALUES (?, ?)", source.id, Date.now()),
      }),
    async put({ data, ...info }, caller, session) {
      await storeFile(db, { ...info, chunks: [data] }, caller, {
        isDurable: false,
        async check(tx) {
          if (!(await lockSession(tx, session))) throw new AgentfoldError("not-found", "The session has been deleted.");
        },
        keep: (tx) => linkFile(tx, session, info.id),
      });
    },
    async info(id, reach) {
      const [condition, ...values] = withinReach(reach);
      const sql = `SELECT id, name, media_type AS "mediaType", size FROM files WHERE id = ? AND ${condition} AND ${IS_KEPT}`;
      const row = await db.get<FileInfo>(sql, id, ...values, oldestUpload());
      return row && { ...row };
    },
    data: (id, most) => readStart(db, id, most),
    read: (id) => readParts(db, id),
    async partSize(id) {
      const sql =
        "SELECT size, (SELECT part FROM file_parts WHERE file = id AND part = 1) AS part FROM files WHERE id = ?";
      const row = await db.get<{ size: number; part: number | null }>(sql, id);
      return row?.part ? PART_BYTES : (row?.size ?? 0);
    },
  };
}
