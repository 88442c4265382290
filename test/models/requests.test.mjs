import { expect, test } from "vitest";
import { chunk, ending } from "../support/model.mjs";
import { cli } from "../support/process.mjs";
import { agentOn, call, keyOf, raw, streamed } from "./harness.mjs";

const params = { temperature: 0.2, topK: 40, maxOutputTokens: 2000, seed: 7, stopSequences: ["END"] };
const PING = [{ calls: [call("ping")] }, "Done"];
const count = (text, part) => text.split(part).length - 1;

const sentBy = async (provider, settings) => (await (await agentOn(provider, settings)).ask(PING)).last;

test.each(["openai", "azure"])(
  "%s stores nothing, asks for encrypted reasoning, and is not strict",
  async (provider) => {
    const { url, body } = await sentBy(provider, {
      params: { reasoning: "low" },
      provider: { options: { user: "u1" } },
    });
    expect(url).toMatch(/\/responses$/);
    expect(body).toMatchObject({
      store: false,
      include: ["reasoning.encrypted_content"],
      reasoning: { effort: "low" },
      user: "u1",
    });
    expect(body.tools.map(({ strict }) => strict)).toEqual([false, false, false, false]);
    expect(body.tools.find(({ name }) => name === "add").parameters.required).toEqual(["a"]);
  },
);

test("xai stores nothing and asks for encrypted reasoning", async () => {
  expect((await sentBy("xai")).body).toMatchObject({ store: false, include: ["reasoning.encrypted_content"] });
});

test("anthropic caches the instructions and the conversation so far, and moves the second mark along", async () => {
  const { body, text, headers } = await sentBy("anthropic", {
    params: { reasoning: "low" },
    provider: { headers: { "x-team": "a" } },
  });
  expect(body.system.at(-1).cache_control).toEqual({ type: "ephemeral" });
  expect(body.messages.at(-1).content.at(-1).cache_control).toEqual({ type: "ephemeral" });
  expect(count(text, "cache_control")).toBe(2);
  expect(body.thinking.type).toBe("enabled");
  expect(headers).toMatchObject({ "x-api-key": keyOf("ANTHROPIC_API_KEY"), "x-team": "a" });
});

test.each([
  ["us.anthropic.claude-sonnet-4-5-20250929-v1:0", 2],
  ["meta.llama3-3-70b-instruct-v1:0", 0],
])("bedrock gives %s %i cache points, and passes options on", async (model, points) => {
  const options = { additionalModelRequestFields: { flag: true } };
  const { text, body } = await sentBy("bedrock", { model: `bedrock/${model}`, provider: { options } });
  expect(count(text, "cachePoint")).toBe(points);
  expect(body).toMatchObject(options);
});

test.each(["google", "vertex"])("%s gets params and options", async (provider) => {
  const options = { thinkingConfig: { includeThoughts: true } };
  const { body } = await sentBy(provider, { params: { ...params, reasoning: "low" }, provider: { options } });
  expect(body.generationConfig).toMatchObject({
    ...params,
    thinkingConfig: { includeThoughts: true, thinkingLevel: "low" },
  });
});

test.each([
  [
    "openai-compatible",
    "low",
    { reasoning_effort: "low", top_k: 40, seed: 7, stream_options: { include_usage: true } },
    [],
  ],
  ["groq", "xhigh", { reasoning_effort: "high" }, ["top_k"]],
  ["deepseek", "xhigh", { thinking: { type: "enabled" }, reasoning_effort: "max" }, ["top_k"]],
  ["deepseek", "none", { thinking: { type: "disabled" } }, ["reasoning_effort"]],
  ["mistral", "low", { reasoning_effort: "high", random_seed: 7 }, ["top_k", "seed", "stream_options"]],
  ["openrouter", "low", { reasoning: { effort: "low" }, cache_control: { type: "ephemeral" } }, ["reasoning_effort"]],
])("%s with reasoning %s gets the fields that it knows", async (provider, reasoning, expected, absent) => {
  const { body } = await sentBy(provider, { params: { ...params, reasoning }, provider: { options: { user: "u1" } } });
  expect(body).toMatchObject({
    stream: true,
    temperature: 0.2,
    max_tokens: 2000,
    stop: ["END"],
    user: "u1",
    ...expected,
  });
  expect(Object.keys(body).filter((field) => absent.includes(field))).toEqual([]);
});

