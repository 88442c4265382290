import { setTimeout as sleep } from "node:timers/promises";
import { beforeAll, expect, test } from "vitest";
import { chunk, ending } from "../support/model.mjs";
import { agentOn } from "./harness.mjs";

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
