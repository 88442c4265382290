import fs from "node:fs";
import path from "node:path";
import { calcPrice, findProvider } from "@pydantic/genai-prices";
import { expect, test } from "vitest";
import { modelTable, SOURCES } from "../../../scripts/model-table.mjs";
import { checkRetirement } from "../../../src/cli/doctor/retirement.ts";
import { findModelRow } from "../../../src/core/config/model-table.ts";
import { costAt } from "../../../src/core/config/prices.ts";
import { SUGGESTED_MODELS } from "../../../src/core/config/suggested-models.ts";
import { REPOSITORY } from "../../support/project.mjs";

const table = await modelTable();
const factsOf = (type, name) => findModelRow(table[type], name)?.[1] ?? {};

test("the table gives the prices of its source, in each tier, at each time and for cached tokens", () => {
  let compared = 0;
  for (const [type, { priced: providerId }] of Object.entries(SOURCES)) {
    for (const [index, { id }] of findProvider({ providerId }).models.entries()) {
      const { rates } = factsOf(type, id);
      const timestamp = new Date(Date.UTC(2026, index % 12, 9, (index * 5) % 24));
      for (const inputTokens of rates?.length ? [1000, 200_000, 500_000] : []) {
        const counts = {
          input_tokens: inputTokens,
          output_tokens: 100,
          cache_read_tokens: 600,
          cache_write_tokens: 90,
        };
        const source = calcPrice(counts, id, { providerId, timestamp });
        if (source?.model.id !== id || !source.output_price) continue;
        const usage = { inputTokens, outputTokens: 100, cacheReadTokens: 600, cacheWriteTokens: 90 };
        expect(costAt(rates, usage, +timestamp), `${type}/${id}`).toBeCloseTo(
          source.input_price + source.output_price,
          9,
        );
        compared++;
      }
    }
  }
  expect(compared).toBeGreaterThan(2000);
});

test("cached tokens cost as input unless they have a price", () => {
  const usage = { inputTokens: 100_000, cacheReadTokens: 99_000, outputTokens: 100 };
  expect(costAt([{ input: 3, output: 15, cacheRead: 0.3 }], usage, 0)).toBeCloseTo(0.0342, 9);
  expect(costAt([{ input: 3, output: 15 }], usage, 0)).toBeCloseTo(0.3015, 9);
});

test.each(Object.values(SUGGESTED_MODELS))("%s is current, and has prices and limits", (reference) => {
  const { rates, contextWindow, maxOutputTokens, retires } = factsOf(...reference.split("/"));
  expect([retires, rates[0].cacheRead < rates[0].input, contextWindow > maxOutputTokens]).toEqual([
    undefined,
    true,
    true,
  ]);
});

test("the manual and the examples name only the suggested models", () => {
  const within = (folder) =>
    fs.readdirSync(path.join(REPOSITORY, folder), { recursive: true }).map((name) => path.join(folder, name));
  const files = ["README.md", ...within("docs"), ...within("examples")].filter(
    (file) => /\.(md|ya?ml)$/.test(file) && !/node_modules|[\\/]\./.test(file),
  );
  const named = files.flatMap(
    (file) =>
      fs.readFileSync(path.join(REPOSITORY, file), "utf8").match(/\b(gpt|claude-[a-z]+|gemini)-\d[\w.-]*\w/g) ?? [],
  );
  expect(new Set(named)).toEqual(new Set(Object.values(SUGGESTED_MODELS).map((model) => model.split("/")[1])));
});

test("doctor knows a retired model, also as a fallback, in a profile or from a variable", () => {
  const settings = {
    model: SUGGESTED_MODELS.openai,
    fallback: ["claude/claude-3-opus-20240229", `openai/\${env.UNSET}`, "openai/novel"],
    profiles: { old: { model: `anthropic/\${env.MODEL}` } },
    modelTable: table,
  };
  expect(checkRetirement(settings, { MODEL: "claude-sonnet-4-5" })).toMatchObject([
    { status: "warning", message: expect.stringContaining("claude-3-opus-20240229 is retired") },
    { message: expect.stringContaining("on 2026-11-30"), fix: expect.stringContaining(SUGGESTED_MODELS.anthropic) },
  ]);
});