test.each([
  ["qwen3", {}, { options: { num_ctx: 32_768 }, truncate: false, shift: false }],
  [
    "qwen3",
    { contextWindow: 8192, params: { ...params, reasoning: "high" } },
    { think: true, options: { num_ctx: 8192, num_predict: 2000 } },
  ],
  ["gpt-oss:20b", { params: { reasoning: "xhigh" } }, { think: "high" }],
  [
    "qwen3",
    { params: { reasoning: "none" }, provider: { options: { keep_alive: "1h", options: { min_p: 0.1 } } } },
    { think: false, keep_alive: "1h", options: { num_ctx: 32_768, min_p: 0.1 } },
  ],
])("ollama/%s with %j", async (model, settings, expected) => {
  const { url, body } = await sentBy("ollama", { model: `ollama/${model}`, ...settings });
  expect(url).toMatch(/\/api\/chat$/);
  expect(body).toMatchObject({ model, ...expected });
});

test("mistral gets its thinking back as content, and no user message straight after a result", async () => {
  const model = await agentOn("mistral", { limits: { steps: 1 } });
  const thinking = { type: "thinking", thinking: [{ type: "text", text: "Hmm." }] };
  const tool_calls = [{ id: "abcDEF123", function: { name: "ping", arguments: "{}" } }];
  const { last, events } = await model.ask([
    raw(chunk({ content: [thinking] }), chunk({ tool_calls }), ending()),
    "Done",
  ]);
  expect(streamed(events, "reasoning.delta")).toBe("Hmm.");
  expect(last.body.messages.map(({ role }) => role)).toEqual([
    "system",
    "user",
    "assistant",
    "tool",
    "assistant",
    "user",
  ]);
  expect(last.body.messages[2].content).toEqual([thinking]);
});

test("openrouter gets reasoning details back whole, less those that were never signed", async () => {
  const model = await agentOn("openrouter");
  const thought = { type: "reasoning.text", format: "anthropic-claude-v1", index: 0 };
  const encrypted = { type: "reasoning.encrypted", data: "secret", index: 1 };
  const details = [
    { ...thought, text: "Hm" },
    { ...thought, text: "m." },
    { ...thought, signature: "signed" },
    encrypted,
    { ...thought, index: 2, text: "Cut o" },
  ];
  const reply = (response, format) =>
    raw(...details.map((detail) => chunk({ reasoning_details: [detail] })), ...format.write(PING[0]))(response);
  const { last } = await model.ask([reply, "Done"]);
  expect(last.body.messages[2].reasoning_details).toEqual([
    { ...thought, text: "Hmm.", signature: "signed" },
    encrypted,
  ]);
});

test.each(["groq", "ollama", "openai", "anthropic", "google"])(
  "%s gets no tools field from an agent without tools",
  async (provider) => {
    const model = await agentOn(provider, {}, { files: { "tools/tools.ts": undefined } });
    const { last, output } = await model.ask(["Hello"]);
    expect(output).toBe("Hello");
    expect(Object.keys(last.body).filter((field) => /^tool/.test(field))).toEqual([]);
  },
);

test("a param that the model lacks prints no warning", async () => {
  const model = await agentOn("openai", { params });
  const { message } = model.script(PING);
  const { stdout, stderr } = await cli(model.folder, ["invoke", message, "--json"], { env: { OPENAI_API_KEY: "key" } });
  expect([JSON.parse(stdout).output, stderr]).toEqual(["Done", ""]);
});
