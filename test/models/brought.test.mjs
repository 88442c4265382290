// Providers whose code the project brings.
import { expect, test } from "vitest";
import { sse } from "../support/model.mjs";
import { tempFolder } from "../support/project.mjs";
import { PROVIDERS } from "./formats.mjs";
import { agentOn, call, open, projectWith, raw, refusal } from "./harness.mjs";

test("any provider package is a model, with its key, calls and errors", async () => {
  const provider = { package: "@ai-sdk/openai-compatible", apiKeyEnv: "GROQ_API_KEY", options: { user: "ada" } };
  const { ask } = await agentOn("groq", { provider: { ...provider, settings: { queryParams: { v: "1" } } } });
  const { output, toolCalls, usage, last } = await ask([{ calls: [call("ping")] }, "Done."]);
  expect({ output, toolCalls, usage }).toMatchObject({
    output: "Done.",
    toolCalls: [{ name: "ping", result: "pong" }],
    usage: { inputTokens: 20, outputTokens: 10 },
  });
  expect(last).toMatchObject({
    url: expect.stringContaining("/groq/chat/completions?v=1"),
    results: [{ text: "pong" }],
  });
  expect(last.body).toMatchObject({ model: PROVIDERS.groq.model, user: "ada" });
  expect(last.headers.authorization).toBe(`Bearer ${process.env.GROQ_API_KEY}`);
  const tool_calls = [{ index: 0, id: "c1", type: "function", function: { name: "ping", arguments: "{}" } }];
  const choices = [{ delta: { refusal: "Not that." } }, { delta: { tool_calls }, finish_reason: "tool_calls" }];
  expect(await ask([raw(...choices.map((choice) => sse({ choices: [choice] })))])).toMatchObject({
    toolCalls: [],
    error: { code: "content-filter", message: expect.stringContaining("Not that.") },
  });
  expect((await ask([refusal(401)])).error).toMatchObject({
    code: "model-auth",
    message: expect.stringContaining("GROQ_API_KEY"),
  });
});

// Each model answers with its name and the form in which it got the message's file.
const MODELS = `
const USAGE = { inputTokens: { total: 7 }, outputTokens: { total: 2 } };
export const modelOf = (name: string) => ({
  specificationVersion: /^v\\d$/.test(name) ? name : "v4",
  provider: "test",
  async doStream({ prompt }: any) {
    if (name === "silent") return { stream: new ReadableStream() };
    const file = prompt.at(-1).content.find(({ type }: any) => type === "file");
    const finish = name === "v2"
      ? { finishReason: "stop", usage: { inputTokens: 7, outputTokens: 2 } }
      : { finishReason: { unified: "stop" }, usage: USAGE };
    const parts = [{ type: "text-delta", id: "1", delta: name + " " + typeof file?.data }, { type: "finish", ...finish }];
    return { stream: (ReadableStream as any).from(parts) };
  },
});
export default { languageModel: modelOf };`;

const FILES = {
  "lib/many.ts": MODELS,
  "lib/one.ts": 'import { modelOf } from "./many.ts";\nexport default modelOf("single");',
  "lib/none.ts": "export default 5;",
};
const providers = { one: { module: "./lib/one.ts" }, many: { module: "lib/many.ts" }, none: { module: "lib/none.ts" } };
const profiles = {
  ...Object.fromEntries(["v1", "v2", "v3", "v4"].map((name) => [name, { model: `many/${name}` }])),
  silent: { model: "many/silent", fallback: ["one"] },
  none: { model: "none" },
};
const limits = { modelTimeout: "200ms", retries: 0 };
const agent = await open(projectWith({ model: "one", providers, profiles, limits }, FILES), { data: tempFolder() });

test.each([
  [undefined, "single object"],
  ["v2", "v2 string"],
  ["v3", "v3 string"],
  ["v4", "v4 object"],
  ["silent", "single object"],
])("a module's model answers, with the profile %s", async (profile, output) => {
  const files = [{ name: "dot.png", mediaType: "image/png", data: new Uint8Array([1]) }];
  expect(await agent.run("Hi", { profile, files })).toMatchObject({
    output,
    usage: { inputTokens: 7, outputTokens: 2 },
  });
});

test.each(["v1", "none"])("%s is refused as no model", async (profile) => {
  await expect(agent.run("Hi", { profile })).rejects.toThrow(/gives no language model/);
});

test.each([
  [{ module: "lib/gone.ts" }, /"lib\/gone.ts" is none/],
  [{ package: "not-installed" }, /install not-installed/],
  [{ type: "bedrock", awsProfile: "work" }, /install @aws-sdk\/credential-providers/],
])("code that is missing fails the build: %j", async (mine, message) => {
  const error = await open(projectWith({ model: "mine/m", providers: { mine } })).catch((error) => error);
  expect(error).toMatchObject({ code: "build-failed", diagnostics: [{ message: expect.stringMatching(message) }] });
});
