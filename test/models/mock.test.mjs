import { beforeAll, expect, test } from "vitest";
import { open, projectWith } from "./harness.mjs";

const DRAW = `
import type { ToolContext } from "agentfold";
/** Draw. @AITool */
export async function draw(context: ToolContext) {
  await context.attach({ name: "a.png", mediaType: "image/png", data: new Uint8Array(1), toModel: true });
  return "drawn";
}`;

let agent;
beforeAll(async () => {
  agent = await open(projectWith({}, { "tools/draw.ts": DRAW }));
});

test.each([
  ["add a=1 b=2", "add returned: 3"],
  ['add {"a": 1}', "add returned: 11"],
  ["  ping\n", "ping returned: pong"],
  ["echo text=Ada Lovelace count=2", 'echo returned: {"text":"Ada Lovelace","count":2}'],
  ['echo text="a=b \\"c\\" d=e" items=[1, 2]', 'echo returned: {"items":[1,2],"text":"a=b \\"c\\" d=e"}'],
  ["echo text=007 id=1234567890123456789", 'echo returned: {"text":"007","id":"1234567890123456789"}'],
  ["echo text=null count=null", 'echo returned: {"text":"null"}'],
  ["draw", "draw returned: drawn"],
])("%j calls the tool and reports its result", async (message, output) => {
  expect((await agent.run(message)).output).toBe(output);
});

test.each(["add a=many", 'add {"a":'])("%j reports the failure", async (message) => {
  expect((await agent.run(message)).output).toMatch(/^add failed: /);
});

test.each(["Hello", "add up my bill", "nothing a=1", "[1, 2]"])("%j gets an introduction", async (message) => {
  const { output, toolCalls } = await agent.run(message);
  expect(toolCalls).toEqual([]);
  expect(output).toMatch(/not a language model.*add a=… b=….*Add two numbers.*Agent\.yaml/s);
});

test("reports the result as its closing answer at the step limit", async () => {
  const limited = await open(projectWith({ model: "mock", limits: { steps: 1 } }));
  expect(await limited.run("ping")).toMatchObject({ output: "ping returned: pong", error: { code: "step-limit" } });
});
