import { expect, test } from "vitest";
import { ACTS, statusesOf, workshop } from "../runs/workshop.mjs";
import { testOnce } from "../support/database.mjs";
import { calling } from "../support/model.mjs";
import { build, cli } from "../support/process.mjs";
import { project } from "../support/project.mjs";
import { collect, eventsOf } from "../support/server.mjs";

const EXTRAS = `
import type { ToolContext } from "agentfold";

/** @AITool Draw. */
export async function draw(context: ToolContext) {
  context.progress("drawing");
  await context.attach({ name: "plan.txt", mediaType: "text/plain", data: "plan" });
  return { user: context.user.id, services: context.services, runId: context.runId };
}`;

const GUARD = `
export const beforeRun = ({ input }) => (input === "secret" ? { refuse: "Not that." } : undefined);
export const beforeTool = ({ arguments: args }, { services }) =>
  args.to === "thief" ? { refuse: "Refused by " + services.of } : undefined;`;

const actsAt = (depth) => ACTS.replace("./trace.ts", `${"../".repeat(depth * 2 + 1)}tools/trace.ts`);
const agentAt = (folder, depth, settings = "") => ({
  [`${folder}/instructions.md`]: `You are ${folder}.`,
  [`${folder}/Agent.yaml`]: `description: Works in ${folder}\n${settings}`,
  [`${folder}/tools/acts.ts`]: actsAt(depth),
  [`${folder}/tools/extras.ts`]: EXTRAS,
});

const shop = workshop(
  {
    ...agentAt("subagents/clerk", 1),
    ...agentAt("subagents/clerk/subagents/runner", 2),
    ...agentAt("subagents/buyer", 1, "subAgents: [clerk]\napprovers: [boss]\nlimits: { resultCharacters: 500 }\n"),
    "subagents/buyer/services.ts": 'export default () => ({ of: "buyer" });',
    "services.ts": 'export default () => ({ of: "root" });',
    "interceptors/guard.ts": GUARD,
  },
  "expose: [look]\n",
);

const LATER = { background: true };
const to = (name, ...calls) => [`delegate_to_${name}`, { task: calling(...calls) }];
const approve = (server, { id }, more = {}, options = {}) =>
  server.api(`/api/approvals/${id}`, { ...options, body: { decision: "approve", ...more } });

testOnce(
  "a subagent has its own prompt and tools, sees only its task, and its usage counts on the parent",
  async () => {
    const server = await shop.store().serve();
    const before = shop.model.requests.length;
    const result = await server.run(calling(to("clerk", ["look", { at: "a" }])));
    expect(result).toMatchObject({
      status: "completed",
      output: "look a",
      usage: { inputTokens: 40, outputTokens: 20 },
    });
    expect(result.toolCalls).toMatchObject([
      { name: "delegate_to_clerk", toolCalls: [{ name: "look", status: "ok" }] },
    ]);
    const [parent, child, , last] = shop.model.requests.slice(before);
    const delegations = ({ tools }) =>
      tools.map((tool) => tool.function.name).filter((name) => /^dele|draw/.test(name));
    expect(delegations(parent)).toEqual(["delegate_to_buyer", "delegate_to_clerk"]);
    expect(delegations(child)).toEqual(["draw", "delegate_to_runner"]);
    expect(child.messages.map(({ content }) => content)).toEqual(["You are subagents/clerk.", '[["look",{"at":"a"}]]']);
    expect(last.messages.map(({ role }) => role)).toEqual(["system", "user", "assistant", "tool"]);
    expect((await server.api("/api/sessions")).body.sessions).toHaveLength(1);
  },
);

test("delegations run side by side, also to a shared sibling", async () => {
  const store = shop.store();
  const server = await store.serve();
  const pay = (name) => ["pay", { to: name, gate: "g" }];
  const answer = server.run(calling(to("clerk", pay("a")), to("clerk", pay("b")), to("buyer", to("clerk", pay("c")))));
  await store.traced(3);
  store.open("g");
  expect((await answer).output).toBe("pay a | pay b | pay c");
});

