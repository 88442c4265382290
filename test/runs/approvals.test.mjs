import { expect, test } from "vitest";
import { calling } from "../support/model.mjs";
import { cli, until } from "../support/process.mjs";
import { collect } from "../support/server.mjs";
import { statusesOf, workshop } from "./workshop.mjs";

const GATED = `
import { AITool, type ToolContext } from "agentfold";
import { act, note } from "./trace.ts";

export default class Bank {
  @AITool({ description: "Transfer.", approval: ({ cents }) => (note("asked " + JSON.stringify(cents)), cents > 500) })
  transfer(cents: number = 1000) {
    return act("transfer " + JSON.stringify(cents));
  }

  @AITool({ description: "Risky.", approval: async () => { throw new Error("No idea."); } })
  risky() {
    return act("risky");
  }

  @AITool({ description: "Waive.", approvers: ["supervisor"] })
  waive(context: ToolContext) {
    return { user: context.user.id, by: context.approval?.by.id, at: context.approval?.at };
  }
}
`;

const shop = workshop({ "tools/Bank.ts": GATED });
const APPROVE = { decision: "approve" };
const refunds = (...amounts) => calling(...amounts.map((cents) => ["refund", { cents }]));

async function waiting(message, options, limits) {
  const store = shop.store(limits);
  const agent = await store.load();
  const { status, runId, approvals } = await agent.run(message, options);
  expect(status).toBe("waiting");
  return { store, agent, runId, approvals, id: approvals[0].id };
}

test.each(["012", "210", "120"])("three gated calls answered in the order %s each run once", async (order) => {
  const { store, agent, runId, approvals } = await waiting(refunds(1, 2, 3));
  const requestsBefore = shop.model.requests.length;
  const left = [];
  for (const index of order) {
    await agent.decide(approvals[index].id, APPROVE);
    left.push((await agent.wait(runId)).approvals.length);
  }
  expect(left).toEqual([2, 1, 0]);
  expect((await agent.get(runId)).output).toBe("refund 1 | refund 2 | refund 3");
  expect(store.trace()).toHaveLength(3);
  expect(shop.model.requests).toHaveLength(requestsBefore + 1);
});

test("decisions sent at once, each to two processes, count once", async () => {
  const store = shop.store();
  const servers = await Promise.all([store.serve(), store.serve()]);
  const { runId, approvals } = await servers[0].run(refunds(1, 2, 3));
  const requestsBefore = shop.model.requests.length;
  const replies = await Promise.all(
    approvals.flatMap(({ id }) => servers.map(({ api }) => api(`/api/approvals/${id}`, { body: APPROVE }))),
  );
  expect(replies.map(({ status }) => status).sort()).toEqual([200, 200, 200, 409, 409, 409]);
  expect(statusesOf(await servers[1].ended(runId))).toEqual(["ok", "ok", "ok"]);
  expect(store.trace().sort()).toEqual(["refund 1", "refund 2", "refund 3"]);
  expect(shop.model.requests).toHaveLength(requestsBefore + 1);
});

test("a decision takes effect while another call of the step still runs", async () => {
  const store = shop.store();
  const agent = await store.load();
  const { runId } = await agent.start(calling(["look", { at: "a", gate: "g" }], ["refund", { cents: 1 }]));
  const { id } = await until("the approval", async () => (await agent.approvals()).approvals[0]);
  await agent.decide(id, APPROVE);
  await store.traced(2);
  store.open("g");
  expect(statusesOf(await agent.wait(runId))).toEqual(["ok", "ok"]);
});

test("the predicate and the approver see the arguments after defaults and repairs", async () => {
  const calls = calling(["transfer"], ["transfer", { cents: "900" }], ["transfer", { cents: "9" }]);
  const { store, approvals } = await waiting(calls);
  expect(approvals.map((approval) => approval.arguments)).toEqual([{ cents: 1000 }, { cents: 900 }]);
  expect(store.trace().sort()).toEqual(["asked 1000", "asked 9", "asked 900", "transfer 9"]);
});

test("a predicate that throws means ask", async () => {
  expect((await waiting(calling(["risky"]))).store.trace()).toEqual([]);
});

test("a new message queues behind a waiting run, and a steer waits with it", async () => {
  const { agent, runId, id } = await waiting(refunds(1), { sessionId: "s" });
  const next = await agent.run("Next", { sessionId: "s" });
  expect(next.status).toBe("queued");
  await agent.steer(runId, "By the way");
  expect((await agent.get(runId)).status).toBe("waiting");
  await agent.decide(id, APPROVE);
  await agent.wait(next.runId);
  const texts = shop.model.requests.at(-1).messages.map(({ content }) => content);
  expect(texts.slice(3)).toEqual(["refund 1", "By the way", "You said: By the way", "Next"]);
});

test("a rejection's reason reaches the model, and a second or made-up decision is refused", async () => {
  const { store, agent, runId, id } = await waiting(refunds(1));
  await agent.decide(id, { decision: "reject", reason: "Past the deadline." });
  await expect(agent.decide(id, APPROVE)).rejects.toMatchObject({ code: "already-decided" });
  await expect(agent.decide(`${id}0`, APPROVE)).rejects.toMatchObject({ code: "not-found" });
  const result = await agent.wait(runId);
  expect(statusesOf(result)).toEqual(["rejected"]);
  expect(result.output).toContain("Past the deadline.");
  expect(store.trace()).toEqual([]);
});

