import { afterEach, expect, test, vi } from "vitest";
import { createClient } from "../../dist/lib/client.mjs";
import { loadAgent } from "../../dist/lib/index.mjs";
import { until } from "../support/process.mjs";
import { project } from "../support/project.mjs";
import { prompt } from "./files.mjs";

const NEW_YORK = "timezone: America/New_York";
const MINUTE = 60_000;

let agent;
let client;

afterEach(async () => {
  await agent?.close();
  vi.useRealTimers();
});

/** The scheduler sleeps until the next whole second, so a clock that stands just before one keeps it quick. */
const setClock = (time) => vi.setSystemTime(new Date(time).getTime() + 995);

async function open(folder, time) {
  await agent?.close();
  setClock(time);
  agent = await loadAgent(folder);
  const handler = agent.handler({ authenticate: () => ({ id: "operator", roles: ["admin"] }) });
  client = createClient({ url: "http://localhost", fetch: (url, init) => handler(new Request(url, init)) });
  // A manual run ends only by the scheduler's doing, and by then the schedules are declared.
  await client.runSchedule("probe");
  await passTime(new Date(time).getTime() + 2000, "probe", () => true);
}

const historyOf = async (name) => (await client.scheduleHistory(name)).reverse();
const told = async (name) => (await historyOf(name)).map(({ dueAt, status }) => `${dueAt.slice(5, 16)} ${status}`);

async function passTime(time, name, isDone) {
  setClock(time);
  await until(`${name} to be carried out`, async () => {
    const firings = await historyOf(name);
    return isDone(firings) && firings.every(({ status }) => !["queued", "running"].includes(status));
  });
}

/** The schedule "pulse" shows that the scheduler has seen each time. */
async function walk(...times) {
  for (const time of times)
    await passTime(time, "pulse", (firings) => firings.at(-1)?.dueAt === new Date(time).toISOString());
  await passTime(times.at(-1), "it", () => true);
}

const folderWith = (cron, more = NEW_YORK, files = {}) =>
  project({
    "schedules/it.md": prompt(cron, more),
    "schedules/pulse.md": prompt("* * * * *", "overlap: allow"),
    "schedules/probe.md": prompt("0 0 29 2 *", "overlap: allow"),
    ...files,
  });

const halfHours = (from, count) => Array.from({ length: count }, (_, index) => Date.parse(from) + index * 30 * MINUTE);

test("02:30 daily fires once on the night that has no 02:30, also after a restart in that hour", async () => {
  const folder = folderWith("30 2 * * *");
  await open(folder, "2027-03-14T05:50Z");
  await walk(...halfHours("2027-03-14T06:00Z", 3));
  await open(folder, "2027-03-14T07:10Z");
  await walk(...halfHours("2027-03-14T07:30Z", 4), "2027-03-15T06:30Z");
  expect(await told("it")).toEqual(["03-14T07:30 completed", "03-15T06:30 completed"]);
});

test("01:30 daily fires once on the night that has two, and a half-hourly one goes on through both", async () => {
  const folder = folderWith("30 1 * * *", NEW_YORK, {
    "schedules/often.md": prompt("*/30 * * * *", `${NEW_YORK}\noverlap: allow`),
  });
  await open(folder, "2027-11-07T04:50Z");
  await walk(...halfHours("2027-11-07T05:00Z", 3));
  await open(folder, "2027-11-07T06:10Z");
  await walk(...halfHours("2027-11-07T06:30Z", 2));
  expect((await historyOf("often")).map(({ dueAt }) => Date.parse(dueAt))).toEqual(halfHours("2027-11-07T05:00Z", 5));
  await walk("2027-11-08T06:30Z");
  expect(await told("it")).toEqual(["11-07T05:30 completed", "11-08T06:30 completed"]);
});

test("a restart across the due time gives one run inside the catch-up window, and else a recorded miss", async () => {
  const folder = folderWith("0 7 * * *", "");
  await open(folder, "2027-05-01T06:00Z");
  await open(folder, "2027-05-01T07:59Z");
  await walk("2027-05-01T08:01Z");
  await open(folder, "2027-05-02T08:01Z");
  await walk("2027-05-02T08:03Z");
  await open(folder, "2028-05-09T07:20Z");
  await walk("2028-05-09T07:22Z");
  expect(await told("it")).toEqual([
    "05-01T07:00 completed",
    "05-02T07:00 missed",
    "05-03T07:00 missed",
    "05-09T07:00 completed",
  ]);
  expect((await historyOf("it"))[2].reason).toContain("until Tuesday 2028-05-09T07:00:00+00:00");
});

test("a clock that is set back repeats nothing", async () => {
  const folder = folderWith("0 7 * * *", "");
  await open(folder, "2027-05-01T06:58Z");
  await walk("2027-05-01T07:00Z");
  await open(folder, "2027-05-01T06:58Z");
  await walk("2027-05-01T07:01Z");
  expect(await told("it")).toEqual(["05-01T07:00 completed"]);
});
