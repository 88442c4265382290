// The code that reads what a provider sends, on any input and in any pieces.
import fc from "fast-check";
import { expect, test } from "vitest";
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
