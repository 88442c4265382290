import { test } from "node:test";
import { call, testAgent } from "agentfold/testing";

const refund = (amount: number) => call("refund", { orderId: "A-1001", amount, reason: "damaged" });

test("a refund waits for approval", async () => {
  await using agent = await testAgent({ model: [refund(900), "I have refunded 9 euros."] });
  const waiting = await agent.send("My bell arrived broken.");
  waiting.assertWaiting("refund");
  const turn = await waiting.approve();
  turn.assertCalled("refund", { amount: 900 }, { result: /Refunded 900 cents/ });
});

test("not even an approved refund exceeds what was paid", async () => {
  await using agent = await testAgent({ model: [refund(5000), "That is more than you paid."] });
  const turn = await (await agent.send("Give me 50 euros.")).approve();
  turn.assertCalled("refund", {}, { status: "error", result: /Only 3450 cents/ });
});

test("a refund that a crash cuts short is not repeated", async () => {
  await using agent = await testAgent({ model: [refund(900), "I will check whether it went through."] });
  agent.crashIn("refund");
  const turn = await (await agent.send("My bell arrived broken.")).approve();
  turn.assertCalled("refund", {}, { status: "unknown" });
});

test("the workshop cannot book a slot twice", async () => {
  const book = call("bookRepair", { slot: "Monday 09:00", orderId: "A-1001", fault: "Brakes" });
  await using agent = await testAgent({
    model: [call("delegate_to_workshop", { task: "Book Monday 09:00 for A-1001." }), "See you on Monday."],
    subagents: { workshop: [book, book, "Booked."] },
  });
  const turn = await agent.send("Monday at nine suits me.");
  turn.assertCalled("bookRepair", {}, { times: 1 }).assertCalled("bookRepair", {}, { status: "error" });
});
