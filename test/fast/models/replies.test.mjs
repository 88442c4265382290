import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { isCallAsText } from "../../../src/models/call-as-text.ts";
import { ChatCalls } from "../../../src/models/chat-calls.ts";
import { ONE_OF_EACH, PROVIDERS } from "../../models/formats.mjs";
import { chunk, ending, sse } from "../../support/model.mjs";
import { altered, askOnce, modelOn, OSLO, WEATHER } from "./wire.mjs";

const seeded = (numRuns) => ({ seed: 5, numRuns });
const textOf = (parts, type) => parts.map((part) => (part.type === type ? part.text : "")).join("");
const sizes = fc.array(fc.integer({ min: 1, max: 12 }), { minLength: 1 });

function cut(text, lengths) {
  const pieces = [];
  for (let from = 0; from < text.length; )
    pieces.push(text.slice(from, (from += lengths[pieces.length % lengths.length])));
  return pieces;
}

describe("reasoning between tags", () => {
  test.each(ONE_OF_EACH)("is no part of %s's answer", async (provider) => {
    const { said, parts } = await askOnce(provider, "<think>Hmm.</think>\n\nRain");
    expect(said).toEqual({ reasoning: "Hmm.", text: "Rain" });
    expect([textOf(parts, "reasoning"), textOf(parts, "text")]).toEqual(["Hmm.", "Rain"]);
  });

  test.each([
    ["\n<think>a </th b</think> c </think>", "a </th b", "c </think>"],
    ["[THINK]a[/THINK]b", "a", "b"],
    ["<thinking>cut off </thin", "cut off </thin", ""],
    ["Use <think>a</think>\nto think.", "", "Use <think>a</think>\nto think."],
    [" <thin", "", " <thin"],
    ["<table>", "", "<table>"],
    ["It ends with `</think>\n`", "", "It ends with `</think>\n`"],
  ])("%j is split alike however it is cut", async (whole, reasoning, text) => {
    const { ask } = await modelOn("openai-compatible");
    const holds = async (lengths) => {
      const { said, parts } = await ask([[...cut(whole, lengths).map((content) => chunk({ content })), ending()]]);
      expect([said, textOf(parts, "reasoning"), textOf(parts, "text")]).toEqual([{ reasoning, text }, reasoning, text]);
    };
    await fc.assert(fc.asyncProperty(sizes, holds), seeded(8));
  });

  test("is found by its closing tag alone", async () => {
    const { parts } = await askOnce("openai-compatible", "They want rain.\n</think>\n\nRain");
    expect(parts).toMatchObject([{ type: "reasoning", text: "They want rain.\n" }, { text: "Rain" }]);
  });

  test("stays in the answer if the instructions ask for that form", async () => {
    const { ask } = await modelOn("anthropic");
    const text = "<reasoning>Clouds.</reasoning>Rain";
    expect((await ask([text], { instructions: "Begin with <reasoning>." })).parts).toEqual([{ type: "text", text }]);
  });

  test("goes back with its call, as it was written", async () => {
    const { ask, after } = await modelOn("openai-compatible");
    const { body } = await ask(["Rain"], after(await ask([{ text: "<think>Hmm.</think>", calls: [OSLO] }])));
    expect(body.messages[2].content).toBe("<think>Hmm.</think>");
  });
});

