// One agent for the tests of runs. Its tools leave a trace in the data folder, and can be held up from outside.
import { loadAgent } from "agentfold";
import { beforeAll, expect, onTestFinished, vi } from "vitest";
import { databaseEnv } from "../support/database.mjs";
import { chunk, lastResults, scriptedModel } from "../support/model.mjs";
import { build, until } from "../support/process.mjs";
import { linesOf, project, tempFolder, write } from "../support/project.mjs";
import { serve } from "../support/server.mjs";

const TRACE = `
import fs from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

const file = (name: string) => process.env.AGENTFOLD_DATA + "/" + name;

/** Notes the execution. With a gate, goes on only once the test has opened it, and ignores any signal. */
export async function act(what: string, gate?: string) {
  const path = file("gate-" + gate);
  note(what);
  while (gate && !fs.existsSync(path)) await sleep(10, undefined, { ref: false });
  return what;
}

export const note = (what: string) => fs.appendFileSync(file("trace"), what + "\\n");

export function blockUntil(gate: string) {
  while (!fs.existsSync(file("gate-" + gate))) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 10);
}
`;

export const ACTS = `
import type { ToolContext } from "agentfold";
import { act, blockUntil, note } from "./trace.ts";

/** @AITool Pay. */
export const pay = (to: string, gate?: string) => act("pay " + to, gate);

/**
 * @AITool Look.
 * @idempotent
 */
export const look = (at: string, gate?: string) => act("look " + at, gate);

/**
 * @AITool Refund.
 * @approval
 */
export const refund = (/** @minimum 1 */ cents: number, gate?: string) => act("refund " + cents, gate);

/** @AITool Block the event loop. */
export function block(gate: string) {
  note("block");
  blockUntil(gate);
  return "unblocked";
}

/**
 * @AITool Kill the process.
 * @idempotent
 */
export function poison() {
  note("poison " + process.pid);
  process.kill(process.pid, "SIGKILL");
}

/**
 * @AITool Wait, and note in which process.
 * @idempotent
 */
export const linger = (name: string, gate: string) => act(name + " " + process.pid, gate);

/** @AITool Make a long text. */
export function fill(text: string, times: number, context: ToolContext) {
  note("fill " + context.callId);
  return text.repeat(times);
}
`;

const LIMITS = {
  approvalWait: "7d",
  shutdownGrace: "50ms",
  backgroundRuns: 100,
  concurrentRuns: 1000,
  queuedMessages: 1000,
  steps: 25,
};

/**
 * A message that is a JSON list of `[name, arguments]` makes those calls, and the answer is their results.
 * "again" first repeats the last calls. "ramble" streams some text and never ends.
 */
function reply({ body, last, response }) {
  // Less what the model is told of files.
  const [asked] = body.messages.findLast(({ role }) => role === "user").content.split("\n\n[File ");
  if (last.role === "tool") {
    const callers = body.messages.filter(({ tool_calls }) => tool_calls);
    const shouldRepeat = asked.endsWith(" again") && callers.length === 1;
    return shouldRepeat ? JSON.parse(asked.slice(0, -6)) : lastResults(body).join(" | ");
  }
  if (asked === "ramble") return void response.write(chunk({ content: "Well, " }));
  return asked.startsWith("[[") ? JSON.parse(asked.replace(/ again$/, "")) : `You said: ${asked}`;
}

/** Builds the agent once for the test file. */
export function workshop(files = {}, moreSettings = "") {
  const shop = {};
  beforeAll(async () => {
    shop.model = await scriptedModel(reply);
    const limits = Object.entries(LIMITS).map(([name, value]) => `  ${name}: "\${env.LIMIT_${name}:${value}}"\n`);
    const settings = `${shop.model.yaml}limits:\n${limits.join("")}${moreSettings}`;
    shop.files = { "Agent.yaml": settings, "tools/trace.ts": TRACE, "tools/acts.ts": ACTS, ...files };
    shop.folder = await build(project(shop.files));
  });

  /** A store of the test's own, with the ways to work on it. */
  shop.store = (limits = {}) => {
    const data = tempFolder("data-");
    const overrides = Object.entries(limits).map(([name, value]) => [`LIMIT_${name}`, String(value)]);
    const env = { AGENTFOLD_DATA: data, ...Object.fromEntries(overrides) };
    const trace = () => linesOf(data, "trace");
    onTestFinished(() => expect(shop.model.faults.splice(0)).toEqual([]));
    return {
      data,
      env,
      trace,
      traced: (count) => until(`${count} executions`, () => trace().length >= count),
      open: (gate) => write(data, { [`gate-${gate}`]: "" }),
      async serve(more = {}, folder = shop.folder) {
        const server = await serve(folder, { ...env, ...more });
        onTestFinished(() => server.kill());
        return server;
      },
      async load(folder = shop.folder) {
        for (const [name, value] of Object.entries({ ...env, ...databaseEnv(env), AGENTFOLD_LOG: "error" }))
          vi.stubEnv(name, value);
        const agent = await loadAgent(folder);
        onTestFinished(() => agent.close().finally(vi.unstubAllEnvs));
        return agent;
      },
    };
  };
  return shop;
}

export const statusesOf = ({ toolCalls }) => toolCalls.map(({ status }) => status);
