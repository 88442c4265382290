// Each reply is of 1,000 fresh, 97,000 cached and 2,000 newly cached tokens, and of 100 out, 40 of them reasoning.
import { beforeAll, expect, test } from "vitest";
import { formatCost } from "../../src/core/text/figures.ts";
import { testOnce } from "../support/database.mjs";
import { chunk, scriptedModel, sse } from "../support/model.mjs";
import { build, cli } from "../support/process.mjs";
import { project } from "../support/project.mjs";
import { serve } from "../support/server.mjs";
import { startCollector } from "../telemetry/collector.mjs";

const usageOf = (replies) => ({
  inputTokens: 100_000 * replies,
  cacheReadTokens: 97_000 * replies,
  cacheWriteTokens: 2000 * replies,
  outputTokens: 100 * replies,
  reasoningTokens: 40 * replies,
});
const costOf = (replies) => expect.closeTo(0.0411 * replies, 6);
const ON_THE_WIRE = {
  prompt_tokens: 100_000,
  prompt_tokens_details: { cached_tokens: 97_000, cache_write_tokens: 2000 },
  completion_tokens: 100,
  completion_tokens_details: { reasoning_tokens: 40 },
};
const DELEGATION = { index: 0, id: "c1", function: { name: "delegate_to_clerk", arguments: '{"task":"Look"}' } };

let folder, server, collector, result;
const get = async (route) => (await server.api(route)).body;

beforeAll(async () => {
  const model = await scriptedModel(({ index, response }) => {
    const failed = chunk({}, "error");
    const reply =
      [failed, chunk({ tool_calls: [DELEGATION] }, "tool_calls")][index] ?? chunk({ content: "Hi" }, "stop");
    response.end(reply + sse({ choices: [], usage: ON_THE_WIRE }));
  });
  folder = project({
    "Agent.yaml": `name: shop
${model.yaml}limits: { costPerRun: 0.2 }
prices: { local/m: { input: 3, output: 15, cacheRead: 0.3, cacheWrite: 3.75 } }`,
    "subagents/clerk/instructions.md": "Look.",
    "subagents/clerk/Agent.yaml": "description: Looks.",
    "evals/hello.yaml": "cases: [{ name: greets, input: Hello, expect: { contains: Hi } }]",
  });
  await build(folder);
  collector = await startCollector();
  server = await serve(folder, collector.env);
  result = await server.run("Hello");
});

test("a run counts a failed attempt and a subagent, within a cost limit that one reply at full price would use up", () => {
  expect([result.status, result.usage]).toEqual(["completed", usageOf(4)]);
});

test("the timeline, the stats and /metrics have the same sums, and no cost is a lower bound", async () => {
  const all = { ...usageOf(4), cost: costOf(4), unpriced: 0 };
  const timeline = await get(`/api/runs/${result.runId}/timeline`);
  expect(timeline).toMatchObject({ ...all, spans: Array(4).fill(usageOf(1)) });
  expect(formatCost(timeline.spans[1])).toBe("$0.041");
  expect(await get("/api/stats")).toMatchObject({ total: all, models: { rows: [all] }, users: { rows: [all] } });
  const { text } = await server.api("/metrics");
  for (const [part, tokens] of Object.entries({ cache_read: 388_000, cache_write: 8000, reasoning: 160 }))
    expect(text).toContain(`agentfold_token_parts_total{provider="local",model="m",part="${part}"} ${tokens}\n`);
  const { stdout } = await cli(folder, ["stats"]);
  expect(stdout).toMatch(/TOKENS IN +FROM CACHE +TO CACHE +TOKENS OUT +REASONING +COST/);
  expect(stdout).toMatch(/total .* 400K +388K +8,000 +400 +160 +\$0\.16/);
});

test("/usage names the parts", async () => {
  const { output } = await server.run("/usage", { sessionId: result.sessionId });
  const line =
    "- local/m: 400,000 tokens in (388K from the cache, 8,000 to the cache), 400 out (160 reasoning), cost 0.1644";
  expect(output.split("\n")[0]).toBe(line);
});

test("each chat protocol has them under its own names", async () => {
  const messages = [{ id: "m1", role: "user", content: "Hello" }];
  const completion = await server.api("/v1/chat/completions", { body: { model: "shop", messages } });
  expect(completion.body.usage).toEqual({ ...ON_THE_WIRE, total_tokens: 100_100 });
  const lastEvent = async (route, body) => JSON.parse((await server.api(route, { body })).text.match(/{.*}/g).at(-1));
  const finished = await lastEvent("/ag-ui", { threadId: "t", runId: "r", messages });
  expect(finished.usage).toMatchObject([
    { cachedInputTokens: 97_000, cacheWriteInputTokens: 2000, reasoningTokens: 40 },
  ]);
  const parts = [{ type: "text", text: "Hello" }];
  const finish = await lastEvent("/api/chat", { id: "c", messages: [{ id: "m1", role: "user", parts }] });
  expect(finish.messageMetadata.usage).toEqual(usageOf(1));
});

testOnce("an eval reports them", async () => {
  const { stdout } = await cli(folder, ["eval", "--json"]);
  expect(JSON.parse(stdout).models[0].cases[0].trials[0]).toMatchObject({ usage: usageOf(1), cost: costOf(1) });
});

test("a deleted user's stay in the totals, under no name", async () => {
  const { total, users } = await get("/api/stats");
  expect((await cli(folder, ["users", "delete", users.rows[0].name])).code).toBe(0);
  const { cacheReadTokens } = total;
  expect(await get("/api/stats")).toMatchObject({ total, users: { rows: [{ name: "(deleted)", cacheReadTokens }] } });
});

test("spans and OpenTelemetry's counters have them", async () => {
  await server.kill("SIGTERM");
  const ofRun = collector.spans.filter(({ attributes }) => attributes["agentfold.run.id"] === result.runId);
  const read = (span) => span.attributes["gen_ai.usage.cache_read.input_tokens"];
  expect(Math.max(...ofRun.map((span) => read(span) ?? 0))).toBe(388_000);
  const calls = collector.spans.filter(({ name }) => name === "chat m");
  for (const { attributes } of calls) {
    expect(attributes).toMatchObject({
      "gen_ai.usage.input_tokens": 100_000,
      "gen_ai.usage.cache_read.input_tokens": 97_000,
      "gen_ai.usage.cache_write.input_tokens": 2000,
      "gen_ai.usage.reasoning.output_tokens": 40,
    });
  }
  const [point] = collector.metrics.get("gen_ai.client.inference.usage.cache_read.input_tokens");
  expect(point.asDouble).toBe(97_000 * calls.length);
});
