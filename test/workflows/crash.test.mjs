// CRASH_KILLS and CRASH_SEED scale and vary this test. On PostgreSQL it has three nodes.
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { random, unlessDisconnected } from "../runs/crash-plans.mjs";
import { isOnPostgres } from "../support/database.mjs";
import { calling, obedientModel } from "../support/model.mjs";
import { build, until } from "../support/process.mjs";
import { linesOf, project } from "../support/project.mjs";
import { serve } from "../support/server.mjs";

const KILLS = Number(process.env.CRASH_KILLS ?? 8);
const RUNS_A_KILL = 4;
/** After so many, the runs may end. Otherwise they would pile up, and later kills would hit only the oldest. */
const KILLS_A_ROUND = 4;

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

/** Note. @AITool */
export const note = (line: string, ms: number) => act(line, ms);

/** Sign. @AITool @approval */
export const sign = (line: string) => act(line, 1);

/** Echo. @AITool @idempotent */
export const echo = (text: string) => pause(3, text);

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

/** A replay with another clock, random number or winner would not find its calls in the log. */
const programOf = ({ name, delays, nap }) => `const once = (tool, line, more) =>
    tools[tool]({ line, ...more }).catch((error) => { if (error.status !== "unknown") throw error; return line; });
  const parts = await Promise.all(${JSON.stringify(delays)}.map((ms, index) => once("note", "${name}:" + index, { ms })));
  const winner = await Promise.race(["a", "b"].map((text) => tools.echo({ text })));
  await tools.echo({ text: winner + Math.random() + Date.now() });
  await new Promise((resolve) => setTimeout(resolve, ${nap}));
  return [...parts, await once("sign", "${name}:!")];`;

const steadyResultOf = ({ name, delays }) => [
  name,
  delays.map((ms, index) => [ms, `${name}.${index}`]),
  [1, 2],
  `${name}!`,
];

test("workflows and programs repeat no act, lose no signal and end as without kills, wherever their servers are killed", {
  timeout: 120_000 + KILLS * 5000,
}, async () => {
  const settings = `${(await obedientModel()).yaml}tools: [run_code]\n`;
  const folder = await build(project({ "Agent.yaml": settings, "tools/flows.ts": TOOLS }));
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

  async function driveProgram(plan) {
    const input = calling(["run_code", { code: programOf(plan.arguments) }]);
    const send = (route, options) => nodes[random(nodes.length)].api(route, options).catch(unlessDisconnected);
    const { runId } = await post("/api/runs", { input, background: true }, `program ${plan.arguments.name}`);
    for (; !plan.program; await sleep(150)) {
      const run = (await send(`/api/runs/${runId}`))?.body;
      if (["completed", "failed"].includes(run?.status)) plan.program = run;
      for (const { id } of run?.approvals ?? []) await send(`/api/approvals/${id}`, { body: { decision: "approve" } });
    }
  }

  const driven = [];
  for (let kill = 0; kill < KILLS; kill++) {
    for (let count = 0; count < RUNS_A_KILL; count++) {
      const delays = Array.from({ length: 1 + random(4) }, () => random(40));
      const plan = { arguments: { name: `run-${plans.length}`, delays, nap: random(2) * 800 + random(50) } };
      plans.push(plan);
      driven.push(drive(plan), count ? undefined : driveProgram(plan));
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
    if ((kill + 1) % KILLS_A_ROUND) continue;
    await Promise.all(driven.splice(0));
    for (const { runId } of plans.slice(-KILLS_A_ROUND * RUNS_A_KILL)) await nodes[0].ended(runId);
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
  const programs = plans.filter(({ program }) => program);
  for (const { program, arguments: given } of programs) {
    const result = [...given.delays.keys(), "!"].map((part) => `${given.name}:${part}`);
    expect(program.toolCalls.map((call) => call.result)).toEqual([{ result, logs: [] }]);
    unknown += JSON.stringify(program.toolCalls).split('"status":"unknown"').length - 1;
  }
  expect(pooled.toSorted()).toEqual(plans.map((plan) => plan.arguments.name).toSorted());
  const acts = linesOf(folder, "acts").map((line) => line.split(" ")[0]);
  expect(new Set(acts).size).toBe(acts.length);
  const actsIn = (some, fixed) => some.reduce((sum, plan) => sum + plan.arguments.delays.length + fixed, 0);
  const planned = actsIn(plans, 2) + actsIn(programs, 1);
  expect(acts.length).toBeGreaterThanOrEqual(planned - unknown);
  console.info(
    `${nodes.length} nodes, ${KILLS} kills: ${plans.length} workflows, ${programs.length} programs, ${acts.length} acts, ${unknown} unknown`,
  );
});
