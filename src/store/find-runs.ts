// No database knows which part of a filter is the narrow one, as with a rare word of a busy user, or the reverse. So
// the leads of all parts are followed in turn, further each time, and the first that has covered a whole page ends it.
import { setImmediate as breathe } from "node:timers/promises";
import { firstIdAt } from "../core/system/ids.ts";
import type { RunFilter } from "../runtime/store/store.ts";
import type { Database, Reader } from "./database.ts";
import { byId, type Criterion, criteriaOf, type Lead } from "./run-criteria.ts";

const FIRST_ROWS = 128;
const GROWTH = 3;
const CHECKED_AT_ONCE = 256;
const MOST_IDS_AT_ONCE = 8192;
/** An id is made by one node's clock, and a time may have been written by another's. */
const SKEW_MS = 5000;

/** A stretch of a lead. With the stretches before, it has given all its runs from the id `floor` upwards. */
interface Stretch {
  ids: string[];
  floor: string;
}

async function follow(db: Reader, lead: Lead, below: string, rows: number): Promise<Stretch> {
  const isById = "byId" in lead;
  const [sql, ...values] = isById ? [...lead.byId, below] : lead.byTime;
  const limit = isById ? Math.min(rows, MOST_IDS_AT_ONCE) : rows;
  const found = await db.all<{ id: string; at: number }>(`${sql} LIMIT ?`, ...values, limit);
  const last = found[limit - 1];
  const floor = !last ? "" : isById ? last.id : firstIdAt("run", last.at + SKEW_MS);
  return { ids: found.map(({ id }) => id), floor };
}

async function meeting(db: Reader, ids: string[], criteria: Criterion[]): Promise<string[]> {
  const conditions = criteria.map(({ condition }) => condition);
  const rows = await db.all<{ id: string }>(
    `SELECT r.id FROM runs r CROSS JOIN sessions s
      WHERE r.id = ANY(?) AND s.key = r.session ${conditions.map(([sql]) => `AND ${sql}`).join(" ")}`,
    ids,
    ...conditions.flatMap(([, ...values]) => values),
  );
  return rows.map(({ id }) => id);
}

const newestFirst = (ids: string[]): string[] => [...new Set(ids)].sort().reverse();

/** The ids of the newest runs that fit the filter. */
export async function findRuns(db: Database, filter: RunFilter): Promise<string[]> {
  const { limit, from, to, before = "~" } = filter;
  const bottom = from === undefined ? "" : firstIdAt("run", from);
  const top = to === undefined || before < firstIdAt("run", to) ? before : firstIdAt("run", to);
  const criteria = await criteriaOf(db, filter);
  const ways = criteria.toReversed().flatMap((own) => {
    const toCheck = criteria.filter((each) => each !== own || !own.isLeadExact);
    return own.lead ? { lead: own.lead, toCheck } : [];
  });
  // A lead by time cannot start at a page or a date, and all runs can.
  if (!ways.some(({ lead }) => "byId" in lead)) ways.push({ lead: byId("id", "runs WHERE TRUE"), toCheck: criteria });

  let page: string[] = [];
  /** Every run from this id upwards has been seen. */
  let covered = top;
  const lowestOfUse = (): string => page[limit - 1] ?? bottom;
  for (let rows = Math.max(FIRST_ROWS, limit); ; rows *= GROWTH) {
    for (const { lead, toCheck } of ways) {
      const { ids, floor } = await follow(db, lead, covered, rows);
      const unseen = newestFirst(ids.filter((id) => id < covered && id >= bottom));
      for (let at = 0; at < unseen.length && (unseen[at] as string) >= lowestOfUse(); at += CHECKED_AT_ONCE) {
        const met = await meeting(db, unseen.slice(at, at + CHECKED_AT_ONCE), toCheck);
        page = newestFirst([...page, ...met]).slice(0, limit);
        // SQLite answers on the event loop.
        await breathe();
      }
      if (floor < covered) covered = floor;
      if (covered <= lowestOfUse()) return page;
    }
  }
}
