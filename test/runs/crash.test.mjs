// CRASH_KILLS and CRASH_SEED scale and vary this test.
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { chunk } from "../support/model.mjs";
import { linesOf } from "../support/project.mjs";
import { eventsOf, serve } from "../support/server.mjs";
import {
  buildAgent,
  checkAll,
  decideAll,
  finish,
  plan,
  planBystander,
  random,
  runs,
  SEED,
  statusesOf,
  submitTo,
  traps,
  unlessDisconnected,
} from "./crash-plans.mjs";
import { integrityOf } from "./store-file.mjs";

const KILLS = Number(process.env.CRASH_KILLS ?? 24);
const BYSTANDERS = 6;

let server;
let folder;

const submit = (run) => submitTo(server, run);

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

test("no acknowledged run is lost and no action is repeated, wherever the server is killed", {
  timeout: 120_000 + KILLS * 8000,
}, async () => {
  const { model, folder: built } = await buildAgent();
  folder = built;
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
      const result = await finish(server, victim);
      await check?.(result);
    } catch (error) {
      throw Object.assign(error, { message: `Kill ${kill}, at ${where}, seed ${SEED}: ${error.message}` });
    }
    await decideAll(server);
  }

  const results = new Map();
  for (const run of runs.values()) results.set(run, await finish(server, run));
  await server.kill("SIGTERM");
  expect(model.faults).toEqual([]);
  expect(integrityOf(`${folder}/.data`)).toBe("ok");
  checkAll(folder, results, `${KILLS} kills`);
});
