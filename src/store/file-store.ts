import { AgentfoldError } from "../core/errors.ts";
import type { FileInfo } from "../core/run.ts";
import type { Caller } from "../runtime/access.ts";
import type { FileStore, SessionKey, StoredFile } from "../runtime/store.ts";
import type { Database, Transaction } from "./database.ts";
import { lockSession, withinReach } from "./rows.ts";

const UNUSED_UPLOAD_MS = 24 * 60 * 60_000;

export function insertFile(
  tx: Transaction,
  { id, name, mediaType, size, data }: StoredFile,
  { owner, user }: Caller,
): void {
  // The SQLite addon binds empty bytes as NULL.
  const sql = "INSERT INTO files VALUES (?, ?, ?, ?, ?, ?, coalesce(?, x''))";
  tx.run(sql, id, owner, user.tenant ?? null, name, mediaType, size, data);
}

/** A file lives as long as any session that uses it. */
export function linkFile(tx: Transaction, session: SessionKey, file: string): void {
  tx.exclude(file);
  tx.run("INSERT INTO session_files VALUES (?, ?) ON CONFLICT DO NOTHING", session, file);
  tx.run("DELETE FROM unused_uploads WHERE file = ?", file);
}

export async function unlinkFiles(tx: Transaction, session: SessionKey): Promise<void> {
  const sql = "DELETE FROM session_files WHERE session = ? RETURNING file";
  for (const { file } of await tx.all<{ file: string }>(sql, session)) {
    tx.exclude(file);
    tx.run("DELETE FROM files WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM session_files WHERE file = ?1)", file);
  }
}

export async function deleteUnusedUploads(tx: Transaction): Promise<void> {
  const sql = "DELETE FROM unused_uploads WHERE created_at < ? RETURNING file";
  for (const { file } of await tx.all<{ file: string }>(sql, Date.now() - UNUSED_UPLOAD_MS))
    tx.run("DELETE FROM files WHERE id = ?", file);
}

export function createFileStore(db: Database): FileStore {
  return {
    put: (file, caller, session) =>
      db.write(session === undefined, async (tx) => {
        if (session !== undefined && !(await lockSession(tx, session)))
          throw new AgentfoldError("not-found", "The session has been deleted.");
        insertFile(tx, file, caller);
        if (session !== undefined) linkFile(tx, session, file.id);
        else tx.run("INSERT INTO unused_uploads VALUES (?, ?)", file.id, Date.now());
      }),
    async info(id, reach) {
      const [condition, ...values] = withinReach(reach);
      const sql = `SELECT id, name, media_type AS "mediaType", size FROM files WHERE id = ? AND ${condition}`;
      const row = await db.get<FileInfo>(sql, id, ...values);
      return row && { ...row };
    },
    data: async (id) => (await db.get<{ data: Uint8Array }>("SELECT data FROM files WHERE id = ?", id))?.data,
  };
}
