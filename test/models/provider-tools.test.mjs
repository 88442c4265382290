import { beforeAll, expect, test } from "vitest";
import { newGuestKey } from "../../dist/lib/client.mjs";
import { sse } from "../support/model.mjs";
import { build } from "../support/process.mjs";
import { serve } from "../support/server.mjs";
import { agentOn, call, open, projectWith, raw, referenceOf, refusal } from "./harness.mjs";

const PAGE = { title: "Weather in Oslo", url: "https://example.com/oslo" };
const SEARCH = `import { openai } from "@ai-sdk/openai";
/** @AITool TAGS */
export const search = openai.tools.webSearch({ searchContextSize: "low" });`;

const event = (type, fields) => `event: ${type}\n${sse({ type, ...fields })}`;

/** Each format's stream for "Sunny.", with a search before it and the pages that it cites. */
function anthropic(format, pages) {
  const [start, ...rest] = format.write({ text: "Sunny." });
  const content = pages.map((page) => ({ type: "web_search_result", ...page, encrypted_content: "c2VhbGVk" }));
  const blocks = [
    { type: "server_tool_use", id: "srvtoolu_1", name: "web_search", input: { query: "oslo" } },
    { type: "web_search_tool_result", tool_use_id: "srvtoolu_1", content },
  ].map(
    (content_block, index) =>
      event("content_block_start", { index, content_block }) + event("content_block_stop", { index }),
  );
  return [start, ...blocks, ...rest.map((piece) => piece.replaceAll('"index":0', '"index":2'))];
}

function responses(format, pages) {
  const [start, ...rest] = format.write({ text: "Sunny." });
  const item = { type: "web_search_call", id: "ws_1", status: "completed", action: { type: "search", query: "oslo" } };
  const search = ["added", "done"].map((stage) => event(`response.output_item.${stage}`, { output_index: 5, item }));
  const cited = pages.map((page, annotation_index) =>
    event("response.output_text.annotation.added", {
      ...{ item_id: "msg_1", output_index: 0, content_index: 0, annotation_index },
      annotation: { type: "url_citation", ...page, start_index: 0, end_index: 6 },
    }),
  );
  return [start, ...search, ...rest.slice(0, -2), ...cited, ...rest.slice(-2)];
}

function gemini(format, pages) {
  const groundingMetadata = { groundingChunks: pages.map(({ title, url: uri }) => ({ web: { title, uri } })) };
  const pieces = format.write({ text: "Sunny." });
  return pieces.toSpliced(-1, 0, sse({ candidates: [{ groundingMetadata }] }));
}

const citing =
  (write, pages = [PAGE, PAGE]) =>
  (response, format) =>
    raw(...write(format, pages))(response);

/** The tools in a request that are no functions. */
const ownIn = ({ body: { tools = [] } }) =>
  tools.filter((tool) => !tool.input_schema && tool.type !== "function" && !tool.functionDeclarations);

const NAMES = ["anthropic", "openai", "azure", "xai", "google", "vertex", "gemini", "deepseek"];
let setup;
beforeAll(async () => {
  const providerTools = {
    claude_search: { id: "anthropic.web_search_20250305", args: { maxUses: 3 }, roles: ["support"] },
    claude_fetch: { id: "anthropic.web_fetch_20250910", hidden: true },
    gemini_search: { id: "google.google_search" },
    grok_search: { id: "xai.web_search" },
  };
  const profiles = Object.fromEntries(NAMES.map((name) => [name, { model: referenceOf(name) }]));
  const settings = { providerTools, profiles, fallback: [referenceOf("deepseek")] };
  setup = await agentOn("anthropic", settings, { files: { "tools/search.ts": SEARCH.replace("TAGS", "") } });
});

test.each([
  ["anthropic", anthropic, { type: "web_search_20250305", name: "web_search", max_uses: 3 }],
  ["openai", responses, { type: "web_search", search_context_size: "low" }],
  ["azure", responses, { type: "web_search", search_context_size: "low" }],
  ["xai", responses, { type: "web_search" }],
  ["google", gemini, { googleSearch: {} }],
  ["vertex", gemini, { googleSearch: {} }],
])("%s gets only its own search, and its citations are sources", async (profile, write, declared) => {
  const result = await setup.ask([citing(write)], { profile, sessionId: profile });
  expect(ownIn(result.last)).toEqual([declared]);
  expect(Object.keys(result.last.schemas)).toContain("ping");
  expect(result).toMatchObject({ status: "completed", output: "Sunny.", toolCalls: [], sources: [PAGE] });
  expect(result.events.filter(({ type }) => type === "sources.found")).toMatchObject([{ sources: [PAGE] }]);

  const next = await setup.ask(["Yes."], { profile, sessionId: profile });
  expect([next.output, next.sources]).toEqual(["Yes.", undefined]);
  if (profile === "anthropic") expect(next.last.text).toMatch(/server_tool_use.*c2VhbGVk/);
});

test("only a web address is a link", async () => {
  const { sources } = await setup.ask([citing(anthropic, [{ title: "Odd", url: "javascript:alert(1)" }])]);
  expect(sources).toEqual([{ title: "Odd" }]);
});

test("roles decide who gets one", async () => {
  const users = [{}, { roles: ["support"] }];
  const asked = await Promise.all(users.map((user) => setup.ask(["Hi."], { user: { id: "ada", ...user } })));
  expect(asked.map(({ last }) => ownIn(last).length)).toEqual([0, 1]);
});

