// The index gives messages in the order in which they were logged, and a list wants sessions by their last use. A common
// word may be in every message, so the index is read in stretches, and only as far back as the page's sessions reach.
import { pacer } from "../../core/system/pacer.ts";
import type { SessionRecord } from "../../engine/store/store.ts";
import type { SessionKey } from "../../runtime/store/store.ts";
import type { SessionList } from "../database.ts";
import type { Connection } from "./connection.ts";

const MATCHES_AT_ONCE = 2000;
const SESSIONS_AT_ONCE = 200;

const STRETCH = `SELECT count(*) AS count, min(id) AS lowest, json_group_array(DISTINCT session) AS sessions
  FROM (SELECT search.rowid AS id, coalesce(log.session, -search.rowid) AS session FROM search
    LEFT JOIN log ON log.id = search.rowid WHERE search MATCH ? AND search.rowid < CAST(? AS INTEGER)
    ORDER BY search.rowid DESC LIMIT ${MATCHES_AT_ONCE})`;
const FIRST_ROW = "SELECT coalesce(min(+id), ?) AS id FROM log WHERE session = ?";
const OF_KEYS = "(SELECT value AS found FROM json_each(?)) CROSS JOIN sessions ON key = found";

export async function matchingSessions(
  db: Connection,
  terms: string,
  list: SessionList,
  limit: number,
): Promise<SessionRecord[]> {
  const found = new Set<SessionKey>();
  const pause = pacer();

  /** Resolves to the row from which upwards all matches have been seen, or to -Infinity once none is left. */
  async function readBelow(row: number): Promise<number> {
    await pause();
    const { count, lowest, sessions } = db.get(STRETCH, terms, row) as {
      count: number;
      lowest: number;
      sessions: string;
    };
    for (const key of JSON.parse(sessions)) found.add(key);
    return count < MATCHES_AT_ONCE ? -Infinity : lowest;
  }

  let covered = await readBelow(Number.MAX_SAFE_INTEGER);
  if (covered === -Infinity) return list({ limit, from: [OF_KEYS, [...found]] });
  // Titles have the rows below 0.
  for (let titles = 0; titles > -Infinity; ) titles = await readBelow(titles);

  async function matches(key: SessionKey): Promise<boolean> {
    if (found.has(key) || covered <= 0) return found.has(key);
    const first = (db.get(FIRST_ROW, covered, key) as { id: number }).id;
    while (!found.has(key) && first < covered) covered = await readBelow(covered);
    return found.has(key);
  }

  const page: SessionRecord[] = [];
  for (let some: SessionRecord[] | undefined; !some || some.length === SESSIONS_AT_ONCE; await pause()) {
    some = await list({ limit: SESSIONS_AT_ONCE, before: some?.at(-1) });
    for (const session of some) if ((await matches(session.key)) && page.push(session) === limit) return page;
  }
  return page;
}
