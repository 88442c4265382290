import { expect, test } from "vitest";
import { obedientModel } from "../support/model.mjs";
import { cli } from "../support/process.mjs";
import { linesOf, project } from "../support/project.mjs";

const TOOLS = `import fs from "node:fs";
fs.appendFileSync("loads.log", "loaded\\n");
/** Finds an order. @AITool */ export function find(id: string) {}
/** Refunds an order. @AITool */ export function refund(id: string, cents?: number) {}
/** Audits. @AITool @hidden */ export function audit() {}`;

test.each([
  ["skills, knowledge, notes and a subagent", "notes: true\ntools: [current_time]"],
  ["tool search", "toolOptions: { search_tools: { threshold: 1, pinned: [find] } }"],
])("with %s, it shows what the model is sent and runs no code", async (_, yaml) => {
  const model = await obedientModel();
  const folder = project({
    "Agent.yaml": model.yaml + yaml,
    "tools/orders.ts": TOOLS,
    "skills/knots/SKILL.md": "---\nname: knots\ndescription: Tying bowlines.\n---\nLoop it.",
    "knowledge/birds.md": "The parrot is green.",
    "subagents/cook/instructions.md": "Cook.",
    "subagents/cook/Agent.yaml": "description: Cooks.",
    "subagents/cook/knowledge/soup.md": "Add salt.",
  });
  const { prompt, tools, subagents } = (await cli(folder, ["inspect", "--json"])).json;
  const { stdout } = await cli(folder, ["inspect"]);
  expect(linesOf(folder, "loads.log")).toEqual([]);

  await cli(folder, ["invoke", "Hello"]);
  const [sent] = model.requests;
  expect(prompt.instructions).toBe(sent.messages[0].content);
  expect(
    prompt.tools.map(({ name, description, inputSchema: parameters }) => ({ name, description, parameters })),
  ).toEqual(sent.tools.map((tool) => tool.function));
  expect(prompt.caveats).toEqual([]);
  expect(subagents[0].prompt.tools.map(({ name }) => name)).toContain("search_knowledge");
  expect(tools[1].tokens).toBeGreaterThan(tools[0].tokens);
  expect(stdout).toContain(`find(id)  ~${tools[0].tokens} tokens; tools/orders.ts:3`);
  expect(stdout).toMatch(/audit\(\) {2}~\d+ tokens; /);
  expect(stdout).toContain("Tying bowlines.");
  expect(stdout).toContain(`First request: ~${prompt.tokens} tokens`);
});
