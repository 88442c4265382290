import assert from "node:assert/strict";
import { test } from "node:test";
import { call, type TestAgent, testAgent } from "agentfold/testing";
import type { Services } from "../services.ts";

const customer = { id: "customer-1" };
const supervisor = { id: "supervisor-1", roles: ["supervisor"], attributes: {} };
const refund = (amount: number) => call("refund", { orderId: "A-1001", amount, reason: "damaged" });
const refunded = (agent: TestAgent<Services>) => agent.services.orders.find(supervisor, "A-1001").refunded;

test("a customer sees only their own orders", async () => {
  const model = [[call("listOrders"), call("findOrder", { orderId: "A-1003" })], "That one is not yours."];
  await using agent = await testAgent({ user: customer, model });
  const turn = await agent.send("Show my orders, and A-1003.");
  turn.assertCalled("listOrders", {}, { result: [{ id: "A-1002" }, { id: "A-1001" }] });
  turn.assertCalled("findOrder", {}, { status: "error", result: /no order A-1003/ });
});

test("a refund waits for a supervisor, also over a restart", async () => {
  await using agent = await testAgent<Services>({ user: customer, model: [refund(900), "I have refunded 9 euros."] });
  const waiting = (await agent.send("My bell arrived broken.")).assertWaiting("refund");
  await assert.rejects(waiting.approve({ user: customer }), { code: "forbidden" });
  await agent.restart();
  assert.equal(refunded(agent), 0);
  await waiting.approve({ user: supervisor });
  assert.equal(refunded(agent), 900);
});

test("a refund that a crash cuts short is made once", async () => {
  await using agent = await testAgent<Services>({ user: customer, model: [refund(3450), "All of it is refunded."] });
  agent.crashIn("refund");
  const turn = await (await agent.send("Everything arrived broken.")).approve({ user: supervisor });
  turn.assertCalled("refund");
  assert.equal(refunded(agent), 3450);
});

test("two refunds that wait together cannot exceed what was paid", async () => {
  await using agent = await testAgent<Services>({
    user: customer,
    model: [refund(3000), refund(3000), "Done.", "No."],
  });
  const first = await agent.send("It all broke.", { sessionId: "first" });
  const second = await agent.send("It all broke.", { sessionId: "second" });
  await first.approve({ user: supervisor });
  const turn = await second.approve({ user: supervisor });
  turn.assertCalled("refund", {}, { status: "rejected", result: /Only 450 cents/ });
  assert.equal(refunded(agent), 3000);
});

test("once a chat is handed over, the model is silent, also after a restart", async () => {
  await using agent = await testAgent({
    user: customer,
    model: [call("hand_over", { summary: "Asks about A-1001." })],
  });
  (await agent.send("I want to talk to a person.")).assertCalled("hand_over");
  await agent.restart();
  const turn = await agent.send("Is anybody there?");
  assert.deepEqual([turn.output, turn.handover], ["", { status: "waiting" }]);
});

test("the workshop cannot book a slot twice", async () => {
  const book = call("bookRepair", { slot: "Monday 09:00", orderId: "A-1001", fault: "Brakes" });
  await using agent = await testAgent({
    user: customer,
    model: [call("delegate_to_workshop", { task: "Book Monday 09:00 for A-1001." }), "See you on Monday."],
    subagents: { workshop: [book, book, "Booked."] },
  });
  const turn = await agent.send("Monday at nine suits me.");
  turn.assertCalled("bookRepair", {}, { times: 1 }).assertCalled("bookRepair", {}, { status: "error" });
});
