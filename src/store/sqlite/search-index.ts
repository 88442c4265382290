// The full-text index follows the log from a distance, so that no turn waits for it. It stores no text of its own.
// Its rows are log ids, or negated session keys for titles.
import type { SessionKey } from "../../runtime/store/store.ts";
import type { SearchIndex } from "../database.ts";
import { isInRun, phrasesOf, SAID, saidIn, termsOf } from "../search-terms.ts";
import type { Connection } from "./connection.ts";
import { matchingSessions } from "./matching-sessions.ts";

const ROWS_AT_ONCE = 64;
const SHORT_ROW_BYTES = 4096;
const SLICE_MS = 6;
/** Each is sought and overwritten on its page, which takes about 30 µs. */
const TERMS_REMOVED_AT_ONCE = 600;

const textOfRow = ({ entry }: { entry: string }): string => saidIn(JSON.parse(entry));

function addText(db: Connection, row: number, text: string): void {
  if (text) db.run("INSERT INTO search (rowid, text) VALUES (CAST(? AS INTEGER), ?)", row, termsOf(text));
}

function removeTerms(db: Connection, row: number, terms: string): void {
  db.run("INSERT INTO search (search, rowid, text) VALUES ('delete', CAST(? AS INTEGER), ?)", row, terms);
}

function backlog(db: Connection): { indexed: number; last: number } {
  const sql = "SELECT indexed, coalesce((SELECT max(id) FROM log), 0) AS last FROM counters";
  return db.get(sql) as { indexed: number; last: number };
}

/** Indexing blocks the event loop, so it stops in time for the next deltas to go out. */
function indexSlice(db: Connection): void {
  const deadline = performance.now() + SLICE_MS;
  // Long rows are read one at a time, since each can have megabytes.
  const sql = `SELECT id, CASE WHEN octet_length(entry) < ${SHORT_ROW_BYTES} THEN entry END AS entry FROM log
    WHERE id > ? AND id <= ? AND ${SAID} ORDER BY id`;
  let { indexed, last } = backlog(db);
  do {
    const to = Math.min(indexed + ROWS_AT_ONCE, last);
    const rows = db.all<{ id: number; entry: string | null }>(sql, indexed, to);
    indexed = to;
    for (const { id, entry } of rows) {
      addText(db, id, textOfRow(entry ? { entry } : (db.get("SELECT entry FROM log WHERE id = ?", id) as never)));
      if (performance.now() < deadline) continue;
      indexed = id;
      break;
    }
  } while (indexed < last && performance.now() < deadline);
  db.run("UPDATE counters SET indexed = ?", indexed);
}

export async function catchUp(db: Connection): Promise<void> {
  const { last: target } = backlog(db);
  for (let { indexed, last } = backlog(db); indexed < Math.min(target, last); { indexed, last } = backlog(db)) {
    await db.write(false, () => indexSlice(db));
  }
}

function removeTitle(db: Connection, session: SessionKey): void {
  const row = db.get<{ title: string }>("SELECT title FROM sessions WHERE key = ? AND is_title_indexed", session);
  if (row?.title) removeTerms(db, -session, termsOf(row.title));
}

/** Takes rows of the log out of the index, as far as one piece goes. Returns those that are out. */
function unindexSome(db: Connection, ids: number[]): number[] {
  const sql = `SELECT type, entry FROM log WHERE id = ? AND id <= (SELECT indexed FROM counters) AND (${SAID} OR type = 'terms')`;
  const free: number[] = [];
  let room = TERMS_REMOVED_AT_ONCE;
  // In order, because a row below the last one makes the index write out what it has gathered.
  for (const id of ids.toSorted((a, b) => a - b)) {
    const row = db.get<{ type: string; entry: string }>(sql, id);
    const text = row && (row.type === "terms" ? row.entry : termsOf(textOfRow(row)));
    const terms = text ? [...new Set(text.split(" "))] : [];
    if (terms.length > room && room < TERMS_REMOVED_AT_ONCE) break;
    if (terms.length > room) {
      // A long message gives way to the terms that it still has in the index. The empty row keeps the index's count.
      db.run("UPDATE log SET type = 'terms', entry = ? WHERE id = ?", terms.slice(room).join(" "), id);
      db.run("INSERT INTO search (rowid, text) VALUES (CAST(? AS INTEGER), '')", id);
      removeTerms(db, id, terms.slice(0, room).join(" "));
      break;
    }
    if (text) removeTerms(db, id, terms.join(" "));
    room -= terms.length;
    free.push(id);
  }
  return free;
}

export const createSearchIndex = (db: Connection): SearchIndex => ({
  add: () => {},
  async retitle(_tx, session, title) {
    removeTitle(db, session);
    addText(db, -session, title);
  },
  async remove(_tx, sessions) {
    for (const session of sessions) removeTitle(db, session);
  },
  async deleteFromLog(tx, ids) {
    const free = unindexSome(db, ids);
    const { last } = backlog(db);
    db.run("DELETE FROM log WHERE id = ANY(?)", free);
    if (free.includes(last)) {
      // SQLite hands out the ids at the end of the log again.
      db.run("UPDATE counters SET indexed = min(indexed, ?)", backlog(db).last);
      tx.touch("all");
    }
    return free.length === ids.length;
  },
  async matching(search, completions) {
    await catchUp(db);
    // Nothing that a user types is query syntax.
    const phrases = phrasesOf(search, completions).map((choices) => `("${choices.join('" OR "')}")`);
    const value = phrases.join(" AND ") || '""';
    return {
      value,
      sessions: (list, limit) => matchingSessions(db, value, list, limit),
      // Through the session, so that SQLite first tries the cheap conditions on that.
      ofRun: `EXISTS (SELECT 1 FROM log CROSS JOIN search WHERE log.session = s.key AND ${isInRun("log.position")}
        AND ${SAID} AND search.rowid = log.id AND search MATCH ?)`,
      isByTime: true,
      runs: `SELECT r.id, log.at FROM search CROSS JOIN log CROSS JOIN runs r WHERE search MATCH ?
        AND log.id = search.rowid AND r.session = log.session AND ${isInRun("log.position")} ORDER BY search.rowid DESC`,
    };
  },
});
