// Compaction, signed reasoning, fallbacks, profiles and output schemas, two or more at a time.
import { expect, test } from "vitest";
import { SIGNATURE } from "./formats.mjs";
import { agentOn, call, raw, referenceOf, refusal } from "./harness.mjs";

const NO_CREDIT = refusal(402);
const TOO_LONG = refusal(400, { error: { message: "prompt is too long" } });
const thinks = (n) => ({ thought: `Thought ${n}.`, calls: [call("add", `{"a":${n}}`, `id${n}`)] });
const thoughtsIn = ({ text }) => text.match(/Thought \d+|Summary thought/g) ?? [];
const providerOf = ({ url }) => url.split("/")[2];
const rambling = "word ".repeat(600);

test.each([
  ["anthropic", "google"],
  ["google", "openai"],
  ["openai", "anthropic"],
])("%s's reasoning outlasts a summary and a restart, and never reaches %s", async (own, other) => {
  const model = await agentOn(own, { fallback: [referenceOf(other)] });
  const { sessionId } = await model.ask([thinks(1), rambling]);
  const second = await model.ask([thinks(2), TOO_LONG, NO_CREDIT, thinks(3), "Done"], { sessionId });
  await model.restart();
  const third = await model.ask([NO_CREDIT, "Again"], { sessionId });
  expect([second.output, third.output]).toEqual(["Done", "Again"]);
  expect(model.summaries.flatMap(thoughtsIn)).toEqual([]);

  const compacted = [...second.requests.slice(2), ...third.requests];
  expect(compacted.map((sent) => [providerOf(sent), ...thoughtsIn(sent)])).toEqual([
    [own, "Thought 2"],
    [other],
    [own, "Thought 2"],
    [own, "Thought 2"],
    [other, "Thought 3"],
  ]);
  for (const sent of compacted) {
    expect(sent.text).toContain("SUMMARY");
    expect(sent.text.split(SIGNATURE).length - 1).toBe(thoughtsIn(sent).length);
    expect(sent.results.map(({ id }) => id)).toEqual(sent.calls.map(({ id }) => id));
  }
});

const BOUND =
  "messages.1.content.0: Invalid `signature` in `thinking` block. The block is bound to a different conversation.";

test.each([
  ["anthropic", BOUND],
  ["bedrock", BOUND],
  ["openai", "The encrypted content gAAA...DQ== could not be verified."],
  ["google", "Corrupted thought signature."],
])("reasoning that %s no longer accepts stays out, also after a restart", async (provider, message) => {
  const stale = refusal(400, provider === "bedrock" ? { message } : { error: { message } });
  const model = await agentOn(provider);
  const first = await model.ask([thinks(1), stale, thinks(2), "Done"]);
  await model.restart();
  const second = await model.ask(["Again"], { sessionId: first.sessionId });
  expect([first.output, second.output]).toEqual(["Done", "Again"]);
  const sent = [...first.requests.slice(1), second.last];
  expect(sent.map(thoughtsIn)).toEqual([["Thought 1"], [], ["Thought 2"], ["Thought 2"]]);
  expect(sent.map(({ text }) => text.split(SIGNATURE).length - 1)).toEqual([1, 0, 1, 1]);
  expect(second.last.results.map(({ text }) => text)).toEqual(["11", "12"]);
  expect((await model.ask([stale, stale])).error.code).toBe("model-rejected");
});

test("a template that wants turns to alternate gets them so, after a failed run and at the step limit", async () => {
  const strict = (reply) => (response, format, sent) => {
    const roles = sent.body.messages.map(({ role }) => role).join();
    if (/(user|tool),user/.test(roles)) return refusal(500, { error: "Conversation roles must alternate" })(response);
    return raw(...format.write(reply))(response);
  };
  const { ask } = await agentOn("openai-compatible", { limits: { retries: 0, steps: 1 } });
  const { sessionId } = await ask([refusal(503)]);
  const { output, last } = await ask([strict(thinks(1)), strict(thinks(1)), strict({ text: "Done" })], { sessionId });
  expect([output, last.body.messages[1].content]).toEqual(["Done", "Question 0\n\nQuestion 1"]);
});

test("a fallback corrects the first model's answer to an output schema, which a summary has not lost", async () => {
  const { ask } = await agentOn("anthropic", { fallback: [referenceOf("google")] });
  const { sessionId } = await ask([rambling]);
  const outputSchema = { type: "object", properties: { total: { type: "number" } }, required: ["total"] };
  const replies = [{ thought: "Thought 1.", text: "Three" }, NO_CREDIT, TOO_LONG, NO_CREDIT, '{"total":3}'];
  const { data, last } = await ask(replies, { sessionId, outputSchema });
  expect([data, providerOf(last), thoughtsIn(last)]).toEqual([{ total: 3 }, "google", []]);
  expect(last.text).toMatch(/SUMMARY.*fits this JSON Schema.*does not fit the schema/);
});

test("a profile with a smaller window compacts the session with its own model and output limit", async () => {
  const small = { model: referenceOf("ollama"), contextWindow: 2000, params: { maxOutputTokens: 90 } };
  const model = await agentOn("anthropic", { profiles: { small } });
  const { sessionId } = await model.ask([thinks(1), rambling.repeat(3)]);
  const narrow = await model.ask(["Short"], { sessionId, profile: "small" });
  const back = await model.ask(["Back"], { sessionId });
  expect([narrow.output, back.output]).toEqual(["Short", "Back"]);
  expect(model.summaries.length).toBeGreaterThan(1);
  for (const sent of [...model.summaries, narrow.last])
    expect([providerOf(sent), sent.text.length < 2000 * 4]).toEqual(["ollama", true]);
  expect(model.summaries[0].text).toContain("at most 30 words");
  expect(back.last.text).toMatch(/SUMMARY.*Short/);
});
