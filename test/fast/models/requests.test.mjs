import { describe, expect, test } from "vitest";
import { costOf } from "../../../src/runtime/model/model.ts";
import { askOnce, failing, modelOn, OSLO } from "./wire.mjs";

/** Rows of our own, so that a refresh of the table changes nothing here. */
const knowing = (provider, facts) => ({ modelTable: { [provider]: [["", facts]] } });
const effortIn = (body) => body.reasoning?.effort ?? body.reasoning_effort;
const valuesOf = (body, key) => JSON.stringify(body).match(new RegExp(`(?<="${key}":)\\{.*?\\}`, "g")) ?? [];

describe("reasoning", () => {
  test.each([
    ["groq", ["low", "medium", "high"], "none", "low"],
    ["groq", [], "high", undefined],
    ["mistral", [], "high", undefined],
    ["mistral", ["none", "high"], "low", "high"],
    ["mistral", ["low", "medium", "high"], "medium", "medium"],
    ["openai", ["low", "high"], "minimal", "low"],
    ["openai", ["low", "high"], "xhigh", "high"],
    ["openai", [], "high", undefined],
    ["azure", undefined, "high", "high"],
  ])("on %s, for a model that takes %j, %s is sent as %s", async (provider, efforts, reasoning, sent) => {
    const settings = { name: "novel", params: { reasoning }, ...knowing(provider, { efforts }) };
    expect(effortIn((await askOnce(provider, "Hi", settings)).body)).toBe(sent);
  });

  test.each(["openai-compatible", "azure"])("is left out from then on once %s refuses it", async (provider) => {
    const { ask } = await modelOn(provider, { name: "novel", params: { reasoning: "low" } });
    const refusal = failing(400, { message: "Unsupported parameter: 'reasoning.effort'." });
    const first = await ask([refusal, "Hi"]);
    expect([first.said.text, ...first.bodies.map(effortIn)]).toEqual(["Hi", "low", undefined]);
    expect((await ask(["Hi"])).bodies.map(effortIn)).toEqual([undefined]);
  });

  test("stays if the request fails without it too", async () => {
    const { ask } = await modelOn("groq", { params: { reasoning: "low" } });
    const refusal = failing(400, { message: "Invalid schema for the tool think." });
    expect((await ask([refusal, refusal])).error.code).toBe("model-rejected");
    expect(effortIn((await ask(["Hi"])).body)).toBe("low");
  });

  test("keeps its effort if OpenAI refuses only the summary", async () => {
    const { ask } = await modelOn("openai", { params: { reasoning: "low" } });
    const refusal = failing(400, { message: "Your organization must be verified to generate reasoning summaries." });
    expect((await ask([refusal, "Hi"])).body.reasoning).toEqual({ effort: "low" });
  });
});

describe("the output limit", () => {
  const CLAUDE = "us.anthropic.claude-sonnet-4-5-20250929-v1:0";
  test.each([
    ["anthropic", "novel", {}, 64_000],
    ["deepseek", "novel", {}, 64_000],
    ["groq", "novel", {}, undefined],
    ["bedrock", CLAUDE, {}, 64_000],
    ["bedrock", CLAUDE, { reasoning: "high" }, 64_000],
    ["bedrock", "us.anthropic.claude-sonnet-5", { reasoning: "high" }, 64_000],
    ["bedrock", CLAUDE, { maxOutputTokens: 99 }, 99],
  ])("of %s/%s with %j is %s", async (provider, name, params, limit) => {
    const { body } = await askOnce(provider, "Hi", { name, params, ...knowing(provider, { maxOutputTokens: 64_000 }) });
    expect(body.max_tokens ?? body.inferenceConfig?.maxTokens).toBe(limit);
  });

  test("of a Claude on Bedrock that the table lacks is not left at 4,096", async () => {
    const { body } = await askOnce("bedrock", "Hi", { name: "eu.anthropic.claude-novel-9", modelTable: {} });
    expect(body.inferenceConfig.maxTokens).toBe(32_000);
  });
});

test("the window comes from the settings, then from what Ollama is asked for or the table", async () => {
  const windowOf = async (provider, settings) =>
    (await modelOn(provider, { ...knowing(provider, { contextWindow: 5000, maxOutputTokens: 1000 }), ...settings }))
      .model.contextWindow;
  expect(await windowOf("openai")).toBe(4000);
  expect(await windowOf("openai", { params: { maxOutputTokens: 10 } })).toBe(5000);
  expect(await windowOf("openai", { contextWindow: 900 })).toBe(900);
  expect(await windowOf("ollama")).toBe(32_768);
});

describe("caching", () => {
  test("Nova gets no cache point beside a tool's result", async () => {
    const { ask, after } = await modelOn("bedrock", { name: "us.amazon.nova-pro-v1:0" });
    const { messages } = after(await ask([{ calls: [OSLO] }]));
    const { body } = await ask(["Rain"], { messages: [...messages, { role: "user", text: "Be brief." }] });
    const points = [body.system, ...body.messages].map((message) => valuesOf(message, "cachePoint").length);
    expect(points).toEqual([1, 1, 0, 0]);
  });

  test.each([
    ["anthropic", "cacheControl", "cache_control"],
    ["bedrock", "cachePoint", "cachePoint"],
  ])("an hour on %s is asked for by every mark, and priced", async (provider, option, field) => {
    const rates = [{ input: 3, output: 15, cacheWrite: 3.75 }];
    const { ask, model } = await modelOn(provider, {
      options: { [option]: { ttl: "1h" } },
      ...knowing(provider, { rates }),
    });
    const { body } = await ask(["Hi"]);
    expect(valuesOf(body, field).map((mark) => JSON.parse(mark).ttl)).toEqual(["1h", "1h"]);
    expect(costOf(model, { inputTokens: 1e6, cacheWriteTokens: 1e6, outputTokens: 0 })).toBe(6);
  });
});
