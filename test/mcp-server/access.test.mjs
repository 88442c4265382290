import { beforeAll, describe, expect, test } from "vitest";
import { startIssuer } from "../server/issuer.mjs";
import { createTokens } from "../server/shop.mjs";
import { build, cli, until } from "../support/process.mjs";
import { linesOf, project, write } from "../support/project.mjs";
import { collect, eventsOf, serve } from "../support/server.mjs";
import { APPROVE, CLIENTS, connect, MODERN, refusal } from "./clients.mjs";
import { SECRET, SHOP } from "./shop.mjs";

let folder;
let server;
let issuer;
let users;
const ledger = () => linesOf(folder, "ledger.txt");
const as = (user, kind = MODERN, name = "all") => connect(kind, { url: `${server.url}/mcp/${name}`, ...user });

beforeAll(async () => {
  issuer = await startIssuer();
  const limits = "limits: { guestStreams: 2, guestRequestsPerMinute: 40, requestBytes: 20000 }";
  folder = await build(
    project({
      ...SHOP,
      "tools/key.ts":
        '/** @AITool Measures the key. */\nexport const keyLength = (context: import("agentfold").ToolContext) => context.secret("SHOP_KEY").length;',
      "Agent.yaml": `${issuer.yaml}expose: [greet, refund, order, hold]\n${limits}\n`,
      "mcp/all.yaml": 'tools: "*"\nskills: [returns]\nagent: { name: shop, description: Sells. }\n',
      "mcp/few.yaml": "tools: [findOrder]\n",
      "skills/returns/SKILL.md": "---\ndescription: Returns.\n---\nAsk.\n",
    }),
  );
  users = await createTokens(folder, { member: [], finance: ["--role", "finance", "--role", "auditor"] });
  server = await serve(folder);
});

const _meta = {
  "io.modelcontextprotocol/protocolVersion": "2026-07-28",
  "io.modelcontextprotocol/clientCapabilities": { elicitation: {} },
};

/** A modern call, written out. */
const post = (user, params, headers = {}) =>
  server.api("/mcp/all", {
    ...user,
    body: { jsonrpc: "2.0", id: 1, method: "tools/call", params: { ...params, _meta } },
    headers: { "mcp-protocol-version": "2026-07-28", "mcp-method": "tools/call", "mcp-name": params.name, ...headers },
  });

const greeting = { name: "greet", arguments: { name: "Ada" } };

test("a request without a credential is 401, and an unknown server 404, each as a JSON-RPC error", async () => {
  const { status, headers, body } = await post({}, greeting);
  expect([status, headers.get("www-authenticate"), body.jsonrpc, body.error.code]).toEqual([
    401,
    "Bearer",
    "2.0",
    -32000,
  ]);
  const unknown = await server.api("/mcp/none", { ...users.member, body: {} });
  expect([unknown.status, unknown.body.jsonrpc]).toEqual([404, "2.0"]);
  expect((await server.api("/mcp/all", users.member)).status).toBe(405);
});

test("a server offers only what its file lists, and a tool only to its roles", async () => {
  const few = await as(users.member, MODERN, "few");
  expect(Object.keys(few.tools)).toEqual(["findOrder"]);
  await expect(few.call("greet", { name: "Ada" })).rejects.toThrow(/no tool named/);
  const member = await as(users.member);
  expect(member.tools).not.toHaveProperty("audit");
  await expect(member.call("audit")).rejects.toThrow(/no tool named "audit"\.$/);
  expect(await (await as(users.finance)).text("audit")).toBe("audited");
});

test("each user has a workspace of their own", async () => {
  await (await as(users.member)).call("stash", { name: "mine" });
  const { structuredContent } = await (await as(users.finance)).call("stash", { name: "theirs" });
  expect(structuredContent).toEqual({ user: "finance", files: ["theirs"] });
});

test("a user who was deleted leaves no files to the next of that name", async () => {
  const stash = async (name) => {
    const { pat } = await createTokens(folder, { pat: [] });
    return (await (await as(pat)).call("stash", { name })).structuredContent.files;
  };
  await stash("first");
  await cli(folder, ["users", "delete", "token//pat"]);
  expect(await stash("second")).toEqual(["second"]);
});

