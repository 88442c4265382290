import assert from "node:assert/strict";
import { test } from "node:test";
import { aiToolRegistry } from "agentfold";

const tools = aiToolRegistry();
await tools.scan("tools");

test("a leap day counts", async () => {
  assert.equal(await tools.call("daysBetween", { from: "2028-02-28", to: "2028-03-01" }), 2);
});

test("a weekend does not", async () => {
  assert.equal(await tools.call("addWorkingDays", { start: "2027-01-08", days: 1 }), "2027-01-11");
});

test("a date that does not exist is refused", async () => {
  await assert.rejects(tools.call("daysBetween", { from: "2027-02-30", to: "2027-03-01" }), /from/);
});
