import path from "node:path";
import { pathToFileURL } from "node:url";
import { expect, test, vi } from "vitest";
import { calling } from "../support/model.mjs";
import { runNode, startNode, until } from "../support/process.mjs";
import { REPOSITORY, tempFolder, write } from "../support/project.mjs";
import { collect } from "../support/server.mjs";
import { statusesOf, workshop } from "./workshop.mjs";

const shop = workshop();
const BATCH = Number(process.env.BATCH_RUNS ?? 300);
const inSession = { sessionId: "s" };
const lastHistory = () => shop.model.requests.at(-1).messages.slice(1);
const stuck = (to = "a") => calling(["pay", { to, gate: "g" }]);

test("messages queue in order, and each sees the turns before it", async () => {
  const store = shop.store();
  const agent = await store.load();
  await agent.start(stuck(), inSession);
  const queued = await Promise.all(["1", "2", "3"].map((text) => agent.start(text, inSession)));
  expect(queued.map(({ status }) => status)).toEqual(["queued", "queued", "queued"]);
  store.open("g");
  await agent.wait(queued[2].runId);
  const texts = lastHistory().map(({ content }) => content);
  expect(texts.slice(3)).toEqual(["pay a", "1", "You said: 1", "2", "You said: 2", "3"]);
});

test("a process starts its first run itself, and does not leave it to another", async () => {
  const store = shop.store();
  const agent = await store.load();
  const { runId, status } = await agent.start(stuck());
  expect(status).toBe("running");
  store.open("g");
  await agent.wait(runId);
});

test("a session's queue has a bound", async () => {
  const store = shop.store({ queuedMessages: 1 });
  const agent = await store.load();
  await agent.start(stuck(), inSession);
  await store.traced(1);
  const { runId } = await agent.start("1", inSession);
  await expect(agent.start("2", inSession)).rejects.toMatchObject({ code: "queue-full" });
  await agent.cancel(runId);
  expect((await agent.start("3", inSession)).status).toBe("queued");
});

test("runs beyond the limit wait their turn", async () => {
  const store = shop.store({ concurrentRuns: 2 });
  const agent = await store.load();
  await agent.run("Warm up");
  const runs = await Promise.all([..."abcde"].map((to) => agent.start(stuck(to))));
  await store.traced(2);
  const now = await Promise.all(runs.map(({ runId }) => agent.get(runId)));
  expect(now.filter(({ status }) => status === "running")).toHaveLength(2);
  store.open("g");
  for (const { runId } of runs) expect((await agent.wait(runId)).status).toBe("completed");
});

test("a delayed run does not block its session, and outlives a restart", async () => {
  const store = shop.store();
  const first = await store.load();
  const distant = await first.run("Next year", { ...inSession, startAt: Date.now() + 365 * 86_400_000 });
  expect((await first.run("Now", inSession)).output).toBe("You said: Now");
  const startAt = Date.now() + 300;
  const soon = await first.start("Soon", { ...inSession, startAt });
  await first.close();
  const second = await store.load();
  expect((await second.wait(soon.runId)).output).toBe("You said: Soon");
  expect(Date.now()).toBeGreaterThanOrEqual(startAt);
  expect((await second.get(distant.runId)).status).toBe("queued");
  expect((await second.cancel(distant.runId)).status).toBe("cancelled");
});

test("one idempotency key gives one run, also when sent at once", async () => {
  const store = shop.store();
  const agent = await store.load();
  const send = (user) => agent.run(calling(["pay", { to: user.id }]), { idempotencyKey: "k", user });
  const runs = await Promise.all([{ id: "a" }, { id: "a" }, { id: "a" }, { id: "b" }].map(send));
  expect(new Set(runs.map(({ runId }) => runId)).size).toBe(2);
  expect(store.trace().sort()).toEqual(["pay a", "pay b"]);
});

test("a batch can be killed and run again, and each run is done once", { timeout: 60_000 + BATCH * 20 }, async () => {
  const store = shop.store();
  const script = `
    import { loadAgent } from ${JSON.stringify(pathToFileURL(path.join(REPOSITORY, "dist/lib/index.mjs")))};
    const agent = await loadAgent(".");
    const ids = [];
    for (let item = 0; item < ${BATCH}; item++) {
      const message = JSON.stringify([["pay", { to: String(item) }]]);
      ids.push((await agent.start(message, { idempotencyKey: "item-" + item })).runId);
    }
    const results = [];
    for (const id of ids) results.push(await agent.wait(id));
    console.log(JSON.stringify(results));
    await agent.close();`;
  const args = [path.join(write(tempFolder(), { "batch.mjs": script }), "batch.mjs")];
  const killed = startNode(args, { cwd: shop.folder, env: store.env });
  await until("a third of the batch", () => store.trace().length > BATCH / 3, 30_000 + BATCH * 10);
  await killed.kill();
  const results = (await runNode(args, { cwd: shop.folder, env: store.env })).json;
  const paid = new Set(store.trace());
  expect(paid.size).toBe(store.trace().length);
  expect(results.filter(({ status }) => status === "completed")).toHaveLength(BATCH);
  const missed = results.filter((result, item) => !paid.has(`pay ${item}`) && statusesOf(result)[0] !== "unknown");
  expect(missed).toEqual([]);
});

