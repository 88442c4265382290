// The code that reads what a provider sends, on any input and in any pieces.
import fc from "fast-check";
import { expect, test } from "vitest";
import { GEMINI_TEXT, MESSAGES_TEXT, mergeDeltas, RESPONSES_TEXT } from "../../src/models/merge-deltas.ts";
import { createModel as createMock } from "../../src/models/mock.ts";
import { fromResponse, fromStream } from "../../src/models/provider-error.ts";
import { PROVIDERS } from "./formats.mjs";
import { agentOn, call, raw, streamed } from "./harness.mjs";

const seeded = (numRuns) => ({ seed: 11, numRuns });
const words = fc.string({ unit: fc.constantFrom("a", " ", "\n", "\r", '"', "\\", "é", "🎉", "\u2028", "data:") });
const oddValue = fc.constantFrom(null, 7, "text", true, [], [null], [7], {});

/** Puts `value` in the place of the `at`th value within the JSON of a stream's pieces. */
function damaged(pieces, at, value) {
  let count = 0;
  const replace = (_key, own) => (count++ === at ? value : own);
  return pieces.map((piece) =>
    piece.replace(/\{.*\}/gs, (all) => all.replace(/\{[^\n]*\}/g, (json) => JSON.stringify(JSON.parse(json, replace)))),
  );
}

test.each(["groq", "ollama", "openai", "anthropic", "google"])("%s's stream, split or damaged", async (provider) => {
  const { format } = PROVIDERS[provider];
  const { ask } = await agentOn(provider, { limits: { retries: 0 } });
  const isReadAlike = async (text, sizes) => {
    const split = async (response) => {
      const bytes = Buffer.from(
        format.write({ text: `>${text}`, calls: [call("echo", JSON.stringify({ text }))] }).join(""),
      );
      for (let from = 0, turn = 0; from < bytes.length; turn++) {
        const piece = bytes.subarray(from, (from += sizes[turn % sizes.length]));
        await new Promise((resolve) => response.write(piece, () => setImmediate(resolve)));
      }
      response.end();
    };
    const { events, toolCalls } = await ask([split, "Done"]);
    expect([streamed(events, "text.delta"), toolCalls[0].result]).toEqual([`>${text}Done`, { text }]);
  };
  const whole = words.map((text) => `ab${text}`);
  await fc.assert(
    fc.asyncProperty(whole, fc.array(fc.integer({ min: 5, max: 400 }), { minLength: 1 }), isReadAlike),
    seeded(4),
  );

  const endsClearly = async (at, value) => {
    const pieces = damaged(format.write({ thought: "Hmm.", text: "Hello", calls: [call("ping")] }), at, value);
    const { error, usage } = await ask([raw(...pieces), "Done"]);
    expect([error?.code ?? "model-none", usage.inputTokens >= 0]).toEqual([expect.stringMatching(/^model-/), true]);
  };
  await fc.assert(fc.asyncProperty(fc.noBias(fc.nat(80)), oddValue, endsClearly), seeded(15));
});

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
