// More than the heap holds, in results that are each within their limit.
import { beforeAll, expect, test } from "vitest";
import { scriptedModel } from "../support/model.mjs";
import { build } from "../support/process.mjs";
import { project } from "../support/project.mjs";
import { serve } from "../support/server.mjs";

const MB = 1_000_000;
const TOOLS = `
  /** @AITool Read a text. */
  export const read = (bytes: number) => Buffer.alloc(bytes, "x").toString();

  /** @AITool Give what the interceptor turns into a text. */
  export const promise = (bytes: number) => bytes;

  /**
   * @AITool Ask.
   * @approval
   */
  export const ask = () => "yes";`;

let server;

beforeAll(async () => {
  // The message is a list of steps, each a list of calls.
  const model = await scriptedModel(({ body: { messages } }) => {
    const steps = JSON.parse(messages.find(({ role }) => role === "user").content);
    return steps[messages.filter(({ role }) => role === "assistant").length] ?? "Done";
  });
  const folder = project({
    "Agent.yaml": `name: desk\n${model.yaml}limits: { resultBytesPerRun: ${9 * MB} }\n`,
    "tools/texts.ts": TOOLS,
    "interceptors/fill.ts": `export const afterTool = ({ name, result }: { name: string; result: unknown }) =>
      name === "promise" ? { result: "x".repeat(Number(result)) } : undefined;`,
    "subagents/clerk/Agent.yaml": "description: Reads\n",
    "subagents/clerk/instructions.md": "Read.",
    "subagents/clerk/tools/texts.ts": TOOLS,
  });
  server = await serve(await build(folder), { NODE_OPTIONS: "--max-old-space-size=96" });
});

const read = (bytes) => ["read", { bytes }];
const run = (...steps) => server.run(JSON.stringify(steps));
const REFUSED = expect.stringMatching(/^error: The tool ran.*limits\.resultBytesPerRun/);
const outcomesOf = ({ toolCalls }) =>
  toolCalls.map(({ status, result }) => (status === "ok" ? result.length : `${status}: ${result.slice(0, 200)}`));

test("of the calls of one step, those past the total fail, and the run goes on", async () => {
  const result = await run(Array(32).fill(read(4 * MB)));
  expect(result).toMatchObject({ status: "completed", output: "Done" });
  expect(outcomesOf(result)).toEqual([4 * MB, 4 * MB, ...Array(30).fill(REFUSED)]);
});

test("the total covers subagents and interceptors, outlasts a wait, and spares short results", async () => {
  const delegate = ["delegate_to_clerk", { task: JSON.stringify([[read(4 * MB)], [read(4 * MB)]]) }];
  const later = [read(2 * MB), ["promise", { bytes: 2 * MB }], read(MB - 1000), read(5000), read(4000)];
  const { runId, approvals } = await run([read(4 * MB)], [delegate], [["ask"]], ...later.map((call) => [call]));
  await server.api(`/api/approvals/${approvals[0].id}`, { body: { decision: "approve" } });
  const result = await server.ended(runId);
  expect(outcomesOf(result.toolCalls[1])).toEqual([4 * MB, REFUSED]);
  expect(outcomesOf(result).slice(3)).toEqual([REFUSED, REFUSED, MB - 1000, REFUSED, 4000]);
});
