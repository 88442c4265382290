import path from "node:path";
import { project, write } from "../support/project.mjs";

const TOOLS = `
import fs from "node:fs";
import type { ToolContext } from "agentfold";

const note = (line: string) => fs.appendFileSync(EFFECTS, line + "\\n");
let count = 0;

/** @AITool Look up an order.
 * @idempotent */
export function findOrder(orderId: string) {
  note("find " + orderId);
  if (orderId === "none") throw new Error("No such order.");
  return { orderId, paid: 900, status: "delivered" };
}

/** @AITool Refund an order.
 * @approval */
export function refund(orderId: string, /** @integer */ amount: number) {
  note("refund " + amount);
  return "Refunded " + amount;
}

/** @AITool Send a mail. */
export function mail(to: string) {
  note("mail " + to);
}

/** @AITool Count. */
export const next = (context: ToolContext<{ step?: number }>) => (count += context.services?.step ?? 1);
`;

/** An agent with a subagent, whose tools note in effects.log that they really ran. */
export function desk(files = {}) {
  const folder = project({
    "subagents/checker/Agent.yaml": "description: Checks facts\n",
    "subagents/checker/instructions.md": "Check.\n",
    "subagents/checker/tools/check.ts":
      "/** @AITool Check.\n * @approval */\nexport const verify = (claim: string) => claim.length > 3;\n",
    ...files,
  });
  return write(folder, { "tools/desk.ts": TOOLS.replace("EFFECTS", JSON.stringify(path.join(folder, "effects.log"))) });
}