test("a guest gets the exposed tools and the agent, but no skill and no hook's failure", async () => {
  const guest = await as(await issuer.signIn("visitor"));
  expect(Object.keys(guest.tools).sort()).toEqual(["greet", "hold", "order", "refund", "shop"]);
  await expect(guest.call("findOrder", { id: "A" })).rejects.toThrow(/no tool named/);
  expect((await guest.client.listResources()).resources).toEqual([]);
  await expect(guest.client.readResource({ uri: "skill://returns/SKILL.md" })).rejects.toThrow(/no such/);
  expect(await guest.text("greet", { name: "crash" })).not.toContain("db.internal");
  expect(await (await as(users.member)).text("greet", { name: "crash" })).toContain("db.internal");
});

describe.each([MODERN, CLIENTS[2]])("%s", (kind) => {
  test.each([
    ["member", "refund", true],
    ["member", "payOut", false],
    ["finance", "payOut", false],
    ["guest", "refund", false],
    ["guest", "order", true],
  ])("a %s who calls %s is asked: %s", async (who, tool, isAsked) => {
    const id = `${who} ${kind}`;
    const peer = await as(users[who] ?? (await issuer.signIn(`${kind} ${tool}`)), kind);
    peer.answers.push(APPROVE);
    const result = await peer.call(tool, { id });
    expect([peer.asked.length === 1, ledger().includes(`${tool} ${id}`)]).toEqual([isAsked, isAsked]);
    if (!isAsked) expect(result).toMatchObject(refusal(/someone else's approval/));
  });
});

test("the agent's run waits for whoever may decide, and only its owner can come back for the answer", async () => {
  const member = await as(users.member);
  member.answers.push(APPROVE);
  const { runId, status } = (await member.call("shop", { message: "payOut id=big" })).structuredContent;
  expect([status, member.asked]).toEqual(["waiting", []]);
  expect(await (await as(users.finance)).call("shop", { runId })).toMatchObject(refusal(/no such run/));
  const [{ id }] = (await server.api("/api/approvals", users.finance)).body.approvals;
  await server.api(`/api/approvals/${id}`, { ...users.finance, body: { decision: "approve" } });
  expect((await member.call("shop", { runId })).structuredContent.status).toBe("completed");
  expect(ledger()).toContain("payOut big");
});

test("an answer counts once, for the user and the arguments that were asked about", async () => {
  const call = { name: "refund", arguments: { id: "asked" } };
  const inputResponses = { answer: APPROVE };
  const first = (await post(users.member, { ...call, inputResponses })).body.result;
  const { requestState, resultType } = (await post(users.member, { ...call, requestState: first.requestState })).body
    .result;
  expect([first.resultType, resultType]).toEqual(["input_required", "input_required"]);
  const answered = { ...call, requestState, inputResponses };
  const codeOf = async (...request) => (await post(...request)).body.error?.code;
  expect(await codeOf(users.finance, answered)).toBe(-32602);
  expect(await codeOf(users.member, { ...answered, arguments: { id: "other" } })).toBe(-32602);
  expect(ledger()).not.toContain("refund asked");
  expect(await codeOf(users.member, answered)).toBeUndefined();
  expect(await codeOf(users.member, answered)).toBe(-32602);
  expect(ledger().filter((line) => /^refund (asked|other)/.test(line))).toEqual(["refund asked"]);
});

test("a form that is never answered takes up no room, and one that is outlives its process", async () => {
  const guest = await issuer.signIn("undecided");
  const call = { name: "order", arguments: { id: "late" } };
  for (let forms = 0; forms < 2; forms++) await post(guest, call);
  const { requestState } = (await post(guest, call)).body.result;
  await server.kill();
  server = await serve(folder);
  await post(guest, { ...call, requestState, inputResponses: { answer: APPROVE } });
  expect(ledger().filter((line) => line === "order late")).toHaveLength(1);
});

test("a message to the agent that starts with a slash is no command", async () => {
  expect(await (await as(users.member)).text("shop", { message: "/help" })).toMatch(
    /no language model|not a language model/,
  );
});

test("a tool gets its caller's secret, which is masked", async () => {
  await cli(folder, ["vault", "set", "SHOP_KEY", "--user", "member"], { input: "the-member's-own-key" });
  const [member, finance] = [await as(users.member), await as(users.finance)];
  expect([await member.text("keyLength"), await finance.text("keyLength")]).toEqual(["20", `${SECRET.length}`]);
  expect(await member.text("leak", { throws: true })).toBe("bad key [secret]");
});

test("malformed requests get JSON-RPC errors", async () => {
  const answerTo = async (...request) => {
    const { status, body } = await post(users.member, ...request);
    return [status, body.error?.code];
  };
  expect(await answerTo(greeting, { "mcp-name": "audit" })).toEqual([400, -32020]);
  expect(await answerTo(greeting, { "content-type": "text/plain" })).toEqual([415, -32000]);
  expect(await answerTo({ ...greeting, arguments: { name: "x".repeat(20_000) } })).toEqual([413, -32000]);
  const headers = { authorization: `Bearer ${users.member.token}`, "content-type": "application/json" };
  const broken = await fetch(`${server.url}/mcp/all`, { method: "POST", headers, body: "{" });
  expect([broken.status, (await broken.json()).error.code]).toEqual([400, -32700]);
  expect(await answerTo(greeting, { "mcp-name": "=?base64?Z3JlZXQ=?=" })).toEqual([200, undefined]);
});

test("a batch is answered whole or as a stream, and each of its messages counts", async () => {
  const message = (id, method, params) => ({ jsonrpc: "2.0", id, method, params });
  const batch = (body, headers, user = users.member) => server.api("/mcp/all", { ...user, body, headers });
  const calls = Array.from({ length: 100 }, (_, id) => message(id, "tools/call", greeting));
  const { body } = await batch(calls, { accept: "application/json" });
  expect(body.map(({ id, result }) => [id, result.content[0].text])).toEqual(calls.map(({ id }) => [id, "Hello, Ada"]));
  expect(server.app.stderr).not.toContain("Warning");
  expect((await batch([message(undefined, "notifications/initialized")])).status).toBe(202);
  expect((await batch([calls[0]], { "mcp-protocol-version": "2025-06-18" })).status).toBe(400);
  expect((await batch([message(1, "tools/call", { ...greeting, _meta })])).body[0].error.code).toBe(-32600);
  expect((await batch(calls, {}, await issuer.signIn("batcher"))).status).toBe(429);

  write(folder, { batched: "" });
  const held = message(1, "tools/call", { name: "hold", arguments: { file: "batched" }, _meta: { progressToken: 1 } });
  const stream = await server.send("/mcp/all", { ...users.member, body: [held, message(2, "ping")] });
  expect((await collect(eventsOf(stream))).map(({ method, result }) => method ?? result)).toMatchObject([
    "notifications/progress",
    { content: [{ text: "released" }] },
    {},
  ]);
});

test("a guest's open calls and requests are limited", async () => {
  const guest = await issuer.signIn("eager");
  const holding = ["one", "two"].map((file) => post(guest, { name: "hold", arguments: { file } }));
  await until("both calls", () => ledger().filter((line) => /^holding (one|two)/.test(line)).length === 2);
  expect((await post(guest, greeting)).body.error.message).toContain("limits.guestStreams");
  write(folder, { one: "", two: "" });
  await Promise.all(holding);
  expect((await post(guest, greeting)).body.result.content[0].text).toBe("Hello, Ada");
  await until("the rate limit", async () => (await post(guest, greeting)).status === 429);
});

test("a server that stops lets a call finish", async () => {
  const call = post(users.member, { name: "hold", arguments: { file: "last" } });
  await until("the call", () => ledger().includes("holding last"));
  const exited = server.kill("SIGTERM");
  await until("the server to stop", () => server.app.stderr.includes("stopping"));
  write(folder, { last: "" });
  expect([(await call).body.result.content[0].text, await exited]).toEqual(["released", 0]);
});
