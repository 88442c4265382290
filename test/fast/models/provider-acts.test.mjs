import { expect, test } from "vitest";
import { PROVIDERS } from "../../models/formats.mjs";
import { sse } from "../../support/model.mjs";
import { askOnce, modelOn } from "./wire.mjs";

/** Each block is its start and then its deltas. */
const message = (stop_reason, ...blocks) =>
  [
    { type: "message_start", message: { id: "m", role: "assistant", usage: { input_tokens: 10 } } },
    ...blocks.flatMap(([content_block, ...deltas], index) => [
      { type: "content_block_start", index, content_block },
      ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
      { type: "content_block_stop", index },
    ]),
    { type: "message_delta", delta: { stop_reason }, usage: { output_tokens: 5 } },
    { type: "message_stop" },
  ].map(sse);

const RAIN = { type: "text", text: "Rain" };
const SAYING = [
  { type: "text", text: "" },
  { type: "text_delta", text: "Rain" },
];
const USE = { type: "mcp_tool_use", id: "u1", name: "weather", server_name: "far", input: { city: "Oslo" } };
const RESULT = {
  type: "mcp_tool_result",
  tool_use_id: "u1",
  is_error: false,
  content: [{ type: "text", text: "Wet" }],
};
const SUMMARISING = [{ type: "compaction" }, { type: "compaction_delta", content: "They live in Oslo." }];
const SUMMARY = { type: "compaction", content: "They live in Oslo." };

const callsIn = ({ parts }) => parts.filter(({ type }) => type === "call");

test("a tool that Anthropic ran is shown and sent back, and is no call to our tool of that name", async () => {
  const { ask, after } = await modelOn("anthropic");
  const reply = await ask([message("end_turn", [USE], [RESULT], SAYING)]);
  expect([callsIn(reply), reply.said.text]).toEqual([[], "Rain"]);
  expect(reply.said.reasoning).toMatch(/runs weather .*Oslo.*weather gave .*Wet/s);
  const stored = JSON.parse(JSON.stringify(after(reply)));
  expect((await ask(["Yes"], stored)).body.messages[1].content).toEqual([USE, RESULT, RAIN]);

  const other = await modelOn("openai");
  expect(JSON.stringify((await other.ask(["Yes"], stored)).body.input)).not.toMatch(/Oslo|Wet/);
});

test("Anthropic's summary of the conversation stays out of the answer, and goes back as a summary", async () => {
  const { ask, after } = await modelOn("anthropic");
  const reply = await ask([message("end_turn", SUMMARISING, SAYING)]);
  expect(reply.said).toEqual({ reasoning: SUMMARY.content, text: "Rain" });
  expect((await ask(["Yes"], after(reply))).body.messages[1].content).toEqual([SUMMARY, RAIN]);
});

test.each([
  ["pause_turn", [USE], USE],
  ["compaction", SUMMARISING, SUMMARY],
])("a reply that stops for %s is carried on, and counted whole", async (reason, block, sentBack) => {
  const { ask } = await modelOn("anthropic");
  const { said, usage, body, stoppedBy } = await ask([message(reason, block), message("end_turn", SAYING)]);
  expect([said.text, usage, stoppedBy]).toEqual(["Rain", { inputTokens: 20, outputTokens: 10 }, undefined]);
  expect(body.messages.at(-1)).toEqual({ role: "assistant", content: [sentBack] });
});

test("a provider that only ever pauses is not asked for ever", async () => {
  const { ask } = await modelOn("anthropic");
  const { stoppedBy, bodies } = await ask(Array(20).fill(message("pause_turn", [USE], [RESULT])));
  expect([stoppedBy, bodies.length]).toEqual(["length", 11]);
});

const search = { type: "web_search_call", id: "s1", status: "completed", action: { type: "search", query: "Oslo" } };
const searching = ["added", "done"].map((stage) => ({
  type: `response.output_item.${stage}`,
  output_index: 7,
  item: search,
}));
const code = [
  { executableCode: { language: "PYTHON", code: "Oslo" } },
  { codeExecutionResult: { outcome: "OUTCOME_OK", output: "1" } },
];

test.each([
  ["openai", searching],
  ["xai", searching],
  ["google", [{ candidates: [{ content: { parts: code } }] }]],
])("a tool that %s ran is shown, and is no call", async (provider, events) => {
  const reply = await askOnce(provider, [...events.map(sse), ...PROVIDERS[provider].format.write({ text: "Rain" })]);
  expect([callsIn(reply), reply.said.text]).toEqual([[], "Rain"]);
  expect(reply.said.reasoning).toContain("The provider runs");
});
