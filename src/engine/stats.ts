import type { Breakdown, Figures, Stats } from "../core/api/observing.ts";
import { invalidRequest } from "../core/errors/refusals.ts";
import { DURATION_RULE, parseDuration } from "../core/time/duration.ts";
import type { Reach } from "../runtime/access/rules.ts";
import { totalOf } from "./observe/spans.ts";
import type { Store } from "./store/store.ts";
import { DAY, HOUR, KEPT, type Tally, type UsageFilter, type UsageStore } from "./store/usage-store.ts";

const MOST_ROWS = 50;
const MOST_SERIES = 5;

/** The mean of the bucket in which that share of the count is reached. */
function percentile(buckets: Tally[], count: number, share: number): number | null {
  let seen = 0;
  const bucket = buckets.find((each) => (seen += each.count) >= count * share);
  return bucket ? Math.round(bucket.time / bucket.count) : null;
}

function figuresOf(tallies: Tally[] = []): Figures {
  const buckets = tallies.toSorted((a, b) => a.bucket - b.bucket);
  const count = buckets.reduce((sum, bucket) => sum + bucket.count, 0);
  const errors = buckets.reduce((sum, bucket) => sum + bucket.errors, 0);
  const [p50, p95] = [percentile(buckets, count, 0.5), percentile(buckets, count, 0.95)];
  return { count, errors, p50, p95, ...totalOf(buckets) };
}

function grouped<Key>(tallies: Tally[], keyOf: (tally: Tally) => Key): Map<Key, Tally[]> {
  const groups = new Map<Key, Tally[]>();
  for (const tally of tallies) groups.get(keyOf(tally))?.push(tally) ?? groups.set(keyOf(tally), [tally]);
  return groups;
}

async function breakdownOf(store: UsageStore, filter: UsageFilter, starts: number[]): Promise<Breakdown> {
  const busiest = await store.busiest(filter, MOST_ROWS + 1);
  const names = busiest.slice(0, MOST_ROWS);
  const charted = names.slice(0, MOST_SERIES);
  const byName = grouped(await store.tallies({ ...filter, names }, ["name", "bucket"]), ({ name }) => name);
  const overTime = await store.tallies({ ...filter, names: charted }, ["name", "start"]);
  const counts = new Map(overTime.map(({ name, start, count }) => [`${start} ${name}`, count]));
  return {
    rows: names.map((name) => ({ name, ...figuresOf(byName.get(name)) })),
    isCut: busiest.length > names.length,
    series: charted.map((name) => ({ name, counts: starts.map((start) => counts.get(`${start} ${name}`) ?? 0) })),
  };
}

/** `last` is rounded up to whole hours or UTC days, the last of which is the current one. */
export async function readStats(
  { usage: store, extras }: Pick<Store, "usage" | "extras">,
  reach: Reach,
  last = "7d",
): Promise<Stats> {
  const length = parseDuration(last);
  if (!length || length > KEPT[DAY])
    throw invalidRequest(`The period must be ${DURATION_RULE}, of at most ${KEPT[DAY] / DAY} days.`);
  const grain = length <= KEPT[HOUR] ? HOUR : DAY;
  const count = Math.ceil(length / grain);
  const from = (Math.floor(Date.now() / grain) - count + 1) * grain;
  const starts = Array.from({ length: count }, (_, index) => from + index * grain);
  const of = (kind: UsageFilter["kind"]): UsageFilter => {
    if (reach.of !== "owner") return { kind, reach, grain, from };
    // Only the figures of runs are kept by user.
    const names = kind === "run" || kind === "user" ? [reach.owner] : [];
    return { kind: "user", reach: { of: "all" }, grain, from, names };
  };
  await store.catchUp();
  const byStart = grouped(await store.tallies(of("run"), ["start", "bucket"]), ({ start }) => start);
  const users = await breakdownOf(store, of("user"), starts);
  for (const row of users.rows) row.displayName = await store.nameOf(row.name);
  return {
    interval: grain === HOUR ? "hour" : "day",
    times: starts.map((start) => new Date(start).toISOString()),
    total: figuresOf(await store.tallies(of("run"), ["bucket"])),
    series: starts.map((start) => figuresOf(byStart.get(start))),
    models: await breakdownOf(store, of("model"), starts),
    tools: await breakdownOf(store, of("tool"), starts),
    users,
    ...(await extras.ofStats(reach, from)),
  };
}
