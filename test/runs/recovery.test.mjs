import { expect, test } from "vitest";
import { calling } from "../support/model.mjs";
import { build, CLI, cli, startNode, until } from "../support/process.mjs";
import { project } from "../support/project.mjs";
import { collect, eventsOf } from "../support/server.mjs";
import { statusesOf, workshop } from "./workshop.mjs";

const shop = workshop();
const LATER = { background: true };

test("a second live process takes over the runs of one that is killed", async () => {
  const store = shop.store();
  const first = await store.serve();
  const { runId } = await first.run(calling(["pay", { to: "a", gate: "g" }], ["look", { at: "b", gate: "g" }]), LATER);
  await store.traced(2);
  const second = await store.serve();
  const followed = collect(eventsOf(await second.send(`/api/runs/${runId}/events`)));
  await first.kill();
  await store.traced(3);
  store.open("g");
  const { result } = (await followed).at(-1);
  expect(statusesOf(result)).toEqual(["unknown", "ok"]);
  expect(result.output).toMatch(/outcome is unknown.* \| look b$/);
  expect(store.trace().sort()).toEqual(["look b", "look b", "pay a"]);
});

test("a tool that blocks the event loop keeps its lease", async () => {
  const store = shop.store();
  const first = await store.serve();
  const answer = first.run(calling(["block", { gate: "g" }]));
  await store.traced(1);
  const second = await store.serve();
  // A delayed run needs a sweep, and each sweep looks for dead holders first.
  const delayed = await second.run("Later", { startAt: new Date(Date.now() + 700).toISOString() });
  await second.ended(delayed.runId);
  store.open("g");
  expect(await answer).toMatchObject({ status: "completed", output: "unblocked" });
  expect(store.trace()).toEqual(["block"]);
});

test("a cancel and a steer reach a run that another process holds", async () => {
  const store = shop.store();
  const holder = await store.serve();
  const stuck = await holder.run(calling(["pay", { to: "a", gate: "never" }]), LATER);
  const steered = await holder.run(calling(["pay", { to: "b", gate: "g" }]), LATER);
  await store.traced(2);
  const other = await store.serve();
  const { body } = await other.api(`/api/runs/${stuck.runId}/cancel`, { body: {} });
  expect(body).toMatchObject({ status: "cancelled", toolCalls: [{ status: "unknown" }] });
  await other.api(`/api/runs/${steered.runId}/steer`, { body: { input: "Hurry" } });
  store.open("g");
  expect((await other.ended(steered.runId)).output).toBe("You said: Hurry");
});

test("two processes that share a queue carry out each run once, and a session's runs in order", async () => {
  const store = shop.store({ backgroundRuns: 3 });
  const servers = await Promise.all([store.serve(), store.serve()]);
  const send = async (sessionId) => {
    const runs = [];
    for (let turn = 0; turn < 10; turn++)
      runs.push(await servers[turn % 2].run(calling(["pay", { to: `${sessionId}${turn}` }]), { ...LATER, sessionId }));
    return runs;
  };
  const sessions = [..."abcdefgh"];
  for (const { runId } of (await Promise.all(sessions.map(send))).flat()) await servers[0].ended(runId);
  for (const id of sessions) {
    const paid = store.trace().filter((line) => line.startsWith(`pay ${id}`));
    expect(paid).toEqual(Array.from({ length: 10 }, (_, turn) => `pay ${id}${turn}`));
  }
});

test("a one-shot verb recovers its own session and no other", async () => {
  const store = shop.store();
  const server = await store.serve();
  for (const sessionId of ["mine", "other"])
    await server.run(calling(["look", { at: sessionId, gate: "g" }]), { ...LATER, sessionId });
  await store.traced(2);
  await server.kill();
  store.open("g");
  const { env } = store;
  expect((await cli(shop.folder, ["invoke", "Hello"], { env })).stdout).toBe("You said: Hello\n");
  expect(store.trace()).toHaveLength(2);
  expect((await cli(shop.folder, ["invoke", "--session", "mine", "Next"], { env })).stdout).toBe("You said: Next\n");
  expect(store.trace().slice(2)).toEqual(["look mine"]);
});

test("a server takes over the run of an invoke that is killed", async () => {
  const store = shop.store();
  const message = calling(["look", { at: "a", gate: "g" }]);
  const invoke = startNode([CLI, "invoke", "--session", "s", message], { cwd: shop.folder, env: store.env });
  await store.traced(1);
  const server = await store.serve();
  await invoke.kill();
  store.open("g");
  const [{ runId }] = (await server.api("/api/sessions/s")).body.messages;
  expect(await server.ended(runId)).toMatchObject({ status: "completed", output: "look a" });
});

test("a run that kills the process fails after five recoveries, the last alone, and bystanders complete", async () => {
  const store = shop.store();
  const first = await store.serve();
  const bystanders = [];
  for (const name of ["a", "b"]) bystanders.push(await first.run(calling(["linger", { name, gate: "g" }]), LATER));
  await store.traced(2);
  await first.run(calling(["poison"]), { sessionId: "bad" }).catch(() => {});
  await first.app.exited;
  const restart = () => startNode([".build/app/app.mjs"], { cwd: shop.folder, env: { ...store.env, PORT: "0" } });
  for (let recovery = 1; recovery < 5; recovery++) await restart().exited;
  store.open("g");
  const fifth = restart();
  await fifth.exited;
  const last = await store.serve();
  for (const { runId } of bystanders) expect((await last.ended(runId)).status).toBe("completed");
  const [{ runId }] = (await last.api("/api/sessions/bad")).body.messages;
  expect(await last.ended(runId)).toMatchObject({ status: "failed", error: { code: "crash-loop" } });
  const poisoned = store.trace().filter((line) => line.startsWith("poison"));
  expect(poisoned).toHaveLength(6);
  expect(poisoned.at(-1)).toBe(`poison ${fifth.child.pid}`);
  expect((await last.run("Still there?", { sessionId: "bad" })).status).toBe("completed");
});