test("a guest gets only those on the widget's list", async () => {
  const providerTools = { listed: { id: "xai.x_search" }, unlisted: { id: "xai.web_search" } };
  const widget = { origins: ["https://shop.example.com"], guests: { tools: ["listed"] } };
  const { folder, script } = await agentOn("xai", { providerTools, widget });
  const server = await serve(await build(folder), { XAI_API_KEY: "a-key", AGENTFOLD_TOKEN: "a".repeat(32) });
  const { message, requests } = script(["Hi."]);
  await server.run(message, {}, { token: newGuestKey() });
  expect(requests[0].body.tools).toEqual([{ type: "x_search" }]);
});

test("a model that cannot run it is not offered it, and a stray call runs nothing", async () => {
  const { last, toolCalls } = await setup.ask([refusal(404), { calls: [call("search")] }, refusal(404), "Sorry."]);
  expect(Object.keys(last.schemas)).toEqual(expect.not.arrayContaining(["search", "claude_search"]));
  expect(toolCalls).toMatchObject([{ status: "error", result: expect.stringContaining("its own provider") }]);

  const early = await setup.ask(["Hi."], { profile: "gemini" });
  expect([ownIn(early.last), "ping" in early.last.schemas]).toEqual([[], true]);
});

test("it is offered without a search for tools", async () => {
  const files = { "tools/search.ts": SEARCH.replace("TAGS", "") };
  const { ask } = await agentOn("openai", { toolOptions: { search_tools: { threshold: 1 } } }, { files });
  const { last } = await ask(["Hi."]);
  expect([ownIn(last).length, "search_tools" in last.schemas, "ping" in last.schemas]).toEqual([1, true, false]);
});

test("sessions and the chat protocols carry the sources", async () => {
  const handle = setup.agent.handler({ authenticate: () => ({ id: "ada", roles: ["support"] }) });
  const send = async (route, bodyFor) => {
    const body = bodyFor && JSON.stringify(bodyFor(setup.script([citing(anthropic)]).message));
    const init = body && { method: "POST", headers: { "content-type": "application/json" }, body };
    return (await handle(new Request(`http://localhost${route}`, init))).text();
  };
  const events = (text) => [...text.matchAll(/^data: (\{.*)/gm)].map(([, json]) => JSON.parse(json));

  const parts = await send("/api/chat", (text) => ({
    id: "chat",
    messages: [{ id: "m", role: "user", parts: [{ type: "text", text }] }],
  }));
  expect(events(parts)).toContainEqual({ type: "source-url", sourceId: PAGE.url, ...PAGE });
  expect(JSON.parse(await send("/api/sessions/chat")).messages.at(-1).sources).toEqual([PAGE]);

  const asking = (content) => [{ id: "m", role: "user", content }];
  const agUi = await send("/ag-ui", (text) => ({ threadId: "t", runId: "r", messages: asking(text) }));
  expect(events(agUi)).toContainEqual({ type: "CUSTOM", name: "source", value: PAGE });

  const complete = (stream) =>
    send("/v1/chat/completions", (text) => ({ model: setup.agent.name, stream, messages: asking(text) }));
  const annotations = [{ type: "url_citation", url_citation: PAGE }];
  expect(JSON.parse(await complete(false)).choices[0].message).toMatchObject({ annotations });
  expect(events(await complete(true)).at(-2).choices[0].delta).toMatchObject({ annotations });
});

test.each([
  [{ providerTools: { s: { id: "openai.web_search", approval: true } } }, {}, /wait for approval/],
  [{}, { "tools/search.ts": SEARCH.replace("TAGS", "@approval") }, /wait for approval/],
  [{}, { "tools/search.ts": SEARCH.replace("TAGS", ""), "mcp/a.yaml": "tools: [search]" }, /works only in a run/],
  [{ providerTools: { s: { id: "openai.websearch" } } }, {}, /Did you mean "openai.web_search"/],
  [
    { providerTools: { s: { id: "xai.web_search", args: { allowed_domains: [] } } } },
    {},
    /s.args.allowed_domains" is not.*"allowedDomains"\?$/,
  ],
  [
    {},
    { "tools/search.ts": SEARCH.replace("TAGS", "").replace("ContextSize", "_context_size") },
    /search_context_size.*'searchContextSize'/,
  ],
  [
    {},
    { "tools/search.ts": SEARCH.replace("TAGS", "Søk på nettet. 🔎").replace('"low"', "3") },
    /, searchContextSize: Type/,
  ],
])("mistake %# fails the build", async (settings, files, message) => {
  const error = await open(projectWith(settings, files)).catch((error) => error);
  expect(error).toMatchObject({ code: "build-failed", diagnostics: [{ message: expect.stringMatching(message) }] });
});

test("arguments that the build cannot see are checked when the agent starts", async () => {
  const code = SEARCH.replace("TAGS", "").replace(/\{ search.*\}/, `JSON.parse('{"allowedDomains":[]}')`);
  const folder = projectWith({ model: "mock" }, { "tools/search.ts": code });
  await expect(open(folder)).rejects.toThrow('Did you mean "filters.allowedDomains"?');
});

test("a request that the package refuses to build is not blamed on the provider", async () => {
  const { ask } = await agentOn("xai", {
    providerTools: { s: { id: "xai.web_search", args: { allowedDomains: [..."abcdef"] } } },
  });
  expect(await ask(["Hi."])).toMatchObject({
    requests: [],
    error: {
      code: "model-rejected",
      message: expect.stringContaining("refused the args of s. allowedDomains: Too big"),
    },
  });
});
