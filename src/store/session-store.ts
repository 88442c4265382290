import { AgentfoldError } from "../core/errors.ts";
import type { SessionKey, SessionRecord, SessionStore } from "../runtime/store.ts";
import type { Database } from "./database.ts";
import { unlinkFiles } from "./file-store.ts";
import { withinReach } from "./rows.ts";
import { addText, catchUp, MATCHING_SESSIONS, removeMessages, removeText, toQuery } from "./search-index.ts";

const SESSIONS = "SELECT key, id, owner, title, created_at AS createdAt, updated_at AS updatedAt FROM sessions";

function removeTitle(db: Database, session: SessionKey): void {
  const row = db.get<{ title: string }>("SELECT title FROM sessions WHERE key = ? AND is_title_indexed", session);
  if (row) removeText(db, -session, row.title);
}

function setTitle(db: Database, session: SessionKey, title: string): void {
  removeTitle(db, session);
  const { changes } = db.run("UPDATE sessions SET title = ?, is_title_indexed = 1 WHERE key = ?", title, session);
  if (changes) addText(db, -session, title);
}

function deleteSession(db: Database, session: SessionKey): void {
  removeTitle(db, session);
  removeMessages(db, session);
  unlinkFiles(db, session);
  const queued = "SELECT count(*) FROM runs WHERE session = ? AND request IS NOT NULL";
  db.run(`UPDATE counters SET queued = queued - (${queued}), removals = removals + 1`, session);
  for (const table of ["log", "inbox", "waits", "runs"]) db.run(`DELETE FROM ${table} WHERE session = ?`, session);
  db.run("DELETE FROM sessions WHERE key = ?", session);
  // SQLite hands out the ids at the end of the log again.
  db.run("UPDATE counters SET indexed = min(indexed, coalesce((SELECT max(id) FROM log), 0))");
}

export function createSessionStore(db: Database): SessionStore {
  return {
    async find(id, reach) {
      const [condition, ...values] = withinReach(reach);
      return db.all(`${SESSIONS} WHERE id = ? AND +${condition}`, id, ...values);
    },
    async list({ reach, search, before, limit }) {
      if (search) await catchUp(db);
      const [condition, ...values] = withinReach(reach);
      return db.all(
        `${SESSIONS} WHERE ${condition} AND (updated_at, key) < (?, ?) ${search ? `AND key IN (${MATCHING_SESSIONS})` : ""}
          ORDER BY updated_at DESC, key DESC LIMIT ?`,
        ...values,
        before?.updatedAt ?? Number.MAX_SAFE_INTEGER,
        before?.key ?? 0,
        ...(search ? [toQuery(search)] : []),
        limit,
      );
    },
    rename: (session, title) => db.write(true, () => setTitle(db, session, title)),
    fork: (source, position, id, { owner, user }) =>
      db.write(true, (): SessionRecord => {
        if (db.get("SELECT 1 FROM sessions WHERE id = ? AND owner = ?", id, owner)) {
          throw new AgentfoldError("session-exists", "You already have a session with that id.");
        }
        const now = Date.now();
        const sql =
          "INSERT INTO sessions (id, owner, tenant, title, created_at, updated_at) VALUES (?, ?, ?, '', ?, ?)";
        const key = db.run(sql, id, owner, user.tenant ?? null, now, now).lastInsertRowid;
        setTitle(db, key, source.title);
        db.run(
          `INSERT INTO log (session, position, at, type, entry)
            SELECT ?, position, at, type, entry FROM log WHERE session = ? AND position <= ? ORDER BY position`,
          key,
          source.key,
          position,
        );
        db.run(
          `INSERT INTO session_files SELECT ?1, file FROM session_files WHERE session = ?2 AND EXISTS
            (SELECT 1 FROM log WHERE log.session = ?1 AND type IN ('run.started', 'file.created', 'delegated')
              AND instr(entry, file))`,
          key,
          source.key,
        );
        return { key, id, owner, title: source.title, createdAt: now, updatedAt: now };
      }),
    async delete(sessions) {
      await db.write(true, () => {
        for (const session of sessions) deleteSession(db, session);
      });
      db.eraseHistory();
    },
    async deleteIdleSince(time, limit) {
      const sql = "SELECT key FROM sessions WHERE updated_at < ? AND open_run IS NULL AND wake_at IS NULL LIMIT ?";
      if (!db.get(sql, time, 1)) return [];
      const deleted = await db.write(true, () => {
        const idle = db.all<{ key: SessionKey }>(sql, time, limit).map(({ key }) => key);
        for (const session of idle) deleteSession(db, session);
        return idle;
      });
      db.eraseHistory();
      return deleted;
    },
    missing: async (sessions) => sessions.filter((key) => !db.get("SELECT 1 FROM sessions WHERE key = ?", key)),
  };
}
