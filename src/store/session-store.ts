import { AgentfoldError } from "../core/errors/error.ts";
import type { Caller } from "../runtime/access/rules.ts";
import type { SessionKey, SessionRecord, SessionStore } from "../runtime/store/store.ts";
import type { Database, Transaction } from "./database.ts";
import { TIDYING_MS } from "./pieces.ts";
import { lockSession, withinReach } from "./rows.ts";
import { clearSessions, deleteSessions, SESSIONS_AT_ONCE } from "./session-deletion.ts";
import { newSessionKey } from "./session-keys.ts";

const SESSIONS =
  'SELECT key, id, owner, title, pinned_at AS "pinnedAt", created_at AS "createdAt", updated_at AS "updatedAt" FROM sessions';

async function setTitle(tx: Transaction, session: SessionKey, title: string): Promise<void> {
  if (!(await lockSession(tx, session))) return;
  await tx.search.retitle(tx, session, title);
  tx.run("UPDATE sessions SET title = ?, is_title_indexed = 1 WHERE key = ?", title, session);
}

async function fork(
  tx: Transaction,
  source: SessionRecord,
  position: number,
  id: string,
  { owner, user }: Caller,
): Promise<SessionRecord> {
  if (!(await lockSession(tx, source.key))) throw new AgentfoldError("not-found", "The session has been deleted.");
  if (await tx.get("SELECT 1 FROM sessions WHERE id = ? AND owner = ?", id, owner))
    throw new AgentfoldError("session-exists", "You already have a session with that id.");
  const now = Date.now();
  const sql = `INSERT INTO sessions (key, id, owner, tenant, title, created_at, updated_at, format)
    VALUES (?, ?, ?, ?, '', ?, ?, (SELECT format FROM sessions WHERE key = ?)) RETURNING key`;
  const { key } = (await tx.get(
    sql,
    newSessionKey(),
    id,
    owner,
    user.tenant ?? null,
    now,
    now,
    source.key,
  )) as SessionRecord;
  tx.run(
    `INSERT INTO log (session, position, at, type, entry)
      SELECT ?, position, at, type, entry FROM log WHERE session = ? AND position <= ? ORDER BY position`,
    key,
    source.key,
    position,
  );
  tx.run(
    `INSERT INTO session_files SELECT CAST(?1 AS BIGINT), file FROM session_files WHERE session = ?2 AND EXISTS
      (SELECT 1 FROM log WHERE log.session = ?1 AND type IN ('run.started', 'file.created', 'delegated')
        AND entry LIKE '%' || file || '%')`,
    key,
    source.key,
  );
  tx.run(
    "INSERT INTO workspace_files SELECT ?, path, part, stamp, data FROM workspace_files WHERE session = ?",
    key,
    source.key,
  );
  await tx.search.addSession(tx, key);
  await setTitle(tx, key, source.title);
  return { key, id, owner, title: source.title, createdAt: now, updatedAt: now };
}

export function createSessionStore(db: Database): SessionStore {
  return {
    find(id, reach) {
      const [condition, ...values] = withinReach(reach);
      return db.all(`${SESSIONS} WHERE id = ? AND +${condition}`, id, ...values);
    },
    async list({ reach, search, onlyPinned, before, limit }) {
      const [matching, ...terms] = search ? await db.search.matching(search) : [];
      const [condition, ...values] = withinReach(reach);
      return db.all(
        `${SESSIONS} WHERE ${condition} AND updated_at > 0 AND (updated_at, key) < (?, ?)
          ${matching ? `AND key IN (${matching})` : ""}
          AND (pinned_at IS NOT NULL ${onlyPinned ? "" : "OR title <> ''"}) ORDER BY updated_at DESC, key DESC LIMIT ?`,
        ...values,
        before?.updatedAt ?? Number.MAX_SAFE_INTEGER,
        before?.key ?? 0,
        ...terms,
        limit,
      );
    },
    rename: (session, title) => db.write(true, (tx) => setTitle(tx, session, title)),
    pin: (session, at) =>
      db.write(true, async (tx) => tx.run("UPDATE sessions SET pinned_at = ? WHERE key = ?", at, session)),
    fork: (...details) => db.write(true, (tx) => fork(tx, ...details)),
    async delete(sessions, onDeleted) {
      const deleted = await db.write(true, (tx) => deleteSessions(tx, sessions));
      deleted.forEach(onDeleted);
      await clearSessions(db, deleted);
      await db.eraseHistory();
    },
    async deleteIdleSince(time, onDeleted) {
      const sql = "SELECT key FROM sessions WHERE updated_at < ? AND open_run IS NULL AND wake_at IS NULL LIMIT ?";
      for (const deadline = performance.now() + TIDYING_MS; await db.get(sql, time, 1); ) {
        const deleted = await db.write(false, async (tx) => {
          const idle = await tx.all<{ key: SessionKey }>(`${sql} FOR UPDATE SKIP LOCKED`, time, SESSIONS_AT_ONCE);
          return deleteSessions(
            tx,
            idle.map(({ key }) => key),
          );
        });
        deleted.forEach(onDeleted);
        if (!deleted.length || !(await clearSessions(db, deleted, deadline))) return;
      }
    },
  };
}
