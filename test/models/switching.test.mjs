import { expect, test } from "vitest";
import { ONE_OF_EACH, SIGNATURE } from "./formats.mjs";
import { agentOn, call, referenceOf, refusal } from "./harness.mjs";

const NO_CREDIT = refusal(402);
const FOREIGN_ID = "functions.add:0";
const thinksAndCalls = (a) => ({ thought: `Thought ${a}.`, calls: [call("add", `{"a":${a}}`, FOREIGN_ID + a)] });

test("each provider takes over a history that all the others wrote", async () => {
  const providers = [...ONE_OF_EACH, "mistral"];
  const [model, ...fallback] = providers.map(referenceOf);
  const { ask } = await agentOn(undefined, { model, fallback });
  const answeredBy = (index, reply) => [...Array(index).fill(NO_CREDIT), reply];
  const steps = providers.flatMap((_, index) => answeredBy(index, thinksAndCalls(index)));
  const { requests, output } = await ask([...steps, ...answeredBy(providers.length - 1, "Done")]);
  expect(output).toBe("Done");

  for (const [own, { calls, results, text }] of requests.slice(-providers.length).entries()) {
    const validId = (index) => (index === own ? FOREIGN_ID + index : expect.stringMatching(/^[a-zA-Z0-9]{9}$/));
    expect(calls, providers[own]).toEqual(providers.map((_, a) => ({ id: validId(a), name: "add", input: { a } })));
    expect(results).toEqual(calls.map(({ id }, index) => ({ id, text: String(10 + index) })));
    expect(text.match(/Thought \d/g)).toEqual([`Thought ${own}`]);
    expect(text.split(SIGNATURE).length - 1).toBe(["deepseek", "ollama", "mistral"].includes(providers[own]) ? 0 : 1);
  }
});

test.each([
  ["openrouter/moonshotai/kimi-k2", "openrouter/mistralai/mistral-large"],
  ["anthropic/claude-opus-4-5", "anthropic/claude-sonnet-4-5"],
])("what %s signed or numbered does not go to %s", async (model, other) => {
  const { ask } = await agentOn(undefined, { model, fallback: [other] });
  const { last } = await ask([thinksAndCalls(1), NO_CREDIT, "Done"]);
  expect(last.calls[0].id).toMatch(/^[a-zA-Z0-9]{9}$/);
  expect(last.results[0].id).toBe(last.calls[0].id);
  expect(last.text).not.toContain("Thought");
});

test.each([
  ["google", '"thoughtSignature":"skip_thought_signature_validator"'],
  ["deepseek", '"reasoning_content":""'],
])("%s gets the stand-in that it demands for another model's reasoning", async (provider, standIn) => {
  const { ask } = await agentOn("groq", { fallback: [referenceOf(provider)] });
  expect((await ask([thinksAndCalls(1), NO_CREDIT, "Done"])).last.text).toContain(standIn);
});
