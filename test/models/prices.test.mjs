import { calcPrice } from "@pydantic/genai-prices";
import { expect, test } from "vitest";
import { obedientModel } from "../support/model.mjs";
import { build } from "../support/process.mjs";
import { project, read } from "../support/project.mjs";
import { serve } from "../support/server.mjs";
import { agentOn } from "./harness.mjs";

test("a run's cost comes from the table, then from prices, and is otherwise unknown", async () => {
  const { url } = await obedientModel();
  const yaml = `model: groq/\${env.MODEL}\nproviders: { groq: { baseUrl: "${url}" } }\nprices: { groq/llama-3.1-8b-instant: { input: 1, output: 2 } }`;
  const folder = await build(project({ "Agent.yaml": yaml }));
  const listed = calcPrice({ input_tokens: 10, output_tokens: 5 }, "llama-3.3-70b-versatile", { providerId: "groq" });
  const costs = {
    "llama-3.3-70b-versatile": expect.closeTo(listed.total_price, 12),
    "llama-3.1-8b-instant": 20 / 1e6,
    novel: null,
  };
  for (const [MODEL, cost] of Object.entries(costs)) {
    const server = await serve(folder, { MODEL, GROQ_API_KEY: "some-key-1234" });
    expect((await server.api(`/api/runs/${(await server.run("hi")).runId}/timeline`)).body.cost).toEqual(cost);
    await server.kill();
  }
});

test("an app carries only the prices of its own models", async () => {
  const code = read(await build(project({ "Agent.yaml": "model: openai/gpt-5.1" })), ".build/app/agent.mjs");
  expect(code).toContain("contextWindow");
  expect(code).not.toMatch(/gpt-4|claude/);
});

test("a session is compacted near the table's window, with no setting", async () => {
  const { ask, summaries } = await agentOn("groq");
  const { sessionId } = await ask(["word ".repeat(90_000)]);
  const { output, retries } = await ask(["Done"], { sessionId });
  expect([output, retries, summaries.length > 0]).toEqual(["Done", 0, true]);
});
