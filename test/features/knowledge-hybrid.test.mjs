import fs from "node:fs";
import path from "node:path";
import { loadAgent } from "agentfold";
import { expect, test, vi } from "vitest";
import { recordingServer } from "../support/model.mjs";
import { build, cli, until } from "../support/process.mjs";
import { cleanUp, filesUnder, project, write } from "../support/project.mjs";
import { eventsOf, serve } from "../support/server.mjs";

const KEY = "key-for-the-test";
const MEANINGS = [/puncture|flat/, /invoice|bill/, /filler/];
const DOCUMENTS = {
  "knowledge/tyres.md": "Patch a puncture.",
  "knowledge/paying.md": "The invoice has the code X9.",
  "knowledge/more.md": Array.from({ length: 70 }, (_, number) => `# Part ${number}\nfiller`).join("\n"),
};

/** `refuse(response, input)` may answer in the model's place. */
async function setUp({ type = "openai-compatible", refuse = () => false } = {}) {
  const seen = [];
  const server = await recordingServer(({ input }, response, _, { url, headers }) => {
    seen.push(`${url} ${headers.authorization}`);
    const vectorOf = (text) => MEANINGS.map((meaning) => (meaning.test(text) ? 0.3 : 0));
    const data = input.map((text, index) => ({ index, embedding: vectorOf(text) })).reverse();
    if (!refuse(response, input)) response.end(JSON.stringify({ data }));
  });
  const folder = project({
    ...DOCUMENTS,
    "Agent.yaml": `providers: { own: { type: ${type}, baseUrl: "${server.url}", apiKeyEnv: OWN_KEY } }
toolOptions: { search_knowledge: { embedding: own/small } }`,
  });
  const search = async (query, env = { OWN_KEY: KEY }) => {
    const { json, stderr } = await cli(folder, ["invoke", `search_knowledge {"query":"${query}"}`, "--json"], { env });
    return { files: json.toolCalls[0].result.map(({ file }) => path.basename(file)), stderr };
  };
  const sent = () => server.requests.splice(0).flatMap(({ input }) => input);
  return { folder, search, sent, seen };
}

test("words and meaning both find passages, and each passage is embedded once, never by a build", async () => {
  const { folder, search, sent } = await setUp();
  await build(folder);
  expect(sent()).toEqual([]);
  expect((await search("flat X9")).files.sort()).toEqual(["paying.md", "tyres.md"]);
  expect(sent()).toHaveLength(73);

  write(folder, { "knowledge/new.md": "Ask for the bill." });
  expect((await search("invoice")).files).toEqual(["paying.md", "new.md"]);
  expect(sent()).toEqual(["Ask for the bill.", "invoice"]);

  const stored = path.join(folder, ".data/knowledge");
  for (const name of filesUnder(stored)) fs.truncateSync(path.join(stored, name), 10);
  expect((await search("flat")).files).toEqual(["tyres.md"]);
});

test.each([
  ["openai", "/v1/embeddings"],
  ["ollama", "/v1/embeddings"],
  ["google", "/v1/openai/embeddings"],
])("a provider of the type %s is asked at %s", async (type, route) => {
  const { search, seen } = await setUp({ type });
  expect((await search("flat")).files).toEqual(["tyres.md"]);
  expect([...new Set(seen)]).toEqual([`${route} Bearer ${KEY}`]);
});

test.each([
  ["a refusal", { refuse: (response) => response.writeHead(401).end(`Not ${KEY}`) }, undefined, "Check OWN_KEY"],
  ["a refusal of any batch", { refuse: (response) => response.writeHead(400).end("No model") }, undefined, "No model"],
  ["a wrong answer", { refuse: (response) => response.end("{}") }, undefined, "one vector for each text"],
  ["a lost connection", { refuse: (response) => response.destroy() }, undefined, "The connection to"],
  ["no key", {}, {}, "OWN_KEY is not set"],
])("after %s the ranking is by words, and the log says why", async (_, options, env, reason) => {
  const { files, stderr } = await (await setUp(options)).search("puncture", env);
  expect(files).toEqual(["tyres.md"]);
  expect(stderr).toContain(reason);
  expect(stderr).not.toContain(KEY);
});

test("a batch that is too large for the provider is sent in parts", async () => {
  const refuse = (response, input) => input.length > 5 && response.writeHead(400).end("Too many tokens in batch.");
  expect((await (await setUp({ refuse })).search("flat")).files).toEqual(["tyres.md"]);
});

test("a search that is cancelled does not turn the ranking by meaning off for others", async () => {
  let isStalled = true;
  const { folder, seen } = await setUp({ refuse: () => isStalled });
  await build(folder);
  const server = await serve(folder, { OWN_KEY: KEY });
  const input = 'search_knowledge {"query":"flat"}';
  const first = await server.run(input, { background: true });
  await until("the passages to be sent", () => seen.length === 3);
  const second = await server.send("/api/runs", { body: { input, stream: true } });
  for await (const event of eventsOf(second)) {
    if (event.type !== "tool.started") continue;
    isStalled = false;
    await server.api(`/api/runs/${first.runId}/cancel`, { body: {} });
  }
  expect((await server.run(input)).toolCalls[0].result).toMatchObject([{ file: "knowledge/tyres.md" }]);
});

test("added documents are ranked by meaning too, under their roles, with vectors that every node shares", async () => {
  let isDown = false;
  const { folder, search, sent } = await setUp({ refuse: (response) => isDown && response.writeHead(500).end() });
  vi.stubEnv("OWN_KEY", KEY);
  const agent = await loadAgent(folder);
  cleanUp(agent.close);
  const text = "# One\nPay the bill.\n# Two\nAnother bill.";
  await agent.knowledge.put("bills", { text, roles: ["finance"] });
  await agent.knowledge.put("bills", { text: text.replace("Another", "A second"), roles: ["finance"] });
  expect(sent()).toEqual(["One\n\nPay the bill.", "Two\n\nAnother bill.", "Two\n\nA second bill."]);
  const { toolCalls } = await agent.run("search_knowledge query=invoice", { user: { id: "guest" } });
  expect(toolCalls[0].result).toMatchObject([{ file: "knowledge/paying.md" }]);

  isDown = true;
  await agent.knowledge.put("late", { text: "A late bill." });
  isDown = false;
  sent();
  expect((await search("invoice")).files.sort()).toEqual(["bills", "bills", "late", "paying.md"]);
  expect(sent()).toEqual(["A late bill.", "invoice"]);
  await search("invoice");
  expect(sent()).toEqual(["invoice"]);
});

test("a provider without embeddings fails the build", async () => {
  const settings = "toolOptions: { search_knowledge: { embedding: anthropic/any } }";
  const { json } = await cli(project({ ...DOCUMENTS, "Agent.yaml": settings }), ["build", "--json"]);
  expect(json).toMatchObject({ ok: false, diagnostics: [{ code: "unknown-model", file: "Agent.yaml" }] });
});
