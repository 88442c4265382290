// Starts jobs at a fixed rate on two servers, kills the second one again and again, and samples the first.
import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { connect } from "../full-agent/client.mjs";
import { readGauges } from "./gauges.mjs";
import { JOB_LIMIT_MS, Job } from "./job.mjs";
import { JOBS } from "./jobs.mjs";

const SAMPLES = 120;
const KILL_EVERY_MS = 60_000;
const LEAST_KILLS = 3;
const SECOND_SHARE = 0.25;
// For this long before a kill, the second server gets every job, so that the kill interrupts some.
const LAST_MOMENTS_MS = 2000;
const MIX = Object.entries(JOBS).flatMap(([name, [weight]]) => Array(weight).fill(name));

export const pick = (list) => list[Math.floor(Math.random() * list.length)];

async function withinLimit(work) {
  const timer = new AbortController();
  const overdue = sleep(2 * JOB_LIMIT_MS, undefined, timer).then(() => Promise.reject(new Error("It did not end.")));
  await Promise.race([work, overdue]).finally(() => timer.abort());
}

export async function applyLoad({ agent, steady, tokens, replies, tally, durationMs, rate }) {
  const [samples, faults, bookings, underWay] = [[], [], new Map(), new Set()];
  const startedAt = performance.now();
  const sleepUntil = (offsetMs) => sleep(Math.max(0, startedAt + offsetMs - performance.now()));
  let second;

  function startJob(id) {
    const [name, token] = [pick(MIX), pick(tokens)];
    const server = second && Math.random() < second.share ? second : steady;
    const first = { ...connect(server, token), wasKilled: () => server.wasKilled };
    const job = new Job({
      id,
      first,
      steady: connect(steady, token),
      admin: connect(steady),
      replies,
      tally,
      bookings,
    });
    const work = withinLimit(JOBS[name][1](job))
      .catch(({ message }) => {
        faults.push(`Job ${id} (${name}, begun at the ${server === steady ? "first" : "second"} server): ${message}`);
        console.error(faults.at(-1));
      })
      .finally(() => underWay.delete(work));
    underWay.add(work);
    tally("Jobs");
  }

  async function startJobs() {
    for (let count = 0; count < (durationMs / 1000) * rate; count++) {
      await sleepUntil((count * 1000) / rate);
      startJob(`j${count}x`);
    }
    await Promise.all(underWay);
  }

  async function killSecond() {
    const kills = Math.max(LEAST_KILLS, Math.round(durationMs / KILL_EVERY_MS));
    for (let count = 1; count <= kills; count++) {
      const server = { ...(await agent.serve(`second-${count}`)), share: SECOND_SHARE };
      second = server;
      await sleepUntil((count * durationMs) / kills - LAST_MOMENTS_MS - Math.random() * 5000);
      server.share = 1;
      await sleep(LAST_MOMENTS_MS);
      second = undefined;
      server.wasKilled = true;
      process.kill(server.pid, "SIGKILL");
      await server.stop();
      tally("Kills");
    }
  }

  async function sample() {
    for (let count = 1; count <= SAMPLES; count++) {
      await sleepUntil((count * durationMs) / SAMPLES);
      samples.push(await readGauges(steady, agent.folder));
      appendFileSync(join(agent.folder, "samples.jsonl"), `${JSON.stringify(samples.at(-1))}\n`);
    }
  }

  await Promise.all([startJobs(), killSecond(), sample()]);
  return { samples, faults, bookings };
}
