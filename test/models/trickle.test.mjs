import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { beforeAll, expect, test } from "vitest";
import { chunk, ending } from "../support/model.mjs";
import { agentOn, raw } from "./harness.mjs";

let model;
beforeAll(async () => {
  model = await agentOn("openai-compatible", { limits: { retries: 0 } });
});

test("each delta is passed on before the next is sent", async () => {
  const words = ["One", " two", " three"];
  let answer;
  const { message } = model.script([(response) => (answer = response).write(chunk({ content: words[0] }))]);
  const seen = [];
  for await (const { type, text } of model.agent.stream(message)) {
    if (type !== "text.delta") continue;
    if (seen.push(text) < words.length) answer.write(chunk({ content: words[seen.length] }));
    else answer.end(ending());
  }
  expect(seen).toEqual(words);
});

test("a connection that breaks between deltas is noticed", async () => {
  const breaking = async (response) => {
    for (const content of "abc")
      await new Promise((sent) => response.write(chunk({ content }), () => sleep(2).then(sent)));
    response.destroy();
  };
  expect(await model.ask([breaking])).toMatchObject({ status: "failed", error: { code: "model-unavailable" } });
});

test("chunks that look alike are read as if each were parsed whole", async () => {
  const text = fc.oneof(
    fc.string({ unit: "grapheme", minLength: 1 }),
    fc.constantFrom("content", '"', "\\", '","reasoning":"x', '"}}]}', "\u2028"),
  );
  const quoted = JSON.stringify;
  const forms = [
    (said) => `{"choices":[{"delta":{"content":${quoted(said)}}}]}`,
    (said) => `{"choices": [{"delta": {"content": ${quoted(said)}}}]}`,
    (said) => `{"choices":[{"delta":{"content":${quoted(said)},"reasoning":"r"}}]}`,
    (said) => `{"choices":[{"delta":{"content":"same","reasoning":${quoted(said)}}}]}`,
    (said) => `{"choices":[{"logprobs":{"content":${quoted(said)}},"delta":{"content":"same"}}]}`,
    () => `{"choices":[{"delta":{"content":null}}]}`,
  ];
  const runs = fc.array(fc.tuple(fc.constantFrom(...forms), fc.array(text, { maxLength: 4 })), { maxLength: 6 });
  const agrees = async (some) => {
    const lines = [forms[0]("."), ...some.flatMap(([form, texts]) => texts.map(form))];
    const whole = (field) => lines.map((line) => JSON.parse(line).choices[0].delta[field] ?? "").join("");
    const { output, events } = await model.ask([raw(...lines.map((line) => `data: ${line}\n\n`), ending())]);
    const reasoning = events.flatMap(({ type, text }) => (type === "reasoning.delta" ? text : [])).join("");
    expect([output, reasoning]).toEqual([whole("content"), whole("reasoning")]);
  };
  await fc.assert(fc.asyncProperty(runs, agrees), { seed: 7, numRuns: 60 });
});
