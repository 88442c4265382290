// CRASH_KILLS and CRASH_SEED scale and vary this test.
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { chunk, lastResults, scriptedModel } from "../support/model.mjs";
import { build, until } from "../support/process.mjs";
import { linesOf, project } from "../support/project.mjs";
import { eventsOf, serve } from "../support/server.mjs";
import { integrityOf } from "./store-file.mjs";

const KILLS = Number(process.env.CRASH_KILLS ?? 24);
const SEED = Number(process.env.CRASH_SEED ?? 1);
const BYSTANDERS = 6;

const TOOLS = `
import fs from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import type { ToolContext } from "agentfold";

type Death = "before" | "after" | "onCancel";

const die = () => process.kill(process.pid, "SIGKILL");

function dieOnce(key: string) {
  if (fs.existsSync("died-" + key)) return;
  fs.writeFileSync("died-" + key, "");
  die();
}

async function act(tool: string, key: string, ms: number, death: Death | undefined, context: ToolContext) {
  if (death === "before") dieOnce(key);
  if (death === "onCancel") context.signal.addEventListener("abort", die);
  fs.appendFileSync("executions", [tool, key, context.runId, context.callId].join(" ") + "\\n");
  if (death === "after") dieOnce(key);
  context.progress("acted");
  await sleep(ms);
  return key;
}

/** @AITool Pay. */
export const pay = (key: string, context: ToolContext, ms = 0, death?: Death) => act("pay", key, ms, death, context);

/**
 * @AITool Look.
 * @idempotent
 */
export const look = (key: string, context: ToolContext, ms = 0, death?: Death) => act("look", key, ms, death, context);

/**
 * @AITool Refund.
 * @approval
 */
export const refund = (key: string, context: ToolContext, ms = 0) => act("refund", key, ms, undefined, context);
`;

function randomFrom(seed) {
  let state = seed;
  return (below) => {
    state = (Math.imul(state, 1_664_525) + 1_013_904_223) >>> 0;
    return Math.floor((state / 2 ** 32) * below);
  };
}

const random = randomFrom(SEED);
/** By run name: takes over the model's next answer if it returns true. */
const traps = new Map();
/** Every run that was asked for, by name. The name is its idempotency key too. */
const runs = new Map();
let server;
let folder;

/** Follows the plan in the message, and foolishly repeats a payment whose outcome is unknown. */
async function followPlan({ body, response }) {
  const start = body.messages.findLastIndex(({ role, content }) => role === "user" && content.startsWith('{"name"'));
  const { name, steps, thinkMs } = JSON.parse(body.messages[start].content);
  const taken = body.messages.slice(start).filter(({ tool_calls }) => tool_calls);
  if (await traps.get(name)?.(response, taken.length)) return;
  if (thinkMs) await sleep(thinkMs);
  const unknown = lastResults(body).findIndex((text) => text.includes("outcome is unknown"));
  const doubted = taken.at(-1)?.tool_calls[unknown]?.function;
  if (doubted?.name === "pay") return [["pay", doubted.arguments]];
  return steps[taken.length] ?? `Done with ${name}.`;
}

async function submit(run) {
  const { name, steps, thinkMs, sessionId } = run;
  const { status, body } = await server.api("/api/runs", {
    body: { input: JSON.stringify({ name, steps, thinkMs }), sessionId, background: true },
    headers: { "idempotency-key": name },
  });
  expect(status).toBe(202);
  return Object.assign(run, { runId: body.runId, sessionId: body.sessionId });
}

/** With `isDelegated`, a subagent takes the steps. */
function plan(steps, { isDelegated, ...fields } = {}) {
  const name = `r${runs.size}`;
  const keyed = steps.map((calls, step) =>
    calls.map(([tool, args], call) => [tool, { key: `${name}.${step}.${call}`, ...args }]),
  );
  const delegation = ["delegate_to_clerk", { task: JSON.stringify({ name, steps: keyed, thinkMs: fields.thinkMs }) }];
  runs.set(name, { name, steps: isDelegated ? [[delegation]] : keyed, ...fields });
  return runs.get(name);
}

function planBystander() {
  const some = (make) => Array.from({ length: 1 + random(3) }, make);
  const call = () => [["pay", "pay", "look", "look", "refund"][random(5)], { ms: random(25) }];
  const sessionId = random(3) ? undefined : `shared-${Math.floor(runs.size / 20)}`;
  return plan(
    some(() => some(call)),
    { thinkMs: random(10), sessionId, isDelegated: !random(3) },
  );
}

