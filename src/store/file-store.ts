import { AgentfoldError } from "../core/errors.ts";
import type { FileInfo } from "../core/run.ts";
import type { Caller } from "../runtime/access.ts";
import type { FileStore, SessionKey, StoredFile } from "../runtime/store.ts";
import type { Database } from "./database.ts";
import { withinReach } from "./rows.ts";

const UNUSED_UPLOAD_MS = 24 * 60 * 60_000;

export function insertFile(
  db: Database,
  { id, name, mediaType, size, data }: StoredFile,
  { owner, user }: Caller,
): void {
  // The addon binds empty bytes as NULL.
  const sql = "INSERT INTO files VALUES (?, ?, ?, ?, ?, ?, coalesce(?, x''))";
  db.run(sql, id, owner, user.tenant ?? null, name, mediaType, size, data);
}

/** A file lives as long as any session that uses it. */
export function linkFile(db: Database, session: SessionKey, file: string): void {
  db.run("INSERT OR IGNORE INTO session_files VALUES (?, ?)", session, file);
  db.run("DELETE FROM unused_uploads WHERE file = ?", file);
}

export function unlinkFiles(db: Database, session: SessionKey): void {
  for (const { file } of db.all<{ file: string }>(
    "DELETE FROM session_files WHERE session = ? RETURNING file",
    session,
  )) {
    db.run("DELETE FROM files WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM session_files WHERE file = ?1)", file);
  }
}

export function deleteUnusedUploads(db: Database): void {
  const sql = "DELETE FROM unused_uploads WHERE created_at < ? RETURNING file";
  for (const { file } of db.all<{ file: string }>(sql, Date.now() - UNUSED_UPLOAD_MS)) {
    db.run("DELETE FROM files WHERE id = ?", file);
  }
}

export function createFileStore(db: Database): FileStore {
  return {
    put: (file, caller, session) =>
      db.write(session === undefined, () => {
        if (session !== undefined && !db.get("SELECT 1 FROM sessions WHERE key = ?", session)) {
          throw new AgentfoldError("not-found", "The session has been deleted.");
        }
        insertFile(db, file, caller);
        if (session !== undefined) linkFile(db, session, file.id);
        else db.run("INSERT INTO unused_uploads VALUES (?, ?)", file.id, Date.now());
      }),
    async info(id, reach) {
      const [condition, ...values] = withinReach(reach);
      const sql = `SELECT id, name, media_type AS mediaType, size FROM files WHERE id = ? AND ${condition}`;
      const row = db.get<FileInfo>(sql, id, ...values);
      return row && { ...row };
    },
    data: async (id) => db.get<{ data: Uint8Array }>("SELECT data FROM files WHERE id = ?", id)?.data,
  };
}
