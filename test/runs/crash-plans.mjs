// An agent whose model follows seeded plans, and the check that no crash lost or repeated any of their steps.
import { setTimeout as sleep } from "node:timers/promises";
import { expect } from "vitest";
import { lastResults, scriptedModel } from "../support/model.mjs";
import { build, until } from "../support/process.mjs";
import { linesOf, project } from "../support/project.mjs";

export const SEED = Number(process.env.CRASH_SEED ?? 1);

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

export const random = randomFrom(SEED);
/** By run name: takes over the model's next answer if it returns true. */
export const traps = new Map();
/** Every run that was asked for, by name. The name is its idempotency key too. */
export const runs = new Map();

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

export async function buildAgent() {
  const model = await scriptedModel(followPlan);
  const files = {
    "Agent.yaml": model.yaml,
    "tools/acts.ts": TOOLS,
    "subagents/clerk/Agent.yaml": "description: Acts\ninstructions: Act.",
    "subagents/clerk/tools/acts.ts": TOOLS,
  };
  return { model, folder: await build(project(files)) };
}

/** With `isDelegated`, a subagent takes the steps. */
export function plan(steps, { isDelegated, ...fields } = {}) {
  const name = `r${runs.size}`;
  const keyed = steps.map((calls, step) =>
    calls.map(([tool, args], call) => [tool, { key: `${name}.${step}.${call}`, ...args }]),
  );
  const delegation = ["delegate_to_clerk", { task: JSON.stringify({ name, steps: keyed, thinkMs: fields.thinkMs }) }];
  runs.set(name, { name, steps: isDelegated ? [[delegation]] : keyed, ...fields });
  return runs.get(name);
}

export function planBystander() {
  const some = (make) => Array.from({ length: 1 + random(3) }, make);
  const call = () => [["pay", "pay", "look", "look", "refund"][random(5)], { ms: random(25) }];
  const sessionId = random(3) ? undefined : `shared-${Math.floor(runs.size / 20)}`;
  return plan(
    some(() => some(call)),
    { thinkMs: random(10), sessionId, isDelegated: !random(3) },
  );
}

export async function submitTo(server, run) {
  const { name, steps, thinkMs, sessionId } = run;
  const { status, body } = await server.api("/api/runs", {
    body: { input: JSON.stringify({ name, steps, thinkMs }), sessionId, background: true },
    headers: { "idempotency-key": name },
  });
  expect([202, 503]).toContain(status);
  return status === 202 ? Object.assign(run, { runId: body.runId, sessionId: body.sessionId }) : run;
}

export function unlessDisconnected(error) {
  if (!(error instanceof TypeError)) throw error;
}

/** `pay` asks only when the model repeats one that may have happened. */
export async function decideAll(server) {
  const { approvals = [] } = (await server.api("/api/approvals")).body;
  const decide = ({ id, tool }) =>
    server.api(`/api/approvals/${id}`, { body: { decision: tool === "pay" ? "reject" : "approve" } });
  await Promise.all(approvals.map(decide));
}

export const finish = (server, { runId, name }) =>
  until(
    `run ${name} to end`,
    async () => {
      const { status, body } = await server.api(`/api/runs/${runId}`);
      expect(status, `run ${name} was lost`).toBe(200);
      if (["completed", "failed", "cancelled"].includes(body.status)) return body;
      await decideAll(server);
    },
    60_000,
  );

const callsOf = ({ toolCalls }) => toolCalls.flatMap((call) => call.toolCalls ?? call);
export const statusesOf = (result) => callsOf(result).map(({ name, status }) => `${name} ${status}`);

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

/** Compares the results, by run, with what the tools noted, and prints the totals. */
export function checkAll(folder, results, faults) {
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

  const unknown = [...results.values()].flatMap(statusesOf).filter((status) => status.endsWith("unknown")).length;
  const repeats = executions.length - firstByKey.size;
  process.stdout.write(
    `${faults} (seed ${SEED}), ${runs.size} runs, 0 lost; ${executions.length} executions, ${repeats} idempotent repeats, 0 other repeats; ${unknown} outcomes unknown\n`,
  );
}