test("an interactive run goes ahead of a batch", async () => {
  const store = shop.store({ backgroundRuns: 2 });
  const agent = await store.load();
  const batch = await Promise.all([..."abcdef"].map((to) => agent.start(stuck(to))));
  await store.traced(2);
  expect((await agent.run("Me first")).status).toBe("completed");
  expect(store.trace()).toHaveLength(2);
  store.open("g");
  for (const { runId } of batch) await agent.wait(runId);
  expect(store.trace()).toHaveLength(6);
});

test("cancel does not wait for a tool that ignores its signal, and the session goes on", async () => {
  const store = shop.store();
  const agent = await store.load();
  const calls = calling(["pay", { to: "a", gate: "g" }], ["look", { at: "b", gate: "g" }], ["refund", { cents: 1 }]);
  const { runId } = await agent.start(calls, inSession);
  const next = await agent.start("Next", inSession);
  await store.traced(2);
  const cancelled = await agent.cancel(runId);
  expect([cancelled.status, ...statusesOf(cancelled)]).toEqual(["cancelled", "unknown", "error", "error"]);
  expect((await agent.wait(next.runId)).output).toBe("You said: Next");
  expect(lastHistory().map(({ role }) => role)).toEqual(["user", "assistant", "tool", "tool", "tool", "user"]);
  expect((await agent.approvals()).approvals).toEqual([]);
  store.open("g");
  expect(await agent.cancel(runId)).toEqual(cancelled);
});

test("cancel keeps the text that was streamed", async () => {
  const agent = await shop.store().load();
  const events = [];
  for await (const event of agent.stream("ramble", inSession)) {
    events.push(event);
    if (event.type === "text.delta") await agent.cancel(event.runId);
  }
  expect(events.map(({ type }) => type)).toEqual(["run.started", "text.delta", "run.finished"]);
  expect(events.at(-1).result).toMatchObject({ status: "cancelled", output: "Well, " });
});

test("a message that is cancelled in the queue never reaches the model", async () => {
  const store = shop.store();
  const agent = await store.load();
  await agent.start(stuck(), inSession);
  const [dropped, kept] = await Promise.all(["Dropped", "Kept"].map((text) => agent.start(text, inSession)));
  const followed = collect(agent.events(dropped.runId));
  await agent.cancel(dropped.runId);
  expect(await followed).toMatchObject([{ type: "run.finished", result: { status: "cancelled" } }]);
  store.open("g");
  await agent.wait(kept.runId);
  expect(JSON.stringify(lastHistory())).not.toContain("Dropped");
});

test("cancelling a waiting run does not wait for a batch", async () => {
  const store = shop.store({ backgroundRuns: 1 });
  const agent = await store.load();
  const { runId } = await agent.wait((await agent.start(calling(["refund", { cents: 1 }]))).runId);
  await agent.start(stuck());
  await store.traced(1);
  expect((await agent.cancel(runId)).status).toBe("cancelled");
});

test("a steer joins the turn after the results of the calls under way", async () => {
  const store = shop.store();
  const agent = await store.load();
  const { runId } = await agent.start(stuck(), inSession);
  const queued = await agent.start("Next year", { ...inSession, startAt: "2100-01-01" });
  await store.traced(1);
  await agent.steer(runId, "One");
  await agent.steer(runId, "Two");
  store.open("g");
  expect((await agent.wait(runId)).output).toBe("You said: Two");
  expect(lastHistory().slice(2)).toMatchObject([{ content: "pay a" }, { content: "One" }, { content: "Two" }]);
  await expect(agent.steer(runId, "Late")).rejects.toMatchObject({ code: "run-ended" });
  await expect(agent.steer(queued.runId, "Early")).rejects.toMatchObject({ code: "run-not-started" });
});

test("closing while a run is being stored loses nothing and reports nothing", async () => {
  const store = shop.store();
  const first = await store.load();
  await first.run("Warm up");
  const logged = vi.spyOn(process.stderr, "write");
  let runId;
  const started = first.start("Hello", { onStored: (id) => (runId = id) }).catch(() => {});
  await first.close();
  await started;
  expect((await (await store.load()).wait(runId)).output).toBe("You said: Hello");
  expect(logged.mock.calls).toEqual([]);
  logged.mockRestore();
});

test("deleting a session ends its run, and nothing of it comes back", async () => {
  const store = shop.store();
  const server = await store.serve();
  const answer = server.api("/api/runs", { body: { input: stuck(), ...inSession } });
  await store.traced(1);
  expect((await server.api("/api/sessions/s", { method: "DELETE" })).status).toBe(204);
  expect((await answer).status).toBe(404);
  store.open("g");
  await server.run("Anew", inSession);
  expect(lastHistory()).toEqual([{ role: "user", content: "Anew" }]);
});
