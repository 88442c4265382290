import { afterAll, expect, test, vi } from "vitest";
import * as z from "zod";
import { asParsed } from "../../src/core/json/as-parsed.ts";
import { goesBeyondJsonSchema } from "../../src/core/json/beyond-json-schema.ts";
import { collect } from "../support/server.mjs";
import { agentOn, call, open } from "./harness.mjs";

const GUARDED = { "tools/pay.ts": "/** Pay. @AITool @approval */\nexport const pay = () => 'paid';" };
const setup = await agentOn("deepseek", {}, { files: GUARDED });
const even = z.number().refine((number) => number % 2 === 0, "must be even");
const outputSchema = z.object({ total: even.transform((number) => `${number} euros`) });
const DONE = { status: "completed", data: { total: "4 euros" } };

// The clock only ever jumps ahead, since the store's does not go back.
let skipped = 0;
const now = Date.now;
vi.spyOn(Date, "now").mockImplementation(() => now() + skipped);
afterAll(() => vi.restoreAllMocks());

/** A run that waits for approval before it gives `answers`. */
async function paused(answers, options) {
  const { message } = setup.script([{ calls: [call("pay")] }, ...answers]);
  const { runId, approvals } = await setup.agent.run(message, options);
  return { message, runId, approve: (agent = setup.agent) => agent.decide(approvals[0].id, { decision: "approve" }) };
}

test("every way to ask gives one status and one value", async () => {
  const { agent } = setup;
  const { message } = setup.script(['{"total":3}', '{"total":4}']);
  const options = { outputSchema, idempotencyKey: "every" };
  const { runId } = await agent.start(message, options);
  const results = [await agent.wait(runId), await agent.get(runId), (await collect(agent.events(runId))).at(-1).result];
  await setup.restart();
  results.push(await setup.agent.get(runId), await setup.agent.run(message, options));
  results.push((await collect(setup.agent.stream(message, options))).at(-1).result);
  for (const result of results) expect(result).toMatchObject(DONE);
});

test("a value that JSON lacks keeps its type wherever the schema is given", async () => {
  const dated = { outputSchema: z.object({ day: z.string().transform((day) => new Date(day)) }) };
  const { runId } = await setup.agent.start(setup.script(['{"day":"2030-01-31"}']).message, dated);
  const day = new Date("2030-01-31");
  expect((await setup.agent.wait(runId)).data).toEqual({ day });
  await setup.restart();
  expect((await setup.agent.get(runId)).data).toEqual({ day: day.toISOString() });
  expect((await setup.agent.get(runId, dated)).data).toEqual({ day });
});

test.each([
  ["wait", ({ runId }) => setup.agent.wait(runId, { outputSchema })],
  ["retry", ({ runId }) => setup.agent.retry(runId, { outputSchema })],
  ["key", ({ message }) => setup.agent.run(message, { outputSchema, idempotencyKey: "key" })],
])("without its code no answer completes, until %s brings it", async (idempotencyKey, supply) => {
  const run = await paused(['{"total":3}', '{"total":4}'], { outputSchema, idempotencyKey });
  await setup.restart();
  await run.approve();
  await expect.poll(() => setup.agent.get(run.runId)).toMatchObject({ status: "running", output: '{"total":3}' });
  skipped += 11_000;
  expect(await setup.agent.wait(run.runId)).toMatchObject({ status: "failed", error: { code: "output-unchecked" } });
  const lenient = { outputSchema: z.object({ total: z.number() }) };
  await expect(setup.agent.wait(run.runId, lenient)).rejects.toMatchObject({ code: "invalid-request" });
  expect(await supply(run)).toMatchObject(DONE);
});

test("another process leaves the answer to the one that has the code", async () => {
  const run = await paused(['{"total":3}', '{"total":4}'], { outputSchema });
  const other = await open(setup.folder, { data: setup.data });
  await run.approve(other);
  expect(await other.wait(run.runId)).toMatchObject(DONE);
  await other.close();
});

test("a schema with no code completes in any process, with its defaults", async () => {
  const plain = z.object({ total: z.number().min(1), unit: z.string().default("euro") });
  const run = await paused(['{"total":3,"extra":1}'], { outputSchema: plain });
  await setup.restart();
  await run.approve();
  expect((await setup.agent.wait(run.runId)).data).toEqual({ total: 3, unit: "euro" });
});

const Tree = z.object({
  name: z.string().default("leaf"),
  get children() {
    return z.array(Tree);
  },
});
const Pet = z.discriminatedUnion("is", [
  z.object({ is: z.literal("cat"), lives: z.int().default(9) }),
  z.object({ is: z.literal("dog") }),
]);

test.each([
  [Tree, { children: [{ children: [], odd: 1 }] }],
  [z.array(Pet.nullable()), [{ is: "dog", lives: 1 }, { is: "cat" }, null]],
  [z.record(z.string(), z.looseObject({ to: z.email().optional() })), { a: { kept: { b: 1 } } }],
  [z.tuple([z.lazy(() => z.object({ at: z.iso.datetime().optional() })), z.any()]), [{ odd: 1 }, { kept: 1 }]],
])("JSON Schema says all of plain schema %#", (schema, value) => {
  expect(goesBeyondJsonSchema(schema)).toBe(false);
  expect(asParsed(value, z.toJSONSchema(schema, { io: "input" }))).toEqual(schema.parse(value));
});

test.each([
  z.array(z.object({ n: even.optional() })),
  z.lazy(() => z.union([z.null(), z.string().trim()])),
  z.object({}).superRefine(() => {}),
  z.record(z.string(), z.string().regex(/a/i)),
  z.coerce.number(),
  z.string().catch("x"),
  { "~standard": { vendor: "other" } },
])("schema %# has code", (schema) => expect(goesBeyondJsonSchema(schema)).toBe(true));
