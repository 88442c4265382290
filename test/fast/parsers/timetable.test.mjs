import fc from "fast-check";
import { expect, test } from "vitest";
import { cronProblem, nextTime } from "../../../src/core/time/timetable.ts";

const MINUTE = 60_000;

test("the times around a clock change are those that a walk through its minutes finds", () => {
  const changes = [
    ["America/New_York", "2027-03-14T07:00Z", "2027-11-07T06:00Z"],
    ["Europe/Berlin", "2027-03-28T01:00Z", "2027-10-31T01:00Z"],
    ["Australia/Lord_Howe", "2027-10-02T15:30Z", "2027-04-03T15:00Z"],
    ["America/Santiago", "2027-09-05T04:00Z", "2027-04-04T03:00Z"],
  ].flatMap(([timezone, ...times]) =>
    times.map((time) => {
      const format = new Intl.DateTimeFormat("sv", { timeZone: timezone, dateStyle: "short", timeStyle: "short" });
      const minutes = Array.from({ length: 600 }, (_, index) => Date.parse(time) + (index - 60) * 5 * MINUTE);
      return { timezone, minutes: minutes.map((at) => [at, Date.parse(`${format.format(at)}Z`)]) };
    }),
  );
  const someOf = (values) => fc.subarray(values, { minLength: 1 });
  const cases = [
    fc.constantFrom(...changes),
    someOf([0, 15, 30, 50]),
    fc.option(someOf([0, 1, 2, 3, 23])),
    fc.nat(120),
  ];
  fc.assert(
    fc.property(...cases, ({ timezone, minutes }, onMinutes, onHours, start) => {
      const matches = (wall) =>
        onMinutes.includes(new Date(wall).getUTCMinutes()) && (onHours?.includes(new Date(wall).getUTCHours()) ?? true);
      const due = [];
      let highest = minutes[0][1] - 5 * MINUTE;
      for (const [at, wall] of minutes) {
        for (let skipped = highest + 5 * MINUTE; skipped < wall; skipped += 5 * MINUTE)
          if (matches(skipped)) due.push(at + skipped - highest - 5 * MINUTE);
        if (matches(wall) && (wall > highest || !onHours)) due.push(at);
        highest = Math.max(highest, wall);
      }
      const [after] = minutes[start];
      const found = nextTime({ cron: `${onMinutes} ${onHours ?? "*"} * * *`, timezone }, after);
      expect(new Date(found)).toEqual(new Date(Math.min(...due.filter((at) => at > after))));
    }),
    { seed: 9, numRuns: 1500 },
  );
});

test("any expression is refused with a cause, or has times that move on", () => {
  const atom = fc.constantFrom(
    ..."? L W LW 15W 5L 1#2 MON feb +1 */0 */7 0/15 5-1 1-5/2 7 29 31 60 -1 1.5 , é".split(" "),
  );
  const plain = fc.constantFrom("*", "1", "2");
  const field = fc.oneof(plain, plain, plain, atom, fc.tuple(atom, atom).map(String));
  fc.assert(
    fc.property(fc.array(field, { minLength: 4, maxLength: 7 }), (fields) => {
      const timetable = { cron: fields.join(" "), timezone: "Europe/Berlin" };
      const problem = cronProblem(timetable.cron);
      if (problem) return /^(must have five|has a mistake: \w|names a day)/.test(problem);
      const first = nextTime(timetable, Date.UTC(2027, 2, 28));
      return first > Date.UTC(2027, 2, 28) && nextTime(timetable, first) > first;
    }),
    { seed: 11, numRuns: 1500 },
  );
  expect(["0 9 32 * *", "0 9 1 13 *"].map((cron) => cronProblem(cron).split("for ")[1])).toEqual([
    "day: 32",
    "month: 13",
  ]);
});

test('"?" for the day of the month leaves the weekday in force', () => {
  expect(nextTime({ cron: "0 9 ? * MON", timezone: "UTC" }, Date.parse("2027-01-01"))).toBe(
    Date.parse("2027-01-04T09:00Z"),
  );
});

test.each([
  ["5/15 * * * *", ["00:05", "00:20", "00:35"]],
  ["0 0 0/8 * * ?", ["08:00", "16:00", "00:00"]],
])("%s steps from its start", (cron, times) => {
  let at = Date.parse("2027-01-01");
  const next = () => new Date((at = nextTime({ cron, timezone: "UTC" }, at))).toISOString().slice(11, 16);
  expect(times.map(next)).toEqual(times);
});
