import path from "node:path";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { project } from "../support/project.mjs";
import { brief, diagnose, tool } from "./support.mjs";

const IMPORT = 'import type { ToolContext, WorkflowContext } from "agentfold";\n';

async function definitionOf(files) {
  const folder = project(files);
  expect(await diagnose(folder)).toEqual([]);
  return (await import(pathToFileURL(path.join(folder, ".build/app/agent.mjs")))).definition;
}

test("a tool with a WorkflowContext is a workflow, and only its agent gets the feature", async () => {
  const { tools, features, subagents } = await definitionOf({
    "Agent.yaml": "model: mock\ntools: [current_time]",
    "tools/a.ts": [
      IMPORT,
      tool("whole", "id", "id: string, flow: WorkflowContext<{ db: string }>"),
      tool("part", "id", '{ sleep }: Pick<WorkflowContext, "sleep">, id: string'),
      tool("plain", "id", "id: string, context: ToolContext"),
    ].join(""),
    "subagents/clerk/Agent.yaml": "description: Files things.",
    "subagents/clerk/instructions.md": "File things.",
    "subagents/clerk/tools/b.ts": tool("file"),
  });
  expect(tools.map((each) => [each.name, each.isWorkflow, each.bindings.map(({ from }) => from)])).toEqual([
    ["whole", true, ["argument", "context"]],
    ["part", true, ["context", "argument"]],
    ["plain", undefined, ["argument", "context"]],
  ]);
  expect(features.at(-1)).toMatchObject({ name: "workflows", config: true });
  expect(subagents.clerk.features.map(({ name }) => name)).not.toContain("workflows");
});

test("what a workflow cannot have is an error", async () => {
  const source = [
    IMPORT,
    "/** @AITool Both. */ export function both(flow: WorkflowContext, context: ToolContext) {}\n",
    "/** @AITool More. */ export function more(flow: WorkflowContext & { db: string }) {}\n",
    "/** @AITool Timed. @timeout 5s */ export function timed(flow: WorkflowContext) {}\n",
  ];
  expect(brief(await diagnose(project({ "tools/a.ts": source.join("") })))).toEqual([
    "tools/a.ts:2 error unsupported-type",
    "tools/a.ts:3 error unsupported-type",
    "tools/a.ts:4 error ineffective-annotation",
  ]);
});