async function see({ runId }, type) {
  for await (const event of eventsOf(await server.send(`/api/runs/${runId}/events`)))
    if (event.type === type) return event;
  throw new Error(`The stream of ${runId} ended without ${type}.`);
}

/** Resolves when the model is asked for the given step, which `answer` then writes. */
const trap = ({ name }, step, answer = () => {}) =>
  new Promise((resolve) => {
    traps.set(name, async (response, taken) => {
      if (taken !== step) return false;
      traps.delete(name);
      resolve(answer(response));
      return true;
    });
  });

const executionsOf = ({ runId }) => linesOf(folder, "executions").filter((line) => line.includes(runId));
const callsOf = ({ toolCalls }) => toolCalls.flatMap((call) => call.toolCalls ?? call);
const statusesOf = (result) => callsOf(result).map(({ name, status }) => `${name} ${status}`);

const expectCalls = (statuses, executions) => (result) => {
  expect(statusesOf(result)).toEqual(statuses);
  expect(executionsOf(result)).toHaveLength(executions);
};

function seeing(type, steps, check) {
  return async () => {
    const run = await submit(plan(steps));
    await see(run, type);
    return [run, check];
  };
}

function dying(tool, death, check, fields) {
  return async () => {
    const run = plan([[[tool, { death }]]], fields);
    await submit(run).catch(unlessDisconnected);
    await server.app.exited;
    return [run, check];
  };
}

/** Each brings a run to a boundary, and gives it with a check of how it must end after a kill there. */
const BOUNDARIES = {
  acknowledged: async () => [await submit(plan([[["look"]]])), ({ toolCalls }) => expect(toolCalls).toHaveLength(1)],
  async "mid model stream"() {
    const run = plan([[["pay"]]]);
    trap(run, 0, (response) => response.write(chunk({ content: "Half a thou" })));
    await see(await submit(run), "text.delta");
    return [run, expectCalls(["pay ok"], 1)];
  },
  "step stored": seeing("tool.started", [[["look", { ms: 20 }], ["pay"]]]),
  "tool started": dying("pay", "before", expectCalls(["pay unknown", "pay rejected"], 0)),
  "tool running": dying("pay", "after", expectCalls(["pay unknown", "pay rejected"], 1)),
  "subagent's tool running": dying("pay", "after", expectCalls(["pay unknown", "pay rejected"], 1), {
    isDelegated: true,
  }),
  "idempotent tool started": dying("look", "before", expectCalls(["look ok"], 1)),
  "idempotent tool running": dying("look", "after", expectCalls(["look ok"], 2)),
  async "tool finished"() {
    const run = plan([[["pay"], ["look"]]]);
    await Promise.all([trap(run, 1), submit(run)]);
    return [run, expectCalls(["pay ok", "look ok"], 2)];
  },
  "approval requested": seeing("approval.requested", [[["refund"], ["look", { ms: 60 }]]], (result) =>
    expect(statusesOf(result)).toEqual(["refund ok", "look ok"]),
  ),
  waiting: seeing("run.waiting", [[["refund"]]], expectCalls(["refund ok"], 1)),
  async decided() {
    const run = await submit(plan([[["refund"]]]));
    const [{ id }] = (await see(run, "run.waiting")).result.approvals;
    const decision = { decision: "reject", reason: "Too much." };
    expect((await server.api(`/api/approvals/${id}`, { body: decision })).status).toBe(200);
    // Had the rejection been lost, the call would be approved with all the others.
    return [run, expectCalls(["refund rejected"], 0)];
  },
  async retry() {
    const run = plan([[["pay"]]]);
    trap(run, 1, (response) => response.writeHead(503).end("{}"));
    await see(await submit(run), "step.retried");
    return [run, expectCalls(["pay ok"], 1)];
  },
  async cancel() {
    const run = await submit(plan([[["pay", { ms: 600_000, death: "onCancel" }]]], { endsAs: "cancelled" }));
    await see(run, "tool.progress");
    await server.api(`/api/runs/${run.runId}/cancel`, { body: {} }).catch(unlessDisconnected);
    return [run, expectCalls(["pay unknown"], 1)];
  },
  async steer() {
    const run = plan([[["look"]]]);
    await Promise.all([trap(run, 0), submit(run)]);
    expect((await server.api(`/api/runs/${run.runId}/steer`, { body: { input: "Hurry." } })).status).toBe(200);
    const check = async ({ sessionId }) => {
      const { messages } = (await server.api(`/api/sessions/${sessionId}`)).body;
      expect(messages.filter(({ text }) => text === "Hurry.")).toHaveLength(1);
    };
    return [run, check];
  },
  async ended() {
    const run = await submit(plan([[["pay"]]]));
    const { result } = await see(run, "run.finished");
    return [run, (recovered) => expect(recovered).toEqual(result)];
  },
};