describe("arguments", () => {
  const jsonOf = (...fragments) => {
    const calls = new ChatCalls();
    for (const [json, id, name] of fragments) calls.add({ index: 0, id, function: { name, arguments: json } });
    return calls.finish().map(({ json }) => json);
  };
  const named = (json) => [json, "x", "weather"];
  const objects = fc.dictionary(fc.stringMatching(/^[a-c]$/), fc.jsonValue({ maxDepth: 2 }), { minKeys: 1 });

  test.each([
    ["once", (pieces) => pieces],
    ["again whole", (pieces, whole) => [...pieces, whole]],
    ["again in pieces", (pieces) => [...pieces, ...pieces]],
    ["again with spaces", (pieces, whole) => [...pieces, JSON.stringify(JSON.parse(whole), null, 1)]],
    ["again from the start, in part", (pieces) => [...pieces, pieces[0]]],
    ["with their end again", (pieces) => [...pieces, pieces.at(-1)]],
    ["in part, then whole", (pieces, whole) => [...pieces.slice(0, -1), whole]],
    ["growing with each chunk", (pieces) => pieces.map((_, index) => pieces.slice(0, index + 1).join(""))],
    ["after an empty object", (pieces) => ["{}", ...pieces]],
    ["before an empty object", (pieces) => [...pieces, "{}"]],
    ["twice in one chunk", (_, whole) => [whole + whole]],
  ])("that are sent %s make one call", (_, send) => {
    const holds = (value, lengths, isNamedEachTime) => {
      const whole = JSON.stringify(value);
      const fragments = send(cut(whole, lengths), whole).map((json) => (isNamedEachTime ? named(json) : [json]));
      expect(jsonOf(named(""), ...fragments).map((json) => JSON.parse(json))).toEqual([JSON.parse(whole)]);
    };
    fc.assert(fc.property(objects, sizes, fc.boolean(), holds), seeded(150));
  });

  test("that come again under the name alone make one call", () => {
    expect(jsonOf(named(OSLO.json), [OSLO.json, undefined, "weather"])).toEqual([OSLO.json]);
  });

  test.each([
    ['{"a":12}', '{"a":21}'],
    ['{"a":"b c"}', '{"a":"bc"}'],
    ['{"a":1,"b', '{"a":1}'],
  ])("%s and %s are not taken for one another", (first, second) => {
    expect(jsonOf(named(first), [second])).toEqual([first + second]);
  });
});

describe("a call written as text", () => {
  const json = '{"name":"weather","arguments":{"city":"Oslo"}}';
  test.each([
    json,
    `[${json}]`,
    `I will look.\n${json}`,
    `\`\`\`json\n${JSON.stringify(JSON.parse(json), null, 2)}\n\`\`\``,
    '{"type":"function","name":"weather","parameters":{"description":"x"}}',
    `Let me see. <tool_call>\n${json}\n</tool_call>`,
    "<function=weather>\n<parameter=city>Oslo</parameter>\n</function>",
    '<function_calls>\n<invoke name="weather">',
    '[TOOL_CALLS]weather[ARGS]{"city":"Oslo"}',
    `<|python_tag|>${json}`,
    "<｜tool▁call▁begin｜>weather<｜tool▁sep｜>{}",
    'commentary to=functions.weather json{"city":"Oslo"}',
    '[weather(city="Oslo")]',
    '```tool_code\nprint(default_api.weather(city="Oslo"))\n```',
  ])("is known in %j", (text) => expect(isCallAsText(text, [WEATHER])).toBe(true));

  test.each([
    "The weather is fine (I think)",
    '{"name":"Ada","arguments":{"for":"weather"}}',
    '{"name":"weather","isGood":true}',
    JSON.stringify({ name: "weather", description: "Tells it.", parameters: {} }),
    `A call looks like this:\n\`\`\`json\n${json}\n\`\`\`\n`,
    "Qwen writes `<tool_call>` before it calls weather.",
  ])("is not seen in %j", (text) => expect(isCallAsText(text, [WEATHER])).toBe(false));

  test("marks the reply, unless a real call came with it", async () => {
    const { ask } = await modelOn("ollama");
    expect((await ask([json])).isCallAsText).toBe(true);
    expect((await ask([{ text: json, calls: [OSLO] }])).isCallAsText).toBeUndefined();
  });
});

