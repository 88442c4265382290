import { test } from "node:test";
import { call, testAgent } from "agentfold/testing";

test("greets by name", async () => {
  await using agent = await testAgent({ model: [call("sayHello", { name: "Ada" }), "Hello, Ada!"] });
  const turn = await agent.send("Please greet Ada.");
  turn.assertCalled("sayHello", { name: "Ada" }, { result: "Hello, Ada!" });
});
