import type { SessionRecord, SessionStore } from "../engine/store/store.ts";
import { withinReach } from "../engine/store/tables.ts";
import type { SessionKey } from "../runtime/store/store.ts";
import { completionsOf } from "./completions.ts";
import type { Database, Query } from "./database.ts";
import { fork } from "./fork.ts";
import { TIDYING_MS } from "./pieces.ts";
import { setTitle } from "./rows.ts";
import { clearSessions, deleteSessions, SESSIONS_AT_ONCE } from "./session-deletion.ts";

const COLUMNS = 'key, id, owner, title, pinned_at AS "pinnedAt", created_at AS "createdAt", updated_at AS "updatedAt"';
const ALL_SESSIONS: Query = ["sessions"];

export function createSessionStore(db: Database): SessionStore {
  return {
    find(id, reach) {
      const [condition, ...values] = withinReach(reach);
      return db.all(`SELECT ${COLUMNS} FROM sessions WHERE id = ? AND +${condition}`, id, ...values);
    },
    async list({ reach, search, onlyPinned, before, limit }) {
      const matching = search && (await db.search.matching(search, await completionsOf(db, search, reach)));
      const [condition, ...values] = withinReach(reach);
      const below = [before?.updatedAt ?? Number.MAX_SAFE_INTEGER, before?.key ?? 0];
      let page: SessionRecord[] = [];
      for await (const [sessions, ...found] of matching ? matching.sessions() : [ALL_SESSIONS]) {
        const sql = `SELECT ${COLUMNS} FROM ${sessions} WHERE ${condition} AND updated_at > 0 AND (updated_at, key) < (?, ?)
          AND (pinned_at IS NOT NULL ${onlyPinned ? "" : "OR title <> ''"}) ORDER BY updated_at DESC, key DESC LIMIT ?`;
        const newest = await db.all<SessionRecord>(sql, ...found, ...values, ...below, limit);
        page = [...page, ...newest].sort((a, b) => b.updatedAt - a.updatedAt || b.key - a.key).slice(0, limit);
      }
      return page;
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
