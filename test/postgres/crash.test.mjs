// CRASH_KILLS and CRASH_SEED scale and vary this test.
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import {
  buildAgent,
  checkAll,
  decideAll,
  finish,
  planBystander,
  random,
  runs,
  submitTo,
} from "../runs/crash-plans.mjs";
import { startPostgres } from "../support/postgres.mjs";
import { cleanUp, tempFolder } from "../support/project.mjs";
import { serve } from "../support/server.mjs";

const KILLS = Number(process.env.CRASH_KILLS ?? 8);
const RUNS_A_FAULT = 12;
const KILLS_A_ROUND = 8;

test("three nodes lose nothing and do nothing twice, through kills, a paused node and a crash of the database", {
  timeout: 180_000 + KILLS * 10_000,
}, async () => {
  const database = await startPostgres();
  cleanUp(database.remove);
  const { model, folder } = await buildAgent();
  const start = () => serve(folder, { AGENTFOLD_DATABASE_URL: database.url, AGENTFOLD_DATA: tempFolder() });
  const nodes = await Promise.all([start(), start(), start()]);

  /** Strikes while new runs are under way on every node. */
  async function strike(fault) {
    const batch = Array.from({ length: RUNS_A_FAULT }, planBystander);
    const victim = random(nodes.length);
    const sent = batch.map((run, index) => submitTo(nodes[index % nodes.length], run));
    const settled = Promise.allSettled(sent);
    await Promise.any(sent.filter((_, index) => index % nodes.length === victim));
    await sleep(random(40));
    await fault(victim, nodes.at(victim - 1), batch);
    await settled;
    // As a client would: what was not acknowledged is sent again under the same key.
    await Promise.all(batch.filter(({ runId }) => !runId).map((run) => submitTo(nodes[random(nodes.length)], run)));
    await decideAll(nodes[victim]);
  }

  async function kill(victim) {
    await nodes[victim].kill();
    nodes[victim] = await start();
  }

  async function pause(victim, other, batch) {
    nodes[victim].app.child.kill("SIGSTOP");
    for (const run of batch.filter(({ runId }) => runId)) await finish(other, run);
    nodes[victim].app.child.kill("SIGCONT");
  }

  async function crashDatabase() {
    await database.crash();
    await database.start();
  }

  let rounds = 0;
  for (let kills = 0; kills < KILLS; kills++) {
    if (kills % KILLS_A_ROUND === 0 && ++rounds) for (const fault of [pause, crashDatabase]) await strike(fault);
    await strike(kill);
  }

  const results = new Map();
  for (const run of runs.values()) results.set(run, await finish(nodes[0], run));
  await Promise.all(nodes.map((node) => node.kill("SIGTERM")));
  expect(model.faults).toEqual([]);
  checkAll(folder, results, `3 nodes: ${KILLS} kills, ${rounds} pauses, ${rounds} crashes of the database`);
});
