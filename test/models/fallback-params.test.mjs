import { expect, test } from "vitest";
import { agentOn, refusal } from "./harness.mjs";

const GONE = refusal(404);
const refusing = (message) => refusal(400, { error: { message } });

test("a fallback's own params replace the first model's, and may come from variables", async () => {
  const { ask } = await agentOn("deepseek", {
    params: { temperature: 0.2, seed: 1 },
    fallback: [{ model: "groq/own", params: { topP: "${env.NOT_SET:0.5}" } }, "mistral/borrows"],
  });
  const { requests, output } = await ask([GONE, GONE, "Hello."]);
  expect(output).toBe("Hello.");
  expect(requests.map(({ body }) => [body.temperature, body.top_p])).toEqual([
    [0.2, undefined],
    [undefined, 0.5],
    [0.2, undefined],
  ]);
});

test("a fallback is spared the borrowed params that it refuses, in any words", async () => {
  const params = { temperature: 0.2, seed: 1, maxOutputTokens: 9_000_000 };
  const { ask } = await agentOn("deepseek", { params, fallback: ["groq/openai/gpt-oss-120b"] });
  const named = await ask([GONE, refusing("Unsupported parameter: 'temperature'"), "One."]);
  expect(named.output).toBe("One.");
  expect(named.last.body.temperature).toBeUndefined();
  expect(named.last.body.seed).toBe(1);
  expect(named.last.body.max_tokens).toBeLessThan(1_000_000);

  const unnamed = await ask([GONE, refusing("Bad request."), "Two."]);
  expect(unnamed.output).toBe("Two.");
  expect(unnamed.requests.map(({ body }) => [body.temperature, body.seed])).toEqual([
    [0.2, 1],
    [undefined, 1],
    [undefined, undefined],
  ]);
});
