// The full-text index follows the log from a distance, so that no turn waits for it. It stores no text of its own.
// Its rows are log ids, or negated session keys for titles.
import type { SessionKey } from "../../runtime/store/store.ts";
import type { SearchIndex } from "../database.ts";
import { SAID, saidIn, termsOf } from "../search-terms.ts";
import type { Connection } from "./connection.ts";

const ROWS_AT_ONCE = 64;
const SLICE_MS = 6;

const textOfRow = ({ entry }: { entry: string }): string => saidIn(JSON.parse(entry));

function addText(db: Connection, row: number, text: string): void {
  if (text) db.run("INSERT INTO search (rowid, text) VALUES (CAST(? AS INTEGER), ?)", row, termsOf(text));
}

function removeText(db: Connection, row: number, text: string): void {
  if (text)
    db.run("INSERT INTO search (search, rowid, text) VALUES ('delete', CAST(? AS INTEGER), ?)", row, termsOf(text));
}

function backlog(db: Connection): { indexed: number; last: number } {
  const sql = "SELECT indexed, coalesce((SELECT max(id) FROM log), 0) AS last FROM counters";
  return db.get(sql) as { indexed: number; last: number };
}

/** Indexing blocks the event loop, so it stops in time for the next deltas to go out. */
function indexSlice(db: Connection): void {
  const deadline = performance.now() + SLICE_MS;
  const sql = `SELECT id, entry FROM log WHERE id > ? AND id <= ? AND ${SAID}`;
  let { indexed, last } = backlog(db);
  do {
    const to = Math.min(indexed + ROWS_AT_ONCE, last);
    for (const row of db.all<{ id: number; entry: string }>(sql, indexed, to)) addText(db, row.id, textOfRow(row));
    indexed = to;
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
  if (row) removeText(db, -session, row.title);
}

export const createSearchIndex = (db: Connection): SearchIndex => ({
  add: () => {},
  addSession: async () => {},
  async retitle(_tx, session, title) {
    removeTitle(db, session);
    addText(db, -session, title);
  },
  async remove(_tx, sessions) {
    for (const session of sessions) removeTitle(db, session);
    // In order, because a row below the last one makes the index write out what it has gathered.
    const sql = `SELECT id FROM log WHERE session = ANY(?) AND +id <= (SELECT indexed FROM counters) AND ${SAID} ORDER BY +id`;
    for (const { id } of db.all<{ id: number }>(sql, sessions))
      removeText(db, id, textOfRow(db.get("SELECT entry FROM log WHERE id = ?", id) as { entry: string }));
    // SQLite hands out the ids at the end of the log again.
    const last = "SELECT id FROM log WHERE NOT +session = ANY(?) ORDER BY id DESC LIMIT 1";
    db.run(`UPDATE counters SET indexed = min(indexed, coalesce((${last}), 0))`, sessions);
  },
  async matching(search) {
    await catchUp(db);
    return [
      "SELECT coalesce(log.session, -search.rowid) FROM search LEFT JOIN log ON log.id = search.rowid WHERE search MATCH ?",
      // Nothing that a user types is query syntax. What stands between two spaces is searched as a phrase.
      search
        .split(/\s+/)
        .map((word) => `"${termsOf(word)}"`)
        .join(" "),
    ];
  },
});
