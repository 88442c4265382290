// Measures what waiting routines cost a server, and how soon it gets through many that are due at once.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { loadAgent } from "../dist/lib/index.mjs";
import { startServer } from "./lib/server-process.mjs";

const IDLE_SECONDS = Number(process.env.IDLE_SECONDS ?? 15);
const BURST = 2000;
const CLI = path.join(import.meta.dirname, "../dist/lib/cli.mjs");

/** Ten for each user, asked for through the agent. */
async function addRoutines(folder, count, timingOf) {
  const agent = await loadAgent(folder);
  for (let done = 0; done < count; done += 100) {
    await Promise.all(
      Array.from({ length: 100 }, async (_, offset) => {
        const index = done + offset;
        const request = JSON.stringify({ title: "Digest", prompt: "Sum up.", ...timingOf(index) });
        const { toolCalls, output } = await agent.run(`create_routine ${request}`, {
          user: { id: `u${Math.floor(index / 10)}` },
        });
        if (toolCalls[0]?.status !== "ok") throw new Error(output);
      }),
    );
  }
  return agent;
}

async function inProject(settings, work) {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "agentfold-bench-"));
  fs.writeFileSync(path.join(folder, "Agent.yaml"), JSON.stringify({ instructions: "Help.", ...settings }));
  try {
    execFileSync(process.execPath, [CLI, "build", "--project", folder], { stdio: "ignore" });
    await work(folder);
  } finally {
    fs.rmSync(folder, { recursive: true });
  }
}

const measureIdle = (label, count) =>
  inProject({ routines: count !== undefined }, async (folder) => {
    const day = new Date(Date.now() + 3 * 86_400_000).getUTCDay();
    const weekly = (index) => ({ cron: `${index % 60} 9 * * ${day}`, timezone: "Europe/Berlin" });
    const agent = await addRoutines(folder, count ?? 0, weekly);
    // Lets the search index catch up with the requests.
    await sleep(count ? 5000 : 0);
    await agent.close();
    const server = await startServer({ args: [".build/app/app.mjs"], cwd: folder, logFile: path.join(folder, "log") });
    const startMs = performance.now() - server.spawnedAt;
    await sleep(3000);
    const before = server.cpuMs();
    await sleep(IDLE_SECONDS * 1000);
    const cpu = (server.cpuMs() - before) / IDLE_SECONDS;
    console.log(`| ${label} | ${startMs.toFixed(0)} | ${cpu.toFixed(1)} | ${server.rssMiB().toFixed(0)} |`);
    await server.stop();
  });

console.log("| Routines | Start, ms | Idle CPU, ms a second | Memory, MiB |\n| --- | --: | --: | --: |");
await measureIdle("Off");
await measureIdle("None", 0);
await measureIdle("10,000", 10_000);

await inProject({ routines: true }, async (folder) => {
  const dueAt = Date.now() + 15_000;
  const agent = await addRoutines(folder, BURST, () => ({ at: new Date(dueAt).toISOString() }));
  const handler = agent.handler({ authenticate: () => ({ id: "operator", roles: ["admin"] }) });
  async function areAllDone(cursor) {
    const address = `http://localhost/api/routines?limit=1000${cursor ? `&cursor=${cursor}` : ""}`;
    const { routines, next } = await (await handler(new Request(address))).json();
    return routines.every(({ last }) => last?.status === "completed") && (!next || areAllDone(next));
  }
  await sleep(dueAt - Date.now());
  while (!(await areAllDone())) await sleep(250);
  console.log(`\n${BURST} routines due at once had all run after ${((Date.now() - dueAt) / 1000).toFixed(1)} s.`);
  await agent.close();
});