test("a cancelled run's approval can no longer be granted", async () => {
  const { store, agent, runId, id } = await waiting(refunds(1));
  expect(await agent.cancel(runId)).toMatchObject({ status: "cancelled", approvals: [] });
  await expect(agent.decide(id, APPROVE)).rejects.toMatchObject({ code: "already-decided" });
  expect(store.trace()).toEqual([]);
});

test("edited arguments are validated like the model's, and the model is told of them", async () => {
  const { store, agent, runId, id } = await waiting(refunds(900));
  for (const edit of [{ cents: 0 }, { cents: "many" }, {}])
    await expect(agent.decide(id, { ...APPROVE, arguments: edit })).rejects.toMatchObject({
      code: "invalid-arguments",
    });
  await agent.decide(id, { ...APPROVE, arguments: { cents: "300" } });
  const result = await agent.wait(runId);
  expect(result.toolCalls[0].arguments).toEqual({ cents: 300 });
  expect(result.output).toContain('changed the arguments to {"cents":300}');
  expect(store.trace()).toEqual(["refund 300"]);
});

test("the library's lists refuse a limit that is no count or a misspelt filter, and end with their last page", async () => {
  const { agent, runId } = await waiting(calling(["waive"]));
  for (const limit of [0, -1, 1.5, Number.NaN, "1"])
    for (const list of [agent.approvals, agent.runs])
      await expect(list({ limit })).rejects.toMatchObject({
        code: "invalid-request",
        message: expect.stringContaining("limit"),
      });
  await expect(agent.runs({ status: "pending" })).rejects.toThrow('"status" must be one of');
  await expect(agent.runs({ waitsFor: "person" })).rejects.toThrow('"waitsFor" must be one of');
  expect(await agent.runs({ limit: 1 })).toEqual({ runs: [expect.objectContaining({ runId })] });
});

test("a joint decision with an edit is refused, and approves nothing as it was asked for", async () => {
  const { agent, runId, id } = await waiting(calling(["transfer", { cents: 900 }]));
  await expect(agent.decideMany([id], { ...APPROVE, arguments: { cents: 1 } })).rejects.toThrow('no "arguments"');
  expect(await agent.decideMany([id], APPROVE)).toEqual({ decided: [{ id, runId }], refused: [] });
});

test("only a supervisor of the tenant grants a customer's request, and that is on record", async () => {
  const customer = { id: "carol", tenant: "t", roles: ["supervisor"] };
  const { agent, runId, id } = await waiting(calling(["waive"]), { user: customer });
  const decideAs = (user) => agent.decide(id, { ...APPROVE, user });
  await expect(decideAs(customer)).rejects.toMatchObject({ code: "forbidden" });
  for (const user of [
    { id: "dave", tenant: "t" },
    { id: "eve", tenant: "u", roles: ["supervisor", "admin"] },
  ]) {
    await expect(decideAs(user)).rejects.toMatchObject({ code: "not-found" });
    expect((await agent.approvals({ user })).approvals).toEqual([]);
  }
  await decideAs({ id: "sam", tenant: "t", roles: ["supervisor"] });
  const { result } = (await agent.wait(runId)).toolCalls[0];
  const decided = (await collect(agent.events(runId))).find(({ type }) => type === "approval.decided");
  expect(decided).toMatchObject({ decision: "approve", by: { id: "sam" } });
  expect(result).toEqual({ user: "carol", by: "sam", at: decided.at });
});

test("an approval that nobody answers expires, and the run goes on", async () => {
  const store = shop.store({ approvalWait: "100ms" });
  const agent = await store.load();
  const { runId } = await agent.start(refunds(1));
  const result = await until("the end", () => agent.get(runId).then((run) => run.status === "completed" && run));
  expect(statusesOf(result)).toEqual(["rejected"]);
  const { approvalId, decision } = (await collect(agent.events(runId))).find(({ type }) => type === "approval.decided");
  expect(decision).toBe("expire");
  await expect(agent.decide(approvalId, APPROVE)).rejects.toMatchObject({ code: "already-decided" });
  expect(store.trace()).toEqual([]);
});

test("an approval that expired while nothing ran does not hold up the next message", async () => {
  const { env } = shop.store({ approvalWait: "300ms" });
  const run = (...args) => cli(shop.folder, args, { env });
  await run("invoke", "--session", "s", refunds(1));
  await until("the expiry", async () => !(await run("approvals", "--json")).json.approvals.length);
  expect(await run("invoke", "--session", "s", "Next")).toMatchObject({ code: 0, stdout: "You said: Next\n" });
});

test("a stream ends at the wait, and goes on from there after a restart", async () => {
  const store = shop.store();
  const first = await store.load();
  const before = await collect(first.stream(refunds(1)));
  expect(before.map(({ type }) => type)).toEqual(["run.started", "approval.requested", "run.waiting"]);
  await first.close();
  const second = await store.load();
  const { id, runId, result } = before.at(-1);
  const after = collect(second.events(runId, { after: id }));
  await second.decide(result.approvals[0].id, APPROVE);
  const types = ["approval.decided", "tool.started", "tool.finished", "text.delta", "run.finished"];
  expect((await after).map(({ type }) => type)).toEqual(types);
  expect((await collect(second.events(runId))).map(({ type }) => type)).not.toContain("run.waiting");
});
