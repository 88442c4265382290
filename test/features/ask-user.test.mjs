import { expect, test } from "vitest";
import { statusesOf, workshop } from "../runs/workshop.mjs";
import { calling } from "../support/model.mjs";
import { cli } from "../support/process.mjs";

const shop = workshop(
  {
    "subagents/clerk/instructions.md": "Ask.",
    "subagents/clerk/Agent.yaml": "description: Asks\ntools: [ask_user]",
  },
  "tools: [ask_user]\napprovers: [boss]\n",
);
const QUESTION = { question: "Which size?", options: ["S", "M"] };
const ASK = calling(["ask_user", QUESTION]);

test("a question outlives a kill, and its answer is the call's result", async () => {
  const store = shop.store();
  const first = await store.serve();
  const { runId, status, approvals } = await first.run(ASK);
  expect({ status, approvals }).toMatchObject({
    status: "waiting",
    approvals: [{ kind: "question", tool: "ask_user", arguments: QUESTION }],
  });
  await first.kill();
  const second = await store.serve();
  const reply = (body) => second.api(`/api/approvals/${approvals[0].id}`, { body: { decision: "approve", ...body } });
  expect((await reply({})).body.error.message).toMatch(/waits for an "answer"/);
  expect((await reply({ answer: "M", arguments: QUESTION })).status).toBe(400);
  expect((await reply({ answer: "M" })).status).toBe(200);
  expect((await reply({ answer: "S" })).status).toBe(409);
  expect(await second.ended(runId)).toMatchObject({ output: "M", toolCalls: [{ status: "ok", result: "M" }] });
});

test("the user answers, even a guest, and neither the approvers nor another user can", async () => {
  const agent = await shop.store().load();
  const user = { id: "guest" };
  const { runId, approvals } = await agent.run(calling(["delegate_to_clerk", { task: ASK }]), { user });
  const reply = (by) => agent.decide(approvals[0].id, { decision: "approve", answer: "S", user: by });
  await expect(reply({ id: "other", roles: ["boss"] })).rejects.toMatchObject({ code: "not-found" });
  expect((await agent.approvals({ user })).approvals).toMatchObject([{ kind: "question", agent: "clerk" }]);
  await reply(user);
  expect((await agent.wait(runId)).output).toBe("S");
});

test("the model is told when a question is declined or expires", async () => {
  const agent = await shop.store().load();
  const { runId, approvals } = await agent.run(ASK);
  await agent.decide(approvals[0].id, { decision: "reject", reason: "Private" });
  expect((await agent.wait(runId)).output).toMatch(/The user declined to answer. Reason: Private$/);

  const server = await shop.store({ approvalWait: "50ms" }).serve();
  const expired = await server.ended((await server.run(ASK)).runId);
  expect(statusesOf(expired)).toEqual(["rejected"]);
  expect(expired.output).toMatch(/did not answer in time/);
});

test("an answer cannot stand in for an approval", async () => {
  const agent = await shop.store().load();
  const [{ id }] = (await agent.run(calling(["refund", { cents: 1 }]))).approvals;
  await expect(agent.decide(id, { decision: "approve", answer: "no" })).rejects.toThrow(/takes no "answer"/);
});

test("the command line shows the question and takes the answer", async () => {
  const { env } = shop.store();
  const asked = await cli(shop.folder, ["invoke", ASK], { env });
  expect(asked).toMatchObject({ code: 3, stderr: expect.stringContaining("Which size? (S / M)") });
  const [, id] = /approvals answer (\S+)/.exec(asked.stderr);
  expect(await cli(shop.folder, ["approvals", "answer", id, "M"], { env })).toMatchObject({ code: 0, stdout: "M\n" });
  const called = await cli(shop.folder, ["call", "ask_user", "--question", "Why?"], { env });
  expect(called).toMatchObject({ code: 1, stderr: expect.stringContaining("needs a run") });
});
