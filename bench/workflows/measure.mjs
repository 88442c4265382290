import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { startPostgres } from "../../test/support/postgres.mjs";
import { createHttpClient } from "../lib/http-client.mjs";
import { installedVersion } from "../lib/install.mjs";
import { treeCpuMs } from "../lib/process-usage.mjs";
import { buildProject, resetProject, startProject } from "../lib/project.mjs";
import { percentile, repeat } from "../lib/statistics.mjs";
import { CLIENTS } from "../lib/workload.mjs";
import { formatNumber, labelWithVersion } from "../report/format.mjs";
import { chosenSubjects } from "./subjects.mjs";

const [STEPS, ASLEEP] = [10, 5000];
const args = process.argv.slice(2);
const [warmSeconds, roundSeconds] = args.includes("--quick") ? [5, 1.5] : [15, 4];
const NO_MODEL = { url: "" };

const inParallel = (count, work) => Promise.all(Array.from({ length: count }, work));

/** Resolves to the milliseconds that one verified workflow took. */
async function runOnce(subject, http, steps) {
  const startedAt = performance.now();
  const sum = await subject.run(http, { id: randomUUID(), steps });
  if (sum !== (steps * (steps - 1)) / 2) throw new Error(`${subject.label} gave ${sum} for ${steps} steps`);
  return performance.now() - startedAt;
}

async function load(subject, http, clients, seconds) {
  const [times, end] = [[], performance.now() + seconds * 1000];
  await inParallel(clients, async () => {
    while (performance.now() < end) times.push(await runOnce(subject, http, STEPS));
  });
  return times;
}

/** A port may listen before its workflow is registered. */
async function untilReady(subject, http, tries = 100) {
  await runOnce(subject, http, 1).catch(async (error) => {
    if (!tries) throw error;
    await sleep(200).then(() => untilReady(subject, http, tries - 1));
  });
}

async function memoryAsleep(subject, http, server) {
  const before = server.rssMiB();
  let left = ASLEEP;
  await inParallel(CLIENTS, async () => {
    while (left-- > 0)
      if ((await subject.fallAsleep(http)).status !== "waiting") throw new Error("A workflow is awake");
  });
  await sleep(2000);
  return Math.max(0, server.rssMiB() - before);
}

async function measure(subject) {
  resetProject(subject);
  if (subject.build) buildProject(subject, NO_MODEL);
  // The server's defaults, with every commit synced.
  const database = subject.database && (await startPostgres({}));
  const server = await startProject(subject, NO_MODEL, { env: database && { [subject.database]: database.url } });
  const http = createHttpClient(server.port);
  const cpuMs = () => server.cpuMs() + (database ? treeCpuMs(database.pid()) : 0);
  try {
    await untilReady(subject, http);
    await load(subject, http, CLIENTS, warmSeconds * (subject.warmUpFactor ?? 1));
    const { cpu, latency } = await repeat(3, async () => {
      const before = cpuMs();
      const { length } = await load(subject, http, CLIENTS, roundSeconds);
      await sleep(300);
      return {
        cpu: (cpuMs() - before) / length,
        latency: percentile(await load(subject, http, 1, roundSeconds / 2), 0.5),
      };
    });
    const asleep = subject.fallAsleep && (await memoryAsleep(subject, http, server));
    const { seconds } = await repeat(3, async () => ({ seconds: (await runOnce(subject, http, 1000)) / 1000 }));
    const longest = subject.kind === "product" ? (await runOnce(subject, http, 10_000)) / 1000 : undefined;
    return { cpu: cpu.median, latency: latency.median, thousand: seconds.median, longest, asleep };
  } finally {
    http.close();
    await server.stop();
    await database?.remove();
  }
}

const results = new Map();
const line = (cells) => console.log(`| ${cells.join(" | ")} |`);
line(["", "Syncs to disk", "CPU ms", "Latency ms", "1,000 steps, s", "10,000 steps, s", "MiB for 5,000 asleep"]);
line(Array(7).fill("---"));
for (const subject of chosenSubjects(args)) {
  const figures = await measure(subject);
  results.set(subject.key, { ...figures, isPeer: subject.kind !== "product" });
  const label =
    subject.kind === "product" ? subject.label : labelWithVersion({ ...subject, version: installedVersion(subject) });
  line([
    label,
    subject.syncs ? "yes" : "no",
    ...Object.values(figures).map((value) => (value === undefined ? "" : formatNumber(value))),
  ]);
}

const peers = [...results.values()].filter(({ isPeer }) => isPeer);
const report = (what, own, best) =>
  own &&
  best < Infinity &&
  console.log(
    `${own <= best / 2 ? "Met" : "Missed"}: ${what} is ${formatNumber(own / best)} of the best peer's. The target is 0.5.`,
  );
console.log();
for (const [key, what] of Object.entries({ cpu: "CPU", latency: "Latency", thousand: "The time for 1,000 steps" }))
  report(what, results.get("agentfold")?.[key], Math.min(...peers.map((peer) => peer[key])));
report("On PostgreSQL, CPU", results.get("on-postgres")?.cpu, results.get("dbos")?.cpu);
