import { test } from "node:test";
import { call, testAgent } from "agentfold/testing";

test("finds an order", async () => {
  await using agent = await testAgent({ model: [call("findOrder", { order: "a1" }), "Found."] });
  (await agent.send("Where is a1?")).assertCalled("findOrder", { order: "a1" });
});