test("its calls, progress and files show on the parent's stream, which can be resumed anywhere", async () => {
  const server = await shop.store().serve();
  const body = { input: calling(to("clerk", to("runner", ["draw"]))), stream: true };
  const events = await collect(eventsOf(await server.send("/api/runs", { body })));
  expect(events.map(({ type, agent }) => `${type} ${agent ?? ""}`.trim())).toEqual([
    "run.started",
    "tool.started",
    "tool.started clerk",
    "tool.started clerk/runner",
    "tool.progress clerk/runner",
    "file.created clerk/runner",
    "tool.finished clerk/runner",
    "tool.finished clerk",
    "tool.finished",
    "text.delta",
    "run.finished",
  ]);
  expect(events.slice(2, 5).map(({ parentCallId }) => parentCallId)).toEqual([1, 2, 2].map((at) => events[at].callId));
  const { result } = events.at(-1);
  expect(JSON.parse(result.output)).toEqual({ user: "local", services: { of: "root" }, runId: result.runId });
  const headers = { "last-event-id": events[5].id };
  const rest = await collect(eventsOf(await server.send(`/api/runs/${result.runId}/events`, { headers })));
  expect(rest).toEqual(events.slice(6));

  const fork = await server.api(`/api/sessions/${result.sessionId}/fork`, { body: {} });
  await server.api(`/api/sessions/${result.sessionId}`, { method: "DELETE" });
  expect((await server.api(`/api/files/${result.files[0].id}`)).text).toBe("plan");
  expect((await server.api(`/api/sessions/${fork.body.id}`)).body.messages[1].files).toEqual(result.files);
});

test("a kill during a subagent's tools loses nothing, and repeats only the idempotent one", async () => {
  const store = shop.store();
  const first = await store.serve();
  const gated = to("runner", ["pay", { to: "b", gate: "g" }], ["look", { at: "c", gate: "g" }]);
  const before = shop.model.requests.length;
  const { runId } = await first.run(calling(to("clerk", gated)), LATER);
  await store.traced(2);
  await first.kill();
  store.open("g");
  const result = await (await store.serve()).ended(runId);
  expect(statusesOf(result.toolCalls[0].toolCalls[0])).toEqual(["unknown", "ok"]);
  expect(store.trace().sort()).toEqual(["look c", "look c", "pay b"]);
  expect(shop.model.requests.length - before).toBe(6);
});

test("a kill during its approval loses nothing, and an edit is checked against the subagent's tool", async () => {
  const store = shop.store();
  const first = await store.serve();
  const waiting = await first.run(calling(to("clerk", ["pay", { to: "a" }], to("runner", ["refund", { cents: 5 }]))));
  expect(waiting).toMatchObject({ status: "waiting", approvals: [{ tool: "refund", agent: "clerk/runner" }] });
  await first.kill();
  const second = await store.serve();
  const [listed] = (await second.api("/api/approvals")).body.approvals;
  expect(listed).toMatchObject({ ...waiting.approvals[0], runId: waiting.runId });
  expect((await approve(second, listed, { arguments: { cents: 0 } })).status).toBe(400);
  expect((await approve(second, listed, { arguments: { cents: 3 } })).status).toBe(200);
  const { output } = await second.ended(waiting.runId);
  expect(output).toBe('pay a | [The approver changed the arguments to {"cents":3}]\nrefund 3');
  expect(store.trace()).toEqual(["pay a", "refund 3"]);
});

test("a decision reaches a subagent while it and its sibling are busy", async () => {
  const store = shop.store();
  const server = await store.serve();
  const busy = (name) => ["pay", { to: name, gate: "g" }];
  const input = calling(to("clerk", busy("a"), ["refund", { cents: 1 }]), to("clerk", busy("b")));
  const { runId } = await server.run(input, LATER);
  for await (const { approval } of eventsOf(await server.send(`/api/runs/${runId}/events`))) {
    if (!approval) continue;
    await approve(server, approval);
    break;
  }
  await store.traced(3);
  store.open("g");
  expect((await server.ended(runId)).output).toBe("pay a | refund 1 | pay b");
});