test("a suspect runs with no other run beside it", async () => {
  const store = shop.store();
  let server = await store.serve();
  const { runId } = await server.run(calling(["linger", { name: "suspect", gate: "g" }]), LATER);
  for (let recovery = 1; recovery <= 5; recovery++) {
    await store.traced(recovery);
    await server.kill();
    server = await store.serve();
  }
  await store.traced(6);
  const newcomer = await server.run("Hello", LATER);
  expect(newcomer.status).toBe("queued");
  store.open("g");
  for (const id of [runId, newcomer.runId]) expect((await server.ended(id)).status).toBe("completed");
});

test("a run that makes progress outlives any number of crashes", async () => {
  const store = shop.store();
  let server = await store.serve();
  const gates = [..."01234567"];
  const { runId } = await server.run(calling(...gates.map((gate) => ["look", { at: gate, gate }])), LATER);
  for (const gate of gates.slice(0, -1)) {
    store.open(gate);
    await until("a result", async () => (await server.api(`/api/runs/${runId}`)).body.toolCalls[gate]?.status === "ok");
    await server.kill();
    server = await store.serve();
  }
  store.open(gates.at(-1));
  expect(await server.ended(runId)).toMatchObject({ status: "completed" });
});

test("on SIGTERM a call finishes within the grace period, and the next process does the rest", async () => {
  const store = shop.store({ shutdownGrace: "60s" });
  const server = await store.serve();
  const { runId } = await server.run(calling(["pay", { to: "a", gate: "g" }]), LATER);
  await store.traced(1);
  const exited = server.kill("SIGTERM");
  await until("the server to stop", () => server.app.stderr.includes('"stopping"'));
  const refusal = await server.api("/api/runs", { body: { input: "More" } }).catch(() => ({ status: 503 }));
  expect(refusal.status).toBe(503);
  store.open("g");
  expect(await exited).toBe(0);
  expect(await (await store.serve()).ended(runId)).toMatchObject({ output: "pay a", toolCalls: [{ status: "ok" }] });
  expect(store.trace()).toEqual(["pay a"]);
});

test("what outlasts the grace period stays resumable, and stopping never counts as a crash", async () => {
  const store = shop.store();
  let server = await store.serve();
  const { runId } = await server.run(calling(["pay", { to: "a", gate: "g" }], ["look", { at: "b", gate: "g" }]), LATER);
  for (let stops = 0; stops < 8; stops++) {
    await store.traced(2 + stops);
    expect(await server.kill("SIGTERM")).toBe(0);
    server = await store.serve();
  }
  store.open("g");
  const result = await server.ended(runId);
  expect([result.status, ...statusesOf(result)]).toEqual(["completed", "unknown", "ok"]);
  expect(store.trace().filter((line) => line === "pay a")).toHaveLength(1);
});

test("a stream that is rejoined after a crash first discards the lost text", async () => {
  const store = shop.store();
  const first = await store.serve();
  let last;
  for await (last of eventsOf(await first.send("/api/runs", { body: { input: "ramble", stream: true } })))
    if (last.type === "text.delta") break;
  await first.kill();
  const second = await store.serve();
  const rejoined = await second.send(`/api/runs/${last.runId}/events`, { headers: { "last-event-id": last.id } });
  const events = [];
  for await (const event of eventsOf(rejoined)) if (events.push(event) === 2) break;
  expect(events).toMatchObject([{ type: "step.retried" }, { type: "text.delta", text: "Well, " }]);
});

test("runs resume under a newer build whose tools are removed or changed", async () => {
  const store = shop.store();
  const old = await store.serve();
  const removed = await old.run(calling(["linger", { name: "x", gate: "g" }]), LATER);
  const noLongerIdempotent = await old.run(calling(["look", { at: "y", gate: "g" }]), LATER);
  const nowIdempotent = await old.run(calling(["pay", { to: "z", gate: "g" }]), LATER);
  const [stillFits, nowInvalid] = await Promise.all([5, 500].map((cents) => old.run(calling(["refund", { cents }]))));
  await store.traced(3);
  await old.kill();
  const acts = `
    import { act } from "./trace.ts";
    /** @AITool Look. */
    export const look = (at: string, gate?: string) => act("new look");
    /**
     * @AITool Pay.
     * @idempotent
     */
    export const pay = (to: string, gate?: string) => act("new pay");
    /** @AITool Refund. */
    export const refund = (/** @maximum 100 */ cents: number) => act("new refund " + cents);`;
  const server = await store.serve({}, await build(project({ ...shop.files, "tools/acts.ts": acts })));
  for (const { runId } of [removed, noLongerIdempotent, nowIdempotent])
    expect(await server.ended(runId)).toMatchObject({ status: "completed", toolCalls: [{ status: "unknown" }] });
  for (const { approvals } of [stillFits, nowInvalid])
    await server.api(`/api/approvals/${approvals[0].id}`, { body: { decision: "approve" } });
  expect((await server.ended(stillFits.runId)).output).toBe("new refund 5");
  expect((await server.ended(nowInvalid.runId)).output).toMatch(/Invalid arguments for refund: .*cents/);
  expect(store.trace().slice(3)).toEqual(["new refund 5"]);
});
