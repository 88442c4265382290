// HISTORY_CASES and HISTORY_SEED scale and vary this test.
import fs from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { loadAgent } from "agentfold";
import fc from "fast-check";
import { beforeAll, expect, test } from "vitest";
import { scriptedModel } from "../support/model.mjs";
import { build, until } from "../support/process.mjs";
import { project, tempFolder } from "../support/project.mjs";
import { storeFile } from "./store-file.mjs";

const CASES = Number(process.env.HISTORY_CASES ?? 40);
const SEED = Number(process.env.HISTORY_SEED ?? 1);

const TOOLS = `
import type { ToolContext } from "agentfold";

type Context = ToolContext<{ act(tool: string, callId: string): Promise<string> }>;

/** @AITool Pay. */
export const pay = (context: Context) => context.services.act("pay", context.callId);

/**
 * @AITool Look.
 * @idempotent
 */
export const look = (context: Context) => context.services.act("look", context.callId);

/**
 * @AITool Refund.
 * @approval
 */
export const refund = (context: Context) => context.services.act("refund", context.callId);
`;

const CALLS = { pay: ["pay"], look: ["look"], refund: ["refund"], missing: ["missing"], cutOff: ["pay", '{"a":'] };

const anyStep = fc.array(fc.constantFrom(...Object.keys(CALLS), "pay", "refund"), { minLength: 1, maxLength: 4 });
const anyPlan = fc.array(anyStep, { minLength: 1, maxLength: 3 });
const anyAction = fc.record({
  kind: fc.constantFrom(..."result result throw approve approve reject steer cancel message crash close".split(" ")),
  pick: fc.nat(5),
  pauseMs: fc.constantFrom(0, 0, 1, 4, 12),
});

let model;
let folder;

beforeAll(async () => {
  model = await scriptedModel(({ body: { messages } }) => {
    const start = messages.findLastIndex(({ role, content }) => role === "user" && content.startsWith("[["));
    const taken = messages.slice(start).filter(({ tool_calls }) => tool_calls).length;
    return JSON.parse(messages[start].content)[taken]?.map((name) => CALLS[name]) ?? "Done.";
  });
  const settings = `${model.yaml}limits: { shutdownGrace: 1ms }\n`;
  folder = await build(project({ "Agent.yaml": settings, "tools/acts.ts": TOOLS, ".env": "AGENTFOLD_LOG=error" }));
});

const unless =
  (...codes) =>
  (error) => {
    if (!codes.includes(error.code)) throw error;
  };

/** One session, whose tools finish only when they are told to. */
class Scene {
  data = tempFolder();
  runIds = [];
  executions = [];
  steers = [];
  running = [];

  async open() {
    const running = [];
    const act = (tool, callId) =>
      new Promise((resolve, reject) => {
        // An agent that has "crashed" goes on for a moment in this process, where it must have no effect.
        if (this.running === running) this.executions.push({ tool, callId });
        running.push({ resolve, reject });
      });
    this.running = running;
    this.agent = await loadAgent(folder, { data: this.data, services: { act } });
  }

  async send(text) {
    this.runIds.push((await this.agent.start(text, { sessionId: "s" })).runId);
  }

  async decide(decision, pick) {
    const { approvals } = await this.agent.approvals();
    const approval = approvals[pick % approvals.length];
    if (approval) await this.agent.decide(approval.id, { decision }).catch(unless("already-decided"));
  }

  async close() {
    await this.agent.close();
    await this.open();
  }

  /** The store's files, copied between two turns of the event loop, are what a kill would have left. */
  crash() {
    const [from, to] = [this.data, tempFolder()];
    for (const suffix of ["", "-wal"]) fs.copyFileSync(storeFile(from) + suffix, storeFile(to) + suffix);
    [this.data, this.running] = [to, []];
    return this.close();
  }

  async steer(runId) {
    const text = `Steer ${this.steers.length}.`;
    await this.agent.steer(runId, text).then(() => this.steers.push(text), unless("run-ended", "run-not-started"));
  }

  perform({ kind, pick }, plan) {
    const runId = this.runIds[pick % this.runIds.length];
    const takeCall = () => this.running.splice(pick % (this.running.length || 1), 1)[0];
    const actions = {
      result: () => takeCall()?.resolve("Fine."),
      throw: () => takeCall()?.reject(new Error("Broken.")),
      approve: () => this.decide("approve", pick),
      reject: () => this.decide("reject", pick),
      steer: () => this.steer(runId),
      cancel: async () => expect((await this.agent.cancel(runId)).status).toMatch(/cancelled|completed/),
      message: () => this.send(JSON.stringify(plan.slice(pick % plan.length))),
      crash: () => this.crash(),
      close: () => this.close(),
    };
    return actions[kind]();
  }

  finish(runId) {
    return until("the run to end", async () => {
      for (const { resolve } of this.running.splice(0)) resolve("Fine.");
      await this.decide("approve", 0);
      const result = await this.agent.get(runId);
      return ["completed", "failed", "cancelled"].includes(result.status) && result;
    });
  }
}

async function play(plan, actions) {
  const scene = new Scene();
  await scene.open();
  try {
    await scene.send(JSON.stringify(plan));
    for (const action of actions) {
      if (action.pauseMs) await sleep(action.pauseMs);
      await scene.perform(action, plan);
    }
    // A last turn shows the model all that went before.
    await scene.send('[["missing"]]');
    const results = [];
    for (const runId of scene.runIds) results.push(await scene.finish(runId));
    return { ...scene, results, history: model.requests.at(-1).messages };
  } finally {
    await scene.agent.close();
  }
}

test("every history is valid, whatever the order of results, decisions, steers, cancels and crashes", {
  timeout: 60_000 + CASES * 1000,
}, async () => {
  const property = fc.asyncProperty(
    anyPlan,
    fc.array(anyAction, { maxLength: 16, size: "max" }),
    async (plan, actions) => {
      const { results, executions, steers, history } = await play(plan, actions);
      const calls = results.flatMap(({ toolCalls }) => toolCalls);
      expect(model.faults.splice(0)).toEqual([]);
      expect(results.filter(({ status }) => status === "failed")).toEqual([]);
      expect(history.filter(({ role }) => role === "tool")).toHaveLength(calls.length);
      expect(history.map(({ content }) => content).filter((text) => /^Steer/.test(text))).toEqual(steers);
      for (const { id, name, status } of calls) {
        const times = executions.filter(({ callId }) => callId === id).length;
        expect(status).not.toBe("pending");
        if (status === "ok") expect(times).toBeGreaterThan(0);
        if (name !== "look") expect(times).toBeLessThanOrEqual(status === "rejected" ? 0 : 1);
      }
      for (const { callId } of executions) expect(calls.map(({ id }) => id)).toContain(callId);
    },
  );
  await fc.assert(property, { seed: SEED, numRuns: CASES, endOnFailure: true });
});
