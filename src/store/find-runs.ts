// No database knows which part of a filter is the narrow one, as with a rare word of a busy user, or the reverse. So
// the leads of all parts are followed in turn, each for as long as the others, until they have covered a whole page.
import { firstIdAt } from "../core/system/ids.ts";
import { sharedTurn } from "../core/system/pacer.ts";
import type { RunFilter } from "../engine/store/store.ts";
import type { Database, Reader } from "./database.ts";
import { byId, type Criterion, criteriaOf, type Lead } from "./run-criteria.ts";

const FIRST_ROWS = 128;
const FEWEST_CHECKED = 32;
const MOST_CHECKED = 256;
const MOST_IDS_AT_ONCE = 1024;
/** Such a lead is dear and useless for a common word, which the others settle within this time. */
const UNORDERED_DELAY_MS = 25;
/** An id is made by one node's clock, and a time may have been written by another's. */
const SKEW_MS = 5000;

/** A stretch of a lead. With the stretches before, it has given all its runs from the id `floor` upwards. */
interface Stretch {
  ids: string[];
  floor: string;
}

async function follow(db: Reader, lead: Lead, below: string, limit: number): Promise<Stretch> {
  const isById = "byId" in lead;
  const [sql, ...values] = isById ? [...lead.byId, below] : "byTime" in lead ? lead.byTime : lead.unordered;
  const found = await db.all<{ id: string; at?: number }>(`${sql} LIMIT ?`, ...values, limit);
  const last = found[limit - 1];
  const floor = !last ? "" : isById ? last.id : firstIdAt("run", (last.at ?? Infinity) + SKEW_MS);
  return { ids: found.map(({ id }) => id), floor };
}

/** A lead that is not by id starts from its top again, so it takes few and long strides. */
const strideAfter = (lead: Lead, rows: number): number =>
  "byId" in lead ? Math.min(rows * 2, MOST_IDS_AT_ONCE) : rows * 4;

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
  let page: string[] = [];
  /** Every run from this id upwards has been seen. */
  let covered = top;

  /** Pauses after each query. */
  async function* check({ ids, floor }: Stretch, toCheck: Criterion[]): AsyncGenerator<void> {
    const unseen = newestFirst(ids.filter((id) => id < covered && id >= bottom));
    for (let count = FEWEST_CHECKED; unseen.length; count = Math.min(count * 2, MOST_CHECKED)) {
      const some = unseen.splice(0, count).filter((id) => id < covered);
      const last = some.at(-1);
      if (last === undefined) continue;
      page = newestFirst([...page, ...(await meeting(db, some, toCheck))]).slice(0, limit);
      if (last >= floor && last < covered) covered = last;
      yield;
    }
    if (floor < covered) covered = floor;
  }

  async function* walk(lead: Lead, toCheck: Criterion[]): AsyncGenerator<void> {
    for (let rows = FIRST_ROWS; ; rows = strideAfter(lead, rows)) {
      const stretch = await follow(db, lead, covered, rows);
      // A part of a lead that has no order covers nothing.
      if (!("unordered" in lead && stretch.floor)) yield* check(stretch, toCheck);
      yield;
    }
  }

  const ways = criteria.toReversed().flatMap((own) => {
    const toCheck = criteria.filter((each) => each !== own || !own.isLeadExact);
    return own.lead ? { steps: walk(own.lead, toCheck), spent: "unordered" in own.lead ? UNORDERED_DELAY_MS : 0 } : [];
  });
  // Only a lead by id can start at a page or a date.
  if (!criteria.some(({ lead }) => lead && "byId" in lead))
    ways.push({ steps: walk(byId("id", "runs WHERE TRUE"), criteria), spent: 0 });
  while (covered > (page[limit - 1] ?? bottom)) {
    const way = ways.reduce((least, each) => (each.spent < least.spent ? each : least));
    const began = performance.now();
    await way.steps.next();
    way.spent += performance.now() - began;
    // SQLite answers on the event loop.
    await sharedTurn();
  }
  return page;
}
