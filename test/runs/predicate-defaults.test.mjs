import { loadAgent } from "agentfold";
import { beforeAll, expect, test } from "vitest";
import { cleanUp, project } from "../support/project.mjs";

const TOOLS = `import { AITool } from "agentfold";
export class Refunds {
  @AITool({ description: "Refund.", approval: ({ cents }) => cents > 500 })
  computed(cents = Math.round(900)) { return cents; }

  @AITool({ description: "Refund.", approval: ({ order }) => order.cents > 500 })
  nested({ order: { cents = 900 } }: { order: { cents?: number } }) { return cents; }
}`;

let agent;
beforeAll(async () => {
  agent = await loadAgent(project({ "tools/Refunds.ts": TOOLS }));
  cleanUp(agent.close);
});

test.each([
  ["computed {}", "waiting"],
  ['computed {"cents":100}', "completed"],
  ['nested {"order":{}}', "waiting"],
  ['nested {"order":{"cents":100}}', "completed"],
])("a default that the predicate cannot be shown makes the call ask: %s is %s", async (message, status) => {
  expect((await agent.run(message)).status).toBe(status);
});
