// The full-text index follows the log from a distance, so that no turn waits for it. It stores no text of its own.
// Its rows are log ids, or negated session keys for titles.
import { setTimeout as sleep } from "node:timers/promises";
import { type Entry, textOf } from "../runtime/log-entry.ts";
import type { SessionKey } from "../runtime/store.ts";
import type { Database } from "./database.ts";
import { termsOf } from "./search-terms.ts";

const ROWS_AT_ONCE = 64;
const SLICE_MS = 3;
const SAID = "type IN ('run.started', 'steered', 'step')";

function textOfRow({ entry: json }: { entry: string }): string {
  const entry = JSON.parse(json) as Extract<Entry, { type: "run.started" | "steered" | "step" }>;
  return entry.type === "step" ? textOf(entry.parts) : entry.text;
}

export function addText(db: Database, row: number, text: string): void {
  if (text) db.run("INSERT INTO search (rowid, text) VALUES (CAST(? AS INTEGER), ?)", row, termsOf(text));
}

export function removeText(db: Database, row: number, text: string): void {
  if (text)
    db.run("INSERT INTO search (search, rowid, text) VALUES ('delete', CAST(? AS INTEGER), ?)", row, termsOf(text));
}

function backlog(db: Database): { indexed: number; last: number } {
  const sql = "SELECT indexed, coalesce((SELECT max(id) FROM log), 0) AS last FROM counters";
  return db.get(sql) as { indexed: number; last: number };
}

/** Indexing blocks the event loop, so it stops in time for the next deltas to go out. */
function indexSlice(db: Database): void {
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

/** With `pauseMs`, requests are served between the slices. */
export async function catchUp(db: Database, pauseMs = 0): Promise<void> {
  const { last: target } = backlog(db);
  for (let { indexed, last } = backlog(db); indexed < Math.min(target, last); { indexed, last } = backlog(db)) {
    await db.write(false, () => indexSlice(db));
    if (pauseMs && backlog(db).indexed < target) await sleep(pauseMs);
  }
}

export function removeMessages(db: Database, session: SessionKey): void {
  const sql = `SELECT id, entry FROM log WHERE session = ? AND +id <= (SELECT indexed FROM counters) AND ${SAID}`;
  for (const row of db.all<{ id: number; entry: string }>(sql, session)) removeText(db, row.id, textOfRow(row));
}

/** Nothing that a user types is query syntax. What stands between two spaces is searched as a phrase. */
export const toQuery = (search: string): string =>
  search
    .split(/\s+/)
    .map((word) => `"${termsOf(word)}"`)
    .join(" ");

export const MATCHING_SESSIONS = `SELECT coalesce(log.session, -search.rowid) FROM search
  LEFT JOIN log ON log.id = search.rowid WHERE search MATCH ?`;