describe("a refused reply keeps its reason and loses its calls", () => {
  const calling = { calls: [OSLO] };
  const call = chunk({ tool_calls: [{ id: "x", function: { name: "weather", arguments: OSLO.json } }] });
  const stopped = (fields) => [call, sse({ choices: [fields] })];
  const details = '"refusal","stop_details":{"type":"refusal","category":"cyber","explanation":"Not that."}';
  const refusal = sse({
    type: "response.refusal.delta",
    item_id: "m",
    output_index: 1,
    content_index: 0,
    delta: "No.",
  });
  test.each([
    ["groq", "No.", [chunk({ refusal: "No" }), chunk({ refusal: "." }), call, ending("tool_calls")]],
    [
      "openai-compatible",
      "hate",
      stopped({
        finish_reason: "content_filter",
        content_filter_results: { hate: { filtered: true }, violence: { filtered: false } },
      }),
    ],
    ["openrouter", "refusal", stopped({ finish_reason: "stop", native_finish_reason: "refusal" })],
    ["anthropic", "cyber: Not that.", altered("anthropic", calling, '"tool_use"}', `${details}}`)],
    ["google", "SAFETY: Not that.", altered("google", calling, '"STOP"', '"SAFETY","finishMessage":"Not that."')],
    ["openai", "content_filter", PROVIDERS.openai.format.write(calling).toSpliced(-1, 0, refusal)],
  ])("on %s: %s", async (provider, reason, stream) => {
    const { parts, ...reply } = await askOnce(provider, stream);
    expect(reply).toMatchObject({ stoppedBy: "filter", refusal: reason });
    expect(parts.filter(({ type }) => type === "call")).toEqual([]);
  });
});

describe("usage", () => {
  const chat = (fields) => [
    chunk({ content: "Hi" }, "stop"),
    sse({ usage: { prompt_tokens: 10, completion_tokens: 5, ...fields } }),
  ];
  const hi = { text: "Hi" };
  const details = '"input_tokens_details":{"cached_tokens":6},"output_tokens_details":{"reasoning_tokens":2},';
  const summarised = JSON.stringify([
    { type: "compaction", input_tokens: 1, output_tokens: 9, cache_read_input_tokens: 900 },
    { type: "message", input_tokens: 3, output_tokens: 5, cache_read_input_tokens: 5, cache_creation_input_tokens: 2 },
  ]);
  test.each([
    ["anthropic", hi, { cacheReadTokens: 5, cacheWriteTokens: 2 }],
    [
      "anthropic",
      altered("anthropic", hi, '{"output_tokens":5', `$&,"iterations":${summarised}`),
      { inputTokens: 911, outputTokens: 14, cacheReadTokens: 905, cacheWriteTokens: 2 },
    ],
    ["openai", altered("openai", hi, '"input_tokens"', `${details}$&`), { cacheReadTokens: 6, reasoningTokens: 2 }],
    ["xai", altered("xai", hi, '"input_tokens"', `${details}$&`), { cacheReadTokens: 6, reasoningTokens: 2 }],
    [
      "google",
      altered("google", hi, '"promptTokenCount"', '"cachedContentTokenCount":6,$&'),
      { cacheReadTokens: 6, reasoningTokens: 2 },
    ],
    ["ollama", altered("ollama", hi, '"eval_count"', '"prompt_eval_cached_count":6,$&'), { cacheReadTokens: 6 }],
    ["deepseek", chat({ prompt_cache_hit_tokens: 6 }), { cacheReadTokens: 6 }],
    [
      "openrouter",
      chat({
        prompt_tokens_details: { cached_tokens: 6, cache_write_tokens: 3 },
        completion_tokens_details: { reasoning_tokens: 2 },
      }),
      { cacheReadTokens: 6, cacheWriteTokens: 3, reasoningTokens: 2 },
    ],
    ["openai-compatible", chat({ total_tokens: 22 }), { outputTokens: 12, reasoningTokens: 7 }],
    ["openai-compatible", chat({ prompt_tokens_details: { cached_tokens: 161 } }), { cacheReadTokens: 10 }],
  ])("from %s has its parts (%#)", async (provider, reply, parts) => {
    expect((await askOnce(provider, reply)).usage).toEqual({ inputTokens: 10, outputTokens: 5, ...parts });
  });
});
