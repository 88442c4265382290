// CRASH_KILLS and CRASH_SEED scale and vary this test. On PostgreSQL it has three nodes.
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { random, unlessDisconnected } from "../runs/crash-plans.mjs";
import { isOnPostgres } from "../support/database.mjs";
import { build, until } from "../support/process.mjs";
import { linesOf, project } from "../support/project.mjs";
import { serve } from "../support/server.mjs";

const KILLS = Number(process.env.CRASH_KILLS ?? 8);
const RUNS_A_KILL = 4;

const TOOLS = `import fs from "node:fs";
import { setTimeout as pause } from "node:timers/promises";
import type { StepError, WorkflowContext } from "agentfold";

async function act(line: string, ms: number) {
  fs.appendFileSync("acts", line + " " + process.pid + "\\n");
  await pause(ms);
  return line;
}

/** A kill during the act makes it unknown, and the workflow then goes on as if it knew. */
const once = (line: string, result: Promise<string>) =>
  result.catch((error: StepError) => {
    if (error.status !== "unknown") throw error;
    return line;
  });

/** Pay. @AITool @hidden */
export const pay = (line: string, ms: number) => act(line, ms);

/** A part. @AITool @hidden */
export async function part(line: string, ms: number, flow: WorkflowContext) {
  const at = await flow.step("look", () => pause(ms, new Date(ms)), { idempotent: true });
  await flow.sleep(ms);
  return [at.getTime(), await once(line, flow.call(pay, line, ms))];
}

/** The whole. @AITool */
export async function whole(name: string, delays: number[], nap: number, flow: WorkflowContext) {
  const first = await once(name, flow.step("pay", () => act(name, delays[0] ?? 0)));
  const parts = await Promise.all(delays.map((ms, index) => flow.call(part, name + "." + index, ms)));
  const racers = ["a", "b"].map((racer) => flow.step(racer, () => pause(3, racer), { idempotent: true }));
  // A replay that chose the other winner would not find this step in the log.
  await flow.step("after " + (await Promise.race(racers)), () => {}, { idempotent: true });
  const own = [await Promise.race([flow.receive<number>(name), flow.sleep("1d")])];
  const [pooled] = await Promise.all([flow.receive<string>("pool"), flow.sleep(nap)]);
  own.push(await flow.receive<number>(name, { timeout: "1d" }));
  const last = await once(name + "!", flow.step("pay", () => act(name + "!", 1)));
  return { steady: [first, parts, own, last], pooled };
}`;

const steadyResultOf = ({ name, delays }) => [
  name,
  delays.map((ms, index) => [ms, `${name}.${index}`]),
  [1, 2],
  `${name}!`,
];

test("workflows repeat no act, lose no signal and end as without kills, wherever their servers are killed", {
  timeout: 120_000 + KILLS * 5000,
}, async () => {
  const folder = await build(project({ "tools/flows.ts": TOOLS }));
  const nodes = await Promise.all(Array.from({ length: isOnPostgres ? 3 : 1 }, () => serve(folder)));
  const plans = [];

  /** As a client would, it sends what was not acknowledged again, under the same key. */
  async function post(route, body, key) {
    for (; ; await sleep(20)) {
      const options = { body, headers: { "idempotency-key": key } };
      const reply = await nodes[random(nodes.length)].api(route, options).catch(unlessDisconnected);
      if (!reply) continue;
      expect(reply.status, reply.text).toBeLessThan(300);
      return reply.body;
    }
  }

  async function drive(plan) {
    const { name } = plan.arguments;
    const signals = [
      [name, 1],
      ["pool", name],
      [name, 2],
    ].map(([key, value]) => ({ key, value, after: random(150) }));
    const started = post("/api/runs", { tool: "whole", arguments: plan.arguments, background: true }, name);
    for (const [index, { key, value, after }] of signals.entries()) {
      await sleep(after);
      expect((await post("/api/signals", { key, value }, `${name} ${index}`)).status).not.toBe("late");
    }
    plan.runId = (await started).runId;
  }

  const driven = [];
  for (let kill = 0; kill < KILLS; kill++) {
    for (let count = 0; count < RUNS_A_KILL; count++) {
      const delays = Array.from({ length: 1 + random(4) }, () => random(40));
      const plan = { arguments: { name: `run-${plans.length}`, delays, nap: random(2) * 800 + random(50) } };
      plans.push(plan);
      driven.push(drive(plan));
    }
    // The kill hits the node that is acting, at once or a little later.
    const before = linesOf(folder, "acts").length;
    const [, pid] = (await until("an act", () => linesOf(folder, "acts")[before])).split(" ");
    await sleep(random(2) * random(250));
    const victim = Math.max(
      0,
      nodes.findIndex(({ app }) => app.child.pid === Number(pid)),
    );
    await nodes[victim].kill();
    nodes[victim] = await serve(folder);
  }
  await Promise.all(driven);

  const pooled = [];
  let unknown = 0;
  for (const plan of plans) {
    const { data, error, toolCalls } = await nodes[0].ended(plan.runId);
    expect([data?.steady, error]).toEqual([steadyResultOf(plan.arguments), undefined]);
    pooled.push(data.pooled);
    unknown += JSON.stringify(toolCalls).split('"status":"unknown"').length - 1;
  }
  expect(pooled.toSorted()).toEqual(plans.map((plan) => plan.arguments.name).toSorted());
  const acts = linesOf(folder, "acts").map((line) => line.split(" ")[0]);
  expect(new Set(acts).size).toBe(acts.length);
  const planned = plans.reduce((sum, plan) => sum + plan.arguments.delays.length + 2, 0);
  expect(acts.length).toBeGreaterThanOrEqual(planned - unknown);
  console.info(
    `${nodes.length} nodes, ${KILLS} kills: ${plans.length} workflows, ${acts.length} acts, ${unknown} unknown`,
  );
});