async function atRandom() {
  const run = await submit(planBystander());
  await sleep(random(80));
  return [run];
}

function unlessDisconnected(error) {
  if (!(error instanceof TypeError)) throw error;
}

/** `pay` asks only when the model repeats one that may have happened. */
async function decideAll() {
  const { approvals } = (await server.api("/api/approvals")).body;
  const decide = ({ id, tool }) =>
    server.api(`/api/approvals/${id}`, { body: { decision: tool === "pay" ? "reject" : "approve" } });
  await Promise.all(approvals.map(decide));
}

const finish = ({ runId, name }) =>
  until(`run ${name} to end`, async () => {
    const { status, body } = await server.api(`/api/runs/${runId}`);
    expect(status, `run ${name} was lost`).toBe(200);
    if (["completed", "failed", "cancelled"].includes(body.status)) return body;
    await decideAll();
  });

function checkRun(run, result, executions) {
  expect(result, run.name).toMatchObject(
    run.endsAs ? { status: run.endsAs } : { status: "completed", output: `Done with ${run.name}.` },
  );
  for (const { id, name, status, arguments: args } of callsOf(result)) {
    const times = executions.filter(({ callId }) => callId === id).length;
    const allowed = { ok: name === "look" ? Math.max(times, 1) : 1, rejected: 0, unknown: Math.min(times, 1) };
    expect(times, `executions of ${name} ${args.key} (${status})`).toBe(allowed[status]);
    if (name === "look") expect(status).toBe("ok");
  }
  const logged = callsOf(result).map(({ id }) => id);
  for (const { callId } of executions) expect(logged, `a call of ${run.name} is not on record`).toContain(callId);
}

test("no acknowledged run is lost and no action is repeated, wherever the server is killed", {
  timeout: 60_000 + KILLS * 3000,
}, async () => {
  const model = await scriptedModel(followPlan);
  folder = await build(
    project({
      "Agent.yaml": model.yaml,
      "tools/acts.ts": TOOLS,
      "subagents/clerk/Agent.yaml": "description: Acts\ninstructions: Act.",
      "subagents/clerk/tools/acts.ts": TOOLS,
    }),
  );
  const boundaries = Object.entries(BOUNDARIES);
  server = await serve(folder);
  for (let kill = 0; kill < KILLS; kill++) {
    const [where, reach] = boundaries[kill % (boundaries.length + 8)] ?? ["a random time", atRandom];
    const bystanders = Array.from({ length: BYSTANDERS }, planBystander);
    const submitted = Promise.all(bystanders.map((run) => submit(run).catch(unlessDisconnected)));
    const [victim, check] = await reach();
    await server.kill();
    await submitted;
    server = await serve(folder);
    // As a client would: what was not acknowledged is sent again under the same key.
    await Promise.all([victim, ...bystanders].filter(({ runId }) => !runId).map(submit));
    try {
      const result = await finish(victim);
      await check?.(result);
    } catch (error) {
      throw Object.assign(error, { message: `Kill ${kill}, at ${where}, seed ${SEED}: ${error.message}` });
    }
    await decideAll();
  }

  const results = new Map();
  for (const run of runs.values()) results.set(run, await finish(run));
  await server.kill("SIGTERM");
  const executions = linesOf(folder, "executions").map((line) => {
    const [tool, key, runId, callId] = line.split(" ");
    return { tool, key, runId, callId };
  });
  const firstByKey = new Map();
  for (const execution of executions) {
    const first = firstByKey.get(execution.key);
    if (first) expect(execution, "only an idempotent call may repeat").toEqual({ ...first, tool: "look" });
    else firstByKey.set(execution.key, execution);
  }
  for (const [run, result] of results) {
    const own = executions.filter(({ key }) => key.startsWith(`${run.name}.`));
    checkRun(run, result, own);
  }
  expect(model.faults).toEqual([]);
  expect(integrityOf(`${folder}/.data`)).toBe("ok");

  const unknown = [...results.values()].flatMap(statusesOf).filter((status) => status.endsWith("unknown")).length;
  const repeats = executions.length - firstByKey.size;
  process.stdout.write(
    `${KILLS} kills (seed ${SEED}), ${runs.size} runs, 0 lost; ${executions.length} executions, ${repeats} idempotent repeats, 0 other repeats; ${unknown} outcomes unknown\n`,
  );
});
