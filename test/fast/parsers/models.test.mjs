import fc from "fast-check";
import { expect, test } from "vitest";
import { GEMINI_TEXT, MESSAGES_TEXT, mergeDeltas, RESPONSES_TEXT } from "../../../src/models/merge-deltas.ts";
import { createModel as createMock } from "../../../src/models/mock.ts";
import { fromResponse, fromStream } from "../../../src/models/provider-error.ts";

const seeded = (numRuns) => ({ seed: 11, numRuns });
const words = fc.string({ unit: fc.constantFrom("a", " ", "\n", "\r", '"', "\\", "é", "🎉", "\u2028", "data:") });

test("merging deltas keeps the text and its order, and passes on whatever else comes", () => {
  const other = fc.oneof(fc.json(), fc.string()).map((data) => ({ data }));
  const deltas = fc.array(fc.oneof(fc.record({ block: fc.nat(1), text: words }), other));
  const formats = fc.constantFrom(
    [RESPONSES_TEXT, (item_id, delta) => ({ type: "response.output_text.delta", item_id, delta })],
    [MESSAGES_TEXT, (index, text) => ({ type: "content_block_delta", index, delta: { type: "text_delta", text } })],
    [GEMINI_TEXT, (index, text) => ({ candidates: [{ index, content: { parts: [{ text }] } }] })],
  );
  const holds = ([findText, eventOf], items) => {
    const expected = [];
    for (const item of items) {
      const joins = item.data === undefined && expected.at(-1)?.block === item.block;
      expected.push(joins ? { ...item, text: expected.pop().text + item.text } : item);
    }
    const write = ({ data, block, text }) => data ?? JSON.stringify(eventOf(block, text));
    expect(mergeDeltas(items.map(write), findText)).toEqual(expected.map(write));
  };
  fc.assert(fc.property(formats, deltas, holds), seeded(200));
});

test("any error body gives a short error with one of our codes", () => {
  const payloads = fc.anything({
    key: fc.constantFrom("error", "message", "detail", "metadata", "raw", "code", "toString"),
    values: [fc.json(), fc.string(), fc.constant(null), fc.nat()],
  });
  const holds = (status, payload, after) => {
    const answered = fromResponse({ provider: "p" }, status, { "retry-after": after }, JSON.stringify(payload));
    for (const { code, message, retryAfterMs = 0 } of [answered, fromStream(payload)])
      expect([code.startsWith("model-"), message.length < 800, retryAfterMs >= 0]).toEqual([true, true, true]);
  };
  fc.assert(fc.property(fc.integer({ min: 201, max: 599 }), payloads, fc.string(), holds), seeded(300));
});

test("the mock reads any quoted values back, and a long message without stalling", async () => {
  const tools = [{ name: "t", description: "", inputSchema: {} }];
  const argumentsIn = async (text) => {
    const { parts } = await createMock({}).generate({ messages: [{ role: "user", text }], tools, onDelta() {} });
    return JSON.parse(parts[0].json);
  };
  const value = fc.string({ unit: fc.constantFrom("a", " ", "=", '"', "'", "\\", "\n", " b=") });
  const quote = (text) => `"${text.replace(/["\\]/g, "\\$&")}"`;
  const holds = async (a, b) => {
    expect(await argumentsIn(`t a=${quote(a)} b=${quote(b)}`)).toEqual({ a, b });
  };
  await fc.assert(fc.asyncProperty(value, value, holds), seeded(200));
  const spaced = `x${" ".repeat(1e6)}y`;
  expect(await argumentsIn(`t a=${spaced}`)).toEqual({ a: spaced });
});
