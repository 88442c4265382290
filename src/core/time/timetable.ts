// When a cron expression is due. Croner only matches wall-clock times here, because in a time zone it skips the hour
// that autumn repeats, can answer with a time in the past during it, and loses a skipped time after a restart in spring.
import { Cron } from "croner";
import { LRUCache } from "lru-cache";
import type { Timetable } from "../api/schedule.ts";
import { messageOf } from "../errors/error.ts";

const DAY_MS = 86_400_000;
const EVERY_HOUR = /^(@hourly|(\S+ ){1,2}(\*|\*\/1|0-23)( \S+){3})$/i;
const [FEWEST_SAMPLES, MOST_SAMPLES] = [12, 200];

const formats = new LRUCache<string, Intl.DateTimeFormat>({
  max: 500,
  memoMethod: (timeZone) => new Intl.DateTimeFormat("en-US", { timeZone, timeZoneName: "longOffset" }),
});
// Croner takes a "?" for a day as "every day", whatever the other field of days says. "5/15" is a sloppy range to it.
const patterns = new LRUCache<string, Cron>({
  max: 500,
  memoMethod: (cron) => new Cron(cron.replaceAll("?", "*"), { utcOffset: 0, mode: "5-or-6-parts", sloppyRanges: true }),
});

export const tidyCron = (cron: string): string => cron.trim().replace(/\s+/g, " ");

/** Such as "+01:00". */
const offsetText = (timezone: string, at: number): string =>
  (timezone !== "UTC" && formats.memo(timezone).format(at).split("GMT")[1]) || "+00:00";

const offsetAt = (timezone: string, at: number): number =>
  -Date.parse(`1970-01-01T00:00:00${offsetText(timezone, at)}`);

const offsetsAround = (timezone: string, at: number): number[] => [
  ...new Set([offsetAt(timezone, at - DAY_MS), offsetAt(timezone, at + DAY_MS)]),
];

/** When the zone's clocks show `wall`: twice if they are put back, and as if they had not been if they are put forward. */
export function instantsOf(timezone: string, wall: number): [number, ...number[]] {
  const offsets = offsetsAround(timezone, wall);
  const [first = wall - (offsets[0] as number), ...rest] = offsets
    .filter((offset) => offsetAt(timezone, wall - offset) === offset)
    .map((offset) => wall - offset);
  return [first, ...rest];
}

const nextOnWall = (cron: string, wall: number): number | undefined =>
  patterns.memo(cron).nextRun(new Date(wall))?.getTime();

/** The first due time after `after`. Only an expression for every hour is due in both passes of a repeated hour. */
export function nextTime({ cron, timezone }: Timetable, after: number): number | undefined {
  const present = offsetAt(timezone, after);
  const passes = EVERY_HOUR.test(cron) ? 2 : 1;
  const found = [...new Set([present, ...offsetsAround(timezone, after)])].flatMap((offset) => {
    const times: number[] = [];
    for (let wall = nextOnWall(cron, after + offset); wall !== undefined; wall = nextOnWall(cron, wall)) {
      const [time] = instantsOf(timezone, wall).filter((each, pass) => pass < passes && each > after);
      if (time !== undefined) times.push(time);
      // A time that the clocks skip is put off, perhaps to after the next one that they show.
      if (offset !== present || (time !== undefined && offsetAt(timezone, time) === wall - time)) break;
    }
    return times;
  });
  return found.length ? Math.min(...found) : undefined;
}

/** The last due time up to `now`, given an earlier one. It looks back in growing steps, however long ago that was. */
export function latestTime(timetable: Timetable, known: number, now: number): number {
  const after = (time: number): number => nextTime(timetable, time) ?? Infinity;
  if (after(known) > now) return known;
  let latest = Infinity;
  for (let span = 1000; latest > now; span *= 2) latest = after(Math.max(known, now - span));
  for (let next = after(latest); next <= now; next = after(next)) latest = next;
  return latest;
}

/** Among the times of its first two days, or its first dozen. On the wall clock, so that a day is always a day. */
export function shortestGap(cron: string, from: number): number {
  const first = nextOnWall(cron, from - (from % DAY_MS) - 1) as number;
  let [last, shortest] = [first, Infinity];
  for (let count = 0; count < MOST_SAMPLES && (count < FEWEST_SAMPLES || last < first + 2 * DAY_MS); count++) {
    const next = nextOnWall(cron, last);
    if (next === undefined) break;
    [last, shortest] = [next, Math.min(shortest, next - last)];
  }
  return shortest;
}

/** Such as "Monday 2030-01-07T09:00:00+01:00". */
export function localTime(timezone: string, at: number): string {
  const wall = new Date(at + offsetAt(timezone, at));
  const weekday = ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"][wall.getUTCDay()];
  return `${weekday} ${wall.toISOString().slice(0, 19)}${offsetText(timezone, at)}`;
}

/** These two continue a sentence that starts with the setting's name. */
export function cronProblem(cron: string): string | undefined {
  const form =
    'must have five fields (minute, hour, day, month, weekday) such as "0 7 * * 1-5", or six with seconds first';
  if (cron.includes(":") || !/^(@\w+|(\S+ ){4,5}\S+)$/.test(cron)) return form;
  try {
    return nextOnWall(cron, Date.now()) === undefined ? "names a day that never comes" : undefined;
  } catch (error) {
    // Croner counts days and months from 0 in its messages.
    const cause = messageOf(error).replace(/(?<=for (?:day|month): )-?\d+/, (value) => `${Number(value) + 1}`);
    return `has a mistake: ${cause.replace(/^CronPattern: |\.$/g, "")}`;
  }
}

export function timezoneProblem(timezone: string): string | undefined {
  const rule = 'must be a time zone such as "Europe/Berlin", or "UTC"';
  // Intl also takes abbreviations, and reads "BST" as Bangladesh and "EST" as a zone with no summer time.
  if (!/^(UTC|\w+\/.+)$/i.test(timezone)) return rule;
  try {
    offsetAt(timezone, 0);
  } catch {
    return rule;
  }
}
