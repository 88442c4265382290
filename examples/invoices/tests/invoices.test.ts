import assert from "node:assert/strict";
import { test } from "node:test";
import { crashAtEveryStep, testAgent } from "agentfold/testing";

const bill = { number: "7", order: "PO-1001", iban: "DE02120300000000202051", cents: 12_000 };
const receipt = { bookedAt: new Date("2030-01-31T09:00:00Z") };
const clerk = { id: "carl" };
const manager = { id: "mia", roles: ["manager"] };

test("an uploaded invoice is paid, and the bank confirms it", async () => {
  await using agent = await testAgent({ model: [JSON.stringify(bill)] });
  const files = [{ name: "invoice.txt", mediaType: "text/plain", data: "Invoice 7 for PO-1001: 120.00 EUR" }];
  const waiting = await agent.run("payInvoice", { file: "invoice.txt" }, { files });
  const turn = await waiting.signal("bank:T-7", receipt);
  turn.assertCalled("pay", { cents: 12_000 }, { times: 1 }).assertNotCalled("reverse");
  turn.assertData({ paid: true, ...receipt });
});

test("only a manager can approve a payment over the limit", async () => {
  await using agent = await testAgent({ steps: { "find order": { iban: bill.iban, limit: 100 } } });
  const waiting = await agent.run("payBill", bill);
  waiting.assertWaiting("approve").assertNotCalled("pay");
  await assert.rejects(waiting.approve({ user: clerk }));
  const turn = await waiting.approve({ user: manager });
  turn.assertCalled("pay");
});

test("nothing is paid into a strange account that the manager rejects", async () => {
  await using agent = await testAgent();
  const waiting = await agent.run("payBill", { ...bill, iban: "DE02100500000054540402" });
  const turn = await waiting.reject("That is not their account.", { user: manager });
  turn.assertFailed().assertNotCalled("pay");
});

test("a payment is reversed after three days with no word from the bank", async () => {
  await using agent = await testAgent();
  const waiting = await agent.run("payBill", bill);
  const later = await waiting.skip("2d");
  later.assertWaiting("bank:T-7");
  const turn = await later.skip("1d");
  turn.assertCalled("reverse", { paymentId: "T-7" }).assertData({ paid: false });
});

test("cancelling reverses the payment", async () => {
  await using agent = await testAgent();
  const waiting = await agent.run("payBill", bill);
  const turn = await waiting.cancel();
  turn.assertCalled("reverse");
});

test("no crash pays twice or changes the outcome", async () => {
  const runs = await crashAtEveryStep({}, async (agent) => {
    const waiting = await agent.run("payBill", bill);
    await waiting.skip("3d");
  });
  // Only in the middle of a payment can nobody know what happened. The run then fails, for a person to look into.
  const unknown = runs.flatMap(({ isUnknown, step, turn }) => (isUnknown ? [[step, turn.status]] : []));
  assert.deepEqual(unknown, [["pay", "failed"]]);
});
