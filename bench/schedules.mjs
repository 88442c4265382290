// Measures what waiting routines cost a server, and how soon it gets through many that are due at once.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { loadAgent } from "../dist/lib/index.mjs";
import { startServer } from "./lib/server-process.mjs";

const IDLE_SECONDS = Number(process.env.IDLE_SECONDS ?? 5);
const BURST_LIMIT_MS = 180_000;
const CLI = path.join(import.meta.dirname, "../dist/lib/cli.mjs");

/** Three days ahead, so that none is due while it is idle. */
const DUE = new Date(new Date(Date.now() + 3 * 86_400_000).setUTCHours(9, 0, 0, 0));
const REQUEST = { title: "Digest", prompt: "Sum up.", cron: `0 9 * * ${DUE.getUTCDay()}`, timezone: "Africa/Abidjan" };

/** Ten for each user, asked for through the agent. */
async function addRoutines(folder, count) {
  const agent = await loadAgent(folder);
  async function add(index) {
    const user = { id: `u${Math.floor(index / 10)}` };
    const { toolCalls, output } = await agent.run(`create_routine ${JSON.stringify(REQUEST)}`, { user });
    if (toolCalls[0]?.status !== "ok") throw new Error(output);
  }
  for (let done = 0; done < count; done += 100)
    await Promise.all(Array.from({ length: 100 }, (_, offset) => add(done + offset)));
  await agent.close();
}

const serve = (folder, ...flags) =>
  startServer({ args: [...flags, ".build/app/app.mjs"], cwd: folder, logFile: path.join(folder, "log") });

async function measureIdle(folder) {
  const server = await serve(folder);
  const startMs = performance.now() - server.spawnedAt;
  // Lets the search index catch up with the requests.
  await sleep(3000);
  const before = server.cpuMs();
  await sleep(IDLE_SECONDS * 1000);
  const figures = [
    startMs.toFixed(0),
    ((server.cpuMs() - before) / IDLE_SECONDS).toFixed(1),
    server.rssMiB().toFixed(0),
  ];
  await server.stop();
  return figures;
}

/** The server's clock is put forward to the due time. Its log counts the runs, since asking it would be work too. */
async function measureBurst(folder, count) {
  const clock = `const { now } = Date; Date.now = () => now() + ${DUE - Date.now()};`;
  const server = await serve(folder, `--import=data:text/javascript,${clock}`);
  const completed = () => fs.readFileSync(path.join(folder, "log"), "latin1").split('"status":"completed"').length - 1;
  const elapsed = () => performance.now() - server.spawnedAt;
  while (completed() < count && elapsed() < BURST_LIMIT_MS) await sleep(200);
  const figures = [(elapsed() / 1000).toFixed(1), (server.cpuMs() / count).toFixed(2)];
  await server.stop();
  if (completed() !== count) throw new Error(`${count} routines gave ${completed()} runs.`);
  return figures;
}

async function measure(count) {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "agentfold-bench-"));
  fs.writeFileSync(path.join(folder, "Agent.yaml"), JSON.stringify({ instructions: "Help.", routines: count > 0 }));
  try {
    execFileSync(process.execPath, [CLI, "build", "--project", folder], { stdio: "ignore" });
    await addRoutines(folder, count);
    const figures = [...(await measureIdle(folder)), ...(count ? await measureBurst(folder, count) : ["", ""])];
    console.log(`| ${count ? count.toLocaleString("en") : "Off"} | ${figures.join(" | ")} |`);
  } finally {
    fs.rmSync(folder, { recursive: true });
  }
}

console.log("| Routines | Start, ms | Idle CPU, ms a second | Memory, MiB | All due at once, s | CPU for each, ms |");
console.log("| --- | --: | --: | --: | --: | --: |");
for (const count of [0, 1000, 10_000]) await measure(count);