test("its approval expires like any other", async () => {
  const server = await shop.store({ approvalWait: "50ms" }).serve();
  const { runId } = await server.run(calling(to("clerk", ["refund", { cents: 1 }])), LATER);
  expect((await server.ended(runId)).output).toMatch(/Nobody approved/);
});

test("cancelling the parent stops every subagent, and the next turn is told what they had done", async () => {
  const store = shop.store();
  const server = await store.serve();
  const stuck = to("clerk", ["pay", { to: "a", gate: "never" }], ["refund", { cents: 1 }]);
  const { runId, sessionId } = await server.run(calling(stuck, ["delegate_to_buyer", { task: "ramble" }]), LATER);
  await store.traced(1);
  const { body } = await server.api(`/api/runs/${runId}/cancel`, { body: {} });
  expect(body).toMatchObject({ status: "cancelled", approvals: [] });
  expect(statusesOf(body.toolCalls[0])).toEqual(["unknown", "error"]);
  expect(body.toolCalls[0].result).toMatch(/cancelled before clerk had finished.*\n- pay .*"a".*: unknown$/);
  expect((await server.api("/api/approvals")).body.approvals).toEqual([]);
  expect((await server.run("Hello", { sessionId })).output).toBe("You said: Hello");
});

test("a run that waits in a subagent can be cancelled", async () => {
  const store = shop.store();
  const server = await store.serve();
  const { runId, approvals } = await server.run(calling(to("clerk", ["refund", { cents: 1 }])));
  const { body } = await server.api(`/api/runs/${runId}/cancel`, { body: {} });
  expect(body).toMatchObject({ status: "cancelled", toolCalls: [{ toolCalls: [{ status: "error" }] }] });
  expect((await approve(server, approvals[0])).status).toBe(409);
  expect(store.trace()).toEqual([]);
});

test("on SIGTERM its call finishes, and the next process does the rest", async () => {
  const store = shop.store({ shutdownGrace: "20s" });
  const first = await store.serve();
  const { runId } = await first.run(calling(to("clerk", ["pay", { to: "a", gate: "g" }])), LATER);
  await store.traced(1);
  const exited = first.kill("SIGTERM");
  await expect.poll(() => first.app.stderr).toContain("stopping");
  store.open("g");
  expect(await exited).toBe(0);
  expect(await (await store.serve()).ended(runId)).toMatchObject({ status: "completed", output: "pay a" });
  expect(store.trace()).toEqual(["pay a"]);
});

test("a call of unknown outcome needs approval when another subagent repeats it", async () => {
  const store = shop.store();
  const first = await store.serve();
  const { runId } = await first.run(`${calling(to("clerk", ["pay", { to: "a", gate: "g" }]))} again`, LATER);
  await store.traced(1);
  await first.kill();
  const result = await (await store.serve()).reach(runId, ["waiting"]);
  expect(result.approvals).toMatchObject([{ tool: "pay", agent: "clerk" }]);
  expect(store.trace()).toEqual(["pay a"]);
});

testOnce("the interceptors above it guard its tools, with their own services", async () => {
  const store = shop.store();
  const server = await store.serve();
  const { output } = await server.run(calling(to("buyer", ["pay", { to: "thief" }], ["draw"])));
  expect(output).toMatch(/Refused by root.*"of":"buyer"/);
  expect(store.trace()).toEqual([]);
});

test("it pages through its own long result, under its own limit", async () => {
  const server = await shop.store().serve();
  const { output } = await server.run(calling(to("buyer", ["fill", { text: "ab", times: 400 }])));
  expect(output).toMatch(/read_result/);
  expect(output.length).toBeLessThan(800);
});

testOnce("a member can address a subagent, behind the root's interceptors", async () => {
  const { env } = shop.store();
  const invoke = (agent, input) => cli(shop.folder, ["invoke", "--agent", agent, input, "--json"], { env });
  expect(JSON.parse((await invoke("buyer", calling(["draw"]))).json.output).services).toEqual({ of: "buyer" });
  expect((await invoke("clerk/runner", "secret")).json.error).toEqual({ code: "refused", message: "Not that." });
  expect(await invoke("nobody", "Hi")).toMatchObject({ code: 1, stderr: expect.stringContaining("no such agent") });
});

