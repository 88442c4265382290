import type { SessionStore } from "../engine/store/store.ts";
import { withinReach } from "../engine/store/tables.ts";
import type { SessionKey } from "../runtime/store/store.ts";
import { completionsOf } from "./completions.ts";
import type { Database, SessionList } from "./database.ts";
import { fork } from "./fork.ts";
import { TIDYING_MS } from "./pieces.ts";
import { setTitle } from "./rows.ts";
import { clearSessions, deleteSessions, SESSIONS_AT_ONCE } from "./session-deletion.ts";

const COLUMNS = 'key, id, owner, title, pinned_at AS "pinnedAt", created_at AS "createdAt", updated_at AS "updatedAt"';

export function createSessionStore(db: Database): SessionStore {
  return {
    find(id, reach) {
      const [condition, ...values] = withinReach(reach);
      return db.all(`SELECT ${COLUMNS} FROM sessions WHERE id = ? AND +${condition}`, id, ...values);
    },
    async list({ reach, search, onlyPinned, before: start, limit }) {
      const [condition, ...values] = withinReach(reach);
      const list: SessionList = ({ limit, before = start, from: [table, ...ofTable] = ["sessions"] }) =>
        db.all(
          `SELECT ${COLUMNS} FROM ${table} WHERE ${condition} AND updated_at > 0 AND (updated_at, key) < (?, ?)
            AND (pinned_at IS NOT NULL ${onlyPinned ? "" : "OR title <> ''"}) ORDER BY updated_at DESC, key DESC LIMIT ?`,
          ...ofTable,
          ...values,
          before?.updatedAt ?? Number.MAX_SAFE_INTEGER,
          before?.key ?? 0,
          limit,
        );
      if (!search) return list({ limit });
      return (await db.search.matching(search, await completionsOf(db, search, reach))).sessions(list, limit);
    },
    rename: (session, title) => db.write(true, (tx) => setTitle(tx, session, title)),
    pin: (session, at) =>
      db.write(true, async (tx) => tx.run("UPDATE sessions SET pinned_at = ? WHERE key = ?", at, session)),
    fork: (...details) => fork(db, ...details),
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
