// The agent that the tests of `chat` talk to.
import { chunk, ending, lastResults, scriptedModel } from "../support/model.mjs";
import { build } from "../support/process.mjs";
import { project } from "../support/project.mjs";

const TOOLS = `
import fs from "node:fs";
import type { ToolContext } from "agentfold";

/** @AITool Finds an order. */
export function findOrder(id: string) {
  console.log("looking for " + id);
  return { id, item: "Teapot" };
}

/**
 * Refunds an order.
 * @AITool
 * @approval
 */
export function refund(id: string, cents: number) {
  fs.appendFileSync("refunds.txt", id + " " + cents + "\\n");
  return "refunded " + cents;
}

/**
 * Closes the shop.
 * @AITool
 * @approvers boss
 */
export const close = () => "closed";

/** @AITool Says the text back. */
export const echo = (text: string) => text;

/** @AITool Makes a report. */
export async function report(context: ToolContext) {
  await context.attach({ name: "report.txt", mediaType: "text/plain", data: "all is well" });
  return "attached";
}
`;

export const MARKDOWN = `# Your order

It holds **one** teapot, see [the shop](https://shop.example/teapot). It costs $5 or $6.

| Item | Price |
| --- | --- |
| 急須 🍵 | 5 |

- first
- second

\`\`\`js
const tea = brew();
\`\`\``;

/** `replies` maps a message to its answer. "hold" streams until `model.release()`. Calls are made as by `obedientModel`. */
export async function buildChatAgent(replies = {}, files = {}) {
  const model = await scriptedModel(async ({ body, last, response }) => {
    if (last.role === "tool") return `Result: ${lastResults(body).join(" | ")}`;
    const said = typeof last.content === "string" ? last.content : JSON.stringify(last.content);
    if (said.startsWith("[[")) return JSON.parse(said);
    if (said !== "hold") return replies[said] ?? `You said: ${said}`;
    response.write(chunk({ content: "The first half" }));
    await new Promise((resolve) => {
      model.release = resolve;
    });
    response.end(chunk({ content: " and the second." }) + ending());
  });
  const folder = project({
    "Agent.yaml": `name: shop\n${model.yaml}tools: [ask_user]\nprofiles:\n  fast: { model: local/small }\n`,
    "tools/shop.ts": TOOLS,
    "commands/review.md": "---\ndescription: Review an order\n---\nReview {{order}}.",
    "subagents/clerk/instructions.md": "Look things up.",
    "subagents/clerk/Agent.yaml": "description: Looks things up",
    "subagents/clerk/tools/stock.ts": "/** @AITool Counts. */\nexport const stock = () => 12;",
    ...files,
  });
  return { folder: await build(folder), model };
}