async function runAsGuest(agent, input) {
  const handler = agent.handler({ authenticate: () => ({ id: "guest", roles: [], attributes: {} }) });
  const request = { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify({ input }) };
  return (await handler(new Request("http://host/api/runs", request))).json();
}

test("a guest's identity passes down, a subagent's approvers decide, and only exposed calls show", async () => {
  const agent = await shop.store().load();
  const user = { id: "guest" };
  await expect(agent.run("Hi", { user, agent: "clerk" })).rejects.toMatchObject({ code: "not-found" });
  const input = calling(to("buyer", ["draw"], ["look", { at: "open" }], ["refund", { cents: 777 }]));
  const seen = await runAsGuest(agent, input);
  expect(seen.toolCalls[0].toolCalls.map(({ result }) => result)).toEqual([undefined, "look open", undefined]);
  expect(JSON.stringify(seen)).not.toMatch(/"cents|"services/);
  const [{ id }] = seen.approvals;
  await expect(agent.decide(id, { decision: "approve", user })).rejects.toMatchObject({ code: "forbidden" });
  await agent.decide(id, { decision: "approve", user: { id: "b", roles: ["boss"] } });
  expect((await agent.wait(seen.runId)).output).toMatch(/"user":"guest".*refund 777$/);
});

testOnce("the parent's token limit bounds its subagents, and the parent is told of a failure", async () => {
  const files = (settings) => ({
    ...shop.files,
    "Agent.yaml": shop.model.yaml + settings,
    "subagents/clerk/Agent.yaml": "description: Clerk\nlimits: { tokensPerRun: 1000 }",
    "subagents/buyer/Agent.yaml": "description: Buyer\nlimits: { tokensPerRun: 10 }",
  });
  const store = shop.store();
  const server = await store.serve({}, await build(project(files("limits: { tokensPerRun: 40 }"))));
  const failed = await server.run(calling(to("buyer", ["pay", { to: "a" }])));
  expect(failed.output).toBe(
    'Error: buyer could not finish (token-limit). It had made these calls:\n- pay {"to":"a"}: ok',
  );
  const stopped = await server.run(calling(to("clerk", to("runner", ["pay", { to: "b" }]))));
  expect(stopped).toMatchObject({ status: "failed", error: { code: "token-limit" }, usage: { inputTokens: 30 } });
});

testOnce("an exposed delegation that fails does not show a guest the subagent's hidden calls", async () => {
  const files = {
    ...shop.files,
    "Agent.yaml": `${shop.model.yaml}expose: [delegate_to_buyer, draw]`,
    "subagents/buyer/Agent.yaml": "description: Buyer\nlimits: { tokensPerRun: 10 }",
  };
  const folder = project(files);
  expect((await cli(folder, ["build"])).stderr).not.toMatch(/expose/);
  const agent = await shop.store().load(folder);
  const { toolCalls } = await runAsGuest(agent, calling(to("buyer", ["pay", { to: "a" }])));
  expect(toolCalls).toMatchObject([{ status: "error", arguments: { task: expect.any(String) } }]);
  expect(toolCalls[0]).not.toHaveProperty("result");
});

test("a build that removes the subagent ends its wait without running its call", async () => {
  const store = shop.store();
  const first = await store.serve();
  const refunds = [1, 2].map((cents) => ["refund", { cents }]);
  const delegated = await first.run(calling(to("clerk", ...refunds)));
  const addressed = await first.run(calling(refunds[0]), { agent: "clerk" });
  await first.kill();
  const files = Object.entries(shop.files).filter(([name]) => !name.startsWith("subagents/"));
  const second = await store.serve({}, await build(project(Object.fromEntries(files))));
  for (const { approvals } of [delegated, addressed]) await approve(second, approvals[0]);
  expect(statusesOf(await second.ended(delegated.runId))).toEqual(["unknown"]);
  expect((await second.ended(addressed.runId)).error.message).toBe("The subagent clerk no longer exists.");
  expect((await second.api("/api/approvals")).body.approvals).toEqual([]);
  expect(store.trace()).toEqual([]);
});
