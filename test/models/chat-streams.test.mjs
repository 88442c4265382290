import { beforeAll, expect, test } from "vitest";
import { chunk, ending, sse } from "../support/model.mjs";
import { agentOn, raw } from "./harness.mjs";

let model;
beforeAll(async () => {
  model = await agentOn("openai-compatible", { limits: { retries: 0 } });
});

const piece = (index, id, name, json) => chunk({ tool_calls: [{ index, id, function: { name, arguments: json } }] });
const NONE = undefined;
const [ONE, TWO] = ['{"a":1}', '{"a":2}'];

test.each([
  ["two calls at index 0", [piece(0, "x", "add", ONE), piece(0, "y", "add", TWO)], [11, 12]],
  ["two calls with no index", [piece(NONE, "x", "add", ONE), piece(NONE, "y", "add", TWO)], [11, 12]],
  ["two calls with no index and no id", [piece(NONE, NONE, "add", ONE), piece(NONE, NONE, "add", TWO)], [11, 12]],
  ["two calls with one id and one index", [piece(0, "x", "add", ONE), piece(0, "x", "add", TWO)], [11, 12]],
  ["two equal calls with ids of their own", [piece(0, "x", "ping", ""), piece(0, "y", "ping", "")], ["pong", "pong"]],
  [
    "two calls at index 0 with no id, each named before its arguments",
    [piece(0, "", "add", ""), piece(0, "", "", ONE), piece(0, "", "add", ""), piece(0, "", "", TWO)],
    [11, 12],
  ],
  [
    "interleaved calls",
    [
      piece(0, "x", "add", '{"a"'),
      piece(1, "y", "add", '{"a"'),
      piece(0, null, null, ":1}"),
      piece(1, null, null, ":2}"),
    ],
    [11, 12],
  ],
  ["a name and id on every fragment", ['{"a"', ":1}", ""].map((json) => piece(0, "x", "add", json)), [11]],
  ["a new id on every fragment", [piece(0, "x", "add", '{"a"'), piece(0, "y", NONE, ":1}")], [11]],
  [
    "a finished call that is sent again",
    [piece(0, "x", "add", '{"a"'), piece(0, NONE, NONE, ":1}"), piece(0, "x", "add", ONE)],
    [11],
  ],
  ["arguments as an object", [piece(0, "x", "add", { a: 1 })], [11]],
  ["arguments encoded twice", [piece(0, "x", "add", JSON.stringify(ONE))], [11]],
  ["null for arguments", [piece(0, "x", "ping", null)], ["pong"]],
  ["an empty fragment after a call", [piece(0, "x", "add", ONE), piece(1, "", "", "")], [11]],
])("reads %s", async (_, pieces, results) => {
  const { toolCalls, output } = await model.ask([raw(...pieces, ending("tool_calls")), "Done"]);
  expect(toolCalls.map(({ result }) => result)).toEqual(results);
  expect(output).toBe("Done");
});

test("refuses a long number in arguments that came as an object", async () => {
  const stream = piece(0, "x", "echo", { count: 7 }).replace("7", "1234567890123000001");
  const { toolCalls } = await model.ask([raw(stream, ending()), "Done"]);
  expect(toolCalls).toMatchObject([{ status: "error", result: expect.stringContaining("too long") }]);
});

test("answers a call that has no name with an error, under a name that providers take", async () => {
  const { toolCalls, last } = await model.ask([raw(piece(0, "x", "", ONE), ending()), "Done"]);
  expect(toolCalls).toMatchObject([{ status: "error" }]);
  expect(last.calls[0].name).toMatch(/^\w+$/);
});

const HELLO = chunk({ content: "Hello" });

test.each([
  ['"tool_calls" as the reason, with no call', [HELLO, ending("tool_calls")]],
  ["no finish reason", [HELLO, "data: [DONE]\n\n"]],
  ["no [DONE] and no last blank line", [HELLO, chunk({}, "stop").trim()]],
  ["CRLF and comments", [": keep-alive\r\n\r\n", (HELLO + ending()).replaceAll("\n", "\r\n")]],
  [
    "nulls and no choices",
    [sse({ choices: [], error: null }), chunk({ content: null, tool_calls: null }), chunk(null), HELLO, ending()],
  ],
])("takes the text of a stream with %s", async (_, pieces) => {
  expect(await model.ask([raw(...pieces)])).toMatchObject({ status: "completed", output: "Hello", toolCalls: [] });
});

test("keeps text that the output limit cut off, and says so", async () => {
  const turn = await model.ask([{ text: "It was a", isCutOff: true }]);
  expect(turn).toMatchObject({ status: "completed", output: "It was a", error: { code: "output-limit" } });
});

test.each([
  ["content_filter", "content-filter"],
  ["error", "model-unavailable"],
  ["insufficient_system_resource", "model-unavailable"],
])("fails on an empty answer that ends with %s", async (reason, code) => {
  expect(await model.ask([raw(ending(reason))])).toMatchObject({ status: "failed", error: { code } });
});

test("reads usage where Groq puts it", async () => {
  const last = sse({
    choices: [{ finish_reason: "stop" }],
    x_groq: { usage: { prompt_tokens: 7, completion_tokens: 2 } },
  });
  expect((await model.ask([raw(HELLO, last)])).usage).toEqual({ inputTokens: 7, outputTokens: 2 });
});

test("sends reasoning back in the field that it came in, and Gemini's signature with its call", async () => {
  const extra_content = { google: { thought_signature: "signed" } };
  const tool_calls = [{ id: "x", function: { name: "ping" }, extra_content }];
  const { last } = await model.ask([raw(chunk({ reasoning: "Hmm." }), chunk({ tool_calls }), ending()), "Done"]);
  expect(last.body.messages[2]).toMatchObject({ reasoning: "Hmm.", tool_calls: [{ extra_content }] });
});
