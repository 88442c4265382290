import { LLMock } from "@copilotkit/aimock";
import { afterAll, beforeAll, expect, test } from "vitest";
import { collect } from "../support/server.mjs";
import { PROVIDERS } from "./formats.mjs";
import { open, projectWith, referenceOf, streamed } from "./harness.mjs";

const ROUTES = {
  google: "/v1beta",
  gemini: "/v1beta",
  vertex: "/v1/projects/p/locations/l/publishers/google",
  bedrock: "",
  ollama: "",
};

const server = new LLMock({ port: 0, host: "127.0.0.1" });

beforeAll(async () => {
  const toolCalls = [{ name: "add", arguments: '{"a":20,"b":22}' }];
  const hasResult = ({ messages }) => messages.some(({ role, content }) => role === "tool" && /42/.test(content));
  server.on({ predicate: hasResult }, { content: "It is 42, naïvely." });
  server.on({ userMessage: "Add", model: /gemini/ }, { toolCalls, finishReason: "stop" });
  server.on({ userMessage: "Add" }, { toolCalls });
  await server.start();
});
afterAll(() => server.stop());

test.each(Object.keys(PROVIDERS))("%s calls a tool and answers", async (provider) => {
  const providers = { [provider]: { baseUrl: server.url + (ROUTES[provider] ?? "/v1") } };
  const agent = await open(projectWith({ model: referenceOf(provider), providers, limits: { retries: 0 } }));
  const events = await collect(agent.stream("Add 20 and 22."));
  const { result } = events.at(-1);
  expect(result.error).toBeUndefined();
  expect(result).toMatchObject({
    status: "completed",
    output: "It is 42, naïvely.",
    toolCalls: [{ name: "add", arguments: { a: 20, b: 22 }, status: "ok", result: 42 }],
  });
  expect(streamed(events, "text.delta")).toBe(result.output);
});
