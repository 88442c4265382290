import { calcPrice, findProvider } from "@pydantic/genai-prices";
import { expect, test } from "vitest";
import { PRICED_PROVIDERS, priceList } from "../../scripts/price-list.mjs";
import { costAt, findPriceRow } from "../../src/core/config/prices.ts";
import { obedientModel } from "../support/model.mjs";
import { build } from "../support/process.mjs";
import { project, read } from "../support/project.mjs";
import { serve } from "../support/server.mjs";

test("the bundled table gives what its source does, in each tier and at each time", () => {
  const list = priceList();
  let compared = 0;
  for (const [type, providerId] of Object.entries(PRICED_PROVIDERS)) {
    for (const [index, { id }] of findProvider({ providerId }).models.entries()) {
      const [, rates] = findPriceRow(list[type], id) ?? [];
      if (!rates?.length) continue;
      for (const inputTokens of [1000, 200_000, 500_000]) {
        const timestamp = new Date(Date.UTC(2026, index % 12, 9, (index * 5) % 24));
        const source = calcPrice({ input_tokens: inputTokens, output_tokens: 100 }, id, { providerId, timestamp });
        const cost = costAt(rates, { inputTokens, outputTokens: 100 }, +timestamp);
        expect(cost, `${type}/${id}`).toBeCloseTo(source.input_price + source.output_price, 9);
        compared++;
      }
    }
  }
  expect(compared).toBeGreaterThan(2000);
});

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
  expect(code).toContain("gpt-5-1-codex");
  expect(code).not.toMatch(/gpt-4|claude/);
});
