// The index gives messages in the order in which they were logged, and a list wants sessions by their last use. A common
// word may be in every message, so the index is read in stretches, and only as far back as the page's sessions reach.
import { pacer } from "../../core/system/pacer.ts";
import type { SessionRecord } from "../../engine/store/store.ts";
import type { SessionKey } from "../../runtime/store/store.ts";
import type { SessionList } from "../database.ts";
import type { Connection } from "./connection.ts";

const MATCHES_AT_ONCE = 2000;
const SESSIONS_AT_ONCE = 500;

const STRETCH = `SELECT count(*) AS count, min(id) AS lowest, json_group_array(DISTINCT session) AS sessions
  FROM (SELECT search.rowid AS id, coalesce(log.session, -search.rowid) AS session FROM search
    LEFT JOIN log ON log.id = search.rowid WHERE search MATCH ? AND search.rowid < CAST(? AS INTEGER)
    ORDER BY search.rowid DESC LIMIT ${MATCHES_AT_ONCE})`;
const FIRST_ROW = "SELECT coalesce(min(+id), ?) AS id FROM log WHERE session = ANY(?)";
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

  /** Reads on until each of these has been found, or has no row that is still unseen. */
  async function settle(sessions: SessionRecord[]): Promise<void> {
    for (let open = sessions.map(({ key }) => key); covered > 0; covered = await readBelow(covered)) {
      open = open.filter((key) => !found.has(key));
      if ((db.get(FIRST_ROW, covered, open) as { id: number }).id >= covered) return;
    }
  }

  const page: SessionRecord[] = [];
  for (let before: SessionRecord | undefined, count = limit; ; count = SESSIONS_AT_ONCE) {
    const some = await list({ limit: count, before });
    await settle(some);
    page.push(...some.filter(({ key }) => found.has(key)));
    if (page.length >= limit || some.length < count) return page.slice(0, limit);
    before = some.at(-1);
    await pause();
  }
}
