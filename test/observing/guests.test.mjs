import { beforeAll, expect, test } from "vitest";
import { newGuestKey } from "../../dist/lib/client.mjs";
import { buildShop } from "../server/shop.mjs";
import { EARLY_IN_THE_HOUR } from "../support/clock.mjs";
import { testOnce } from "../support/database.mjs";
import { calling } from "../support/model.mjs";
import { build, cli } from "../support/process.mjs";
import { project, write } from "../support/project.mjs";
import { serve } from "../support/server.mjs";

const ENV = { ...EARLY_IN_THE_HOUR, AGENTFOLD_TOKEN: "the-admins-own-token-0123456789" };
const widget = (guests) => `widget:\n  origins: ["https://shop.example.com"]\n  guests: ${guests}\n`;
const newGuest = () => ({ token: newGuestKey() });
let server, model;

beforeAll(async () => {
  const guests = "{ tools: [lookUp, audit, mail, delegate_to_clerk, drawer], commands: [hours] }";
  const shop = await buildShop(`notes: true\n${widget(guests)}`);
  model = shop.model;
  const files = {
    "subagents/clerk/instructions.md": "Look in the files.",
    "subagents/clerk/Agent.yaml": "description: Looks in the files.",
    "subagents/clerk/tools/files.ts":
      '/** @AITool A. */\nexport const drawer = () => "dust";\n/** @AITool B. */\nexport const safe = () => "gold";',
    "skills/discounts/SKILL.md": "---\nname: discounts\ndescription: Staff discounts.\n---\nHalf price.",
    "knowledge/pay.md": "# Pay\n\nSalaries.",
    "commands/hours.md": "When are you open?",
    "commands/ledger.md": "Print the ledger.",
    "mcp/shop.yaml": 'tools: "*"',
  };
  server = await serve(await build(write(shop.folder, files)), ENV);
});

const offered = ({ tools = [] }) => tools.map((tool) => tool.function.name).sort();

test("only listed tools exist for a guest, in subagents too, and the prompt names no others", async () => {
  const from = model.requests.length;
  const others = [
    ["whoAmI"],
    ["audit"],
    ["load_skill", { name: "discounts" }],
    ["search_knowledge", { query: "pay" }],
    ["write_note", { text: "x" }],
  ];
  const input = calling(
    ...others,
    ["lookUp", { key: "a" }],
    ["delegate_to_clerk", { task: calling(["safe"], ["drawer"]) }],
  );
  const { toolCalls, output } = await server.run(input, {}, newGuest());
  expect(toolCalls.map(({ status }) => status)).toEqual([...others.map(() => "error"), "ok", "ok"]);
  expect(output).toMatch(/no tool named "safe".*dust$/);
  const [first, delegated] = model.requests.slice(from);
  expect([offered(first), offered(delegated)]).toEqual([["delegate_to_clerk", "lookUp", "mail"], ["drawer"]]);
  expect(first.messages[0].content).toBe("Use the tools.");
  await server.run("hello");
  expect(offered(model.requests.at(-1))).toContain("load_skill");
});

test("the list still holds after an approval, which the guest cannot give", async () => {
  const guest = newGuest();
  const { runId, approvals } = await server.run(calling(["mail", { to: "x" }]), {}, guest);
  const decide = (user) => server.api(`/api/approvals/${approvals[0].id}`, { ...user, body: { decision: "approve" } });
  expect([(await decide(guest)).status, (await decide()).status]).toEqual([403, 200]);
  await server.ended(runId, guest);
  expect(offered(model.requests.at(-1))).toEqual(["delegate_to_clerk", "lookUp", "mail"]);
});

test("only listed commands exist", async () => {
  const guest = newGuest();
  expect((await server.api("/api/commands", guest)).body.commands.map(({ name }) => name)).toEqual(["hours"]);
  expect((await server.run("/hours", {}, guest)).output).toContain("When are you open?");
  expect((await server.run("/ledger", {}, guest)).error.code).toBe("unknown-command");
});

test("every route that the chat does not need is closed", async () => {
  const { paths } = (await server.api("/openapi.json")).body;
  const open = [];
  for (const [path, methods] of Object.entries(paths)) {
    for (const method of Object.keys(methods).map((name) => name.toUpperCase())) {
      const { status } = await server.api(path.replace("{id}", "shop"), { ...newGuest(), method });
      if (status !== 403) open.push(path);
    }
  }
  expect(
    open.filter(
      (path) => !/^\/(health|ready|api\/(me|commands|profiles|notes|runs|(approvals|files|sessions)\/))/.test(path),
    ),
  ).toEqual([]);
  expect(open).toEqual(expect.arrayContaining(["/api/notes", "/api/notes/{id}"]));
  expect(open.filter((path) => /timeline|request|export/.test(path))).toEqual([]);
  expect((await server.api("/auth/token", { ...newGuest(), method: "POST" })).status).toBe(403);
});

test("a guest sends only short text, and sees no other guest's chat", async () => {
  const guest = newGuest();
  const status = async (fields, user = guest) =>
    (await server.api("/api/runs", { ...user, body: { input: "hi", ...fields } })).status;
  const file = { name: "a", mediaType: "text/plain", data: "" };
  for (const fields of [
    { files: [file] },
    { outputSchema: {} },
    { agent: "clerk" },
    { startAt: "2999-01-01T00:00:00Z" },
  ])
    expect(await status(fields)).toBe(403);
  expect(await status({ input: "x".repeat(40_000) })).toBe(413);
  expect(await status({}, { token: "afg_short" })).toBe(401);
  const { sessionId, runId } = await server.run("hi", { files: [] }, guest);
  for (const route of [`/api/sessions/${sessionId}`, `/api/runs/${runId}`])
    expect([(await server.api(route, guest)).status, (await server.api(route, newGuest())).status]).toEqual([200, 404]);
  expect((await server.api("/api/stats")).body.users.rows.filter(({ name }) => name.startsWith("widget"))).toHaveLength(
    1,
  );
});

test("each guest has a limit, and new identities on several nodes share one cap", async () => {
  const folder = await build(project({ "Agent.yaml": widget('{ messagesPerHour: 2, messagesPerDay: "${env.CAP}" }') }));
  const nodes = [await serve(folder, { ...ENV, CAP: "7" }), await serve(folder, { ...ENV, CAP: "7" })];
  const send = (index, guest) => nodes[index % 2].api("/api/runs", { ...guest, body: { input: "hi" } });
  const accepted = async (count, guestOf) =>
    (await Promise.all(Array.from({ length: count }, (_, index) => send(index, guestOf())))).filter(
      ({ status }) => status === 200,
    ).length;
  const one = newGuest();
  expect(await accepted(6, () => one)).toBe(2);
  expect(await accepted(20, newGuest)).toBe(5);
  const { status, headers } = await send(0, newGuest());
  expect([status, Number(headers.get("retry-after")) > 0]).toEqual([429, true]);
  expect((await nodes[0].run("hi")).status).toBe("completed");
});

test("new keys from one address get only its share of the day's messages and tokens", async () => {
  const guests = '{ messagesPerDay: 30, tokensPerDay: "${env.TOKENS}", addressHeader: CF-Connecting-IP }';
  const folder = await build(project({ "Agent.yaml": model.yaml + widget(guests) }));
  let app = await serve(folder, { ...ENV, TOKENS: "10000" });
  async function accepted(forwarded, header = "x-forwarded-for") {
    const statuses = [];
    for (const hops of forwarded)
      statuses.push(
        (await app.api("/api/runs", { ...newGuest(), headers: { [header]: hops }, body: { input: "hi" } })).status,
      );
    return statuses.filter((status) => status === 200).length;
  }
  // What stands before the visitor's own address is theirs to forge, and what follows it is a proxy's.
  const disguises = ["8.8.8.8", "1.1.1.1, 8.8.8.8", "8.8.8.8:4711, 10.0.0.1", "::ffff:8.8.8.8", "nonsense,8.8.8.8"];
  expect(await accepted(disguises)).toBe(3);
  expect(await accepted([1, 2, 3, 4].map((part) => `[2a00:1450:0:${part}::1]:80`))).toBe(3);
  expect(await accepted(["8.8.8.8", "8.8.4.4"], "cf-connecting-ip")).toBe(1);
  expect(await accepted(Array(4).fill("10.0.0.1"))).toBe(4);
  await app.kill();
  // Each answer takes 15 tokens, and the share is 30.
  app = await serve(folder, { ...ENV, TOKENS: "300" });
  expect([await accepted(Array(3).fill("9.9.9.9")), await accepted(["9.9.9.10"])]).toEqual([2, 1]);
});

test("guests share a cap on tokens", async () => {
  const app = await serve(await build(project({ "Agent.yaml": model.yaml + widget("{ tokensPerDay: 20 }") })), ENV);
  await app.run("a member's tokens do not count");
  const statuses = [];
  for (let turn = 0; turn < 3; turn++)
    statuses.push((await app.api("/api/runs", { ...newGuest(), body: { input: "hi" } })).status);
  expect(statuses).toEqual([200, 200, 429]);
});

test("the cap on tokens also stops messages that were accepted before it was reached", async () => {
  const yaml = `${model.yaml}tools: [ask_user]\n${widget("{ tools: [ask_user], tokensPerDay: 40 }")}`;
  const app = await serve(await build(project({ "Agent.yaml": yaml })), ENV);
  const guest = newGuest();
  const send = async (body) => (await app.api("/api/runs", { ...guest, body })).body;
  const before = model.requests.length;
  const { sessionId, approvals } = await send({ input: calling(["ask_user", { question: "Size?" }]) });
  let last;
  for (let turn = 0; turn < 6; turn++) last = await send({ input: "hi", sessionId });
  await app.api(`/api/approvals/${approvals[0].id}`, { ...guest, body: { decision: "approve", answer: "L" } });
  await expect
    .poll(async () => (await app.api(`/api/runs/${last.runId}`, guest)).body, { timeout: 30_000 })
    .toMatchObject({ status: "failed", error: { code: "token-limit" } });
  const { messages } = (await app.api(`/api/sessions/${sessionId}`, guest)).body;
  expect(messages[1].toolCalls).toMatchObject([{ arguments: { question: "Size?" }, result: "L" }]);
  // Each step takes 15.
  expect(model.requests.length - before).toBe(3);
  expect((await app.run("a member goes on")).status).toBe("completed");
});

testOnce("there are no guests unless they are asked for", async () => {
  const app = await serve(await build(project({ "Agent.yaml": 'widget: { origins: ["https://a.example"] }' })), ENV);
  expect((await app.api("/api/me", newGuest())).status).toBe(401);
  expect((await app.api("/widget")).headers.get("content-security-policy")).toMatch(
    /frame-ancestors https:\/\/a\.example$/,
  );
});

testOnce.each([
  ['widget: { origins: ["https://*.example.com"] }', "no *"],
  ['widget: { origins: ["https://a.example/"] }', "no path"],
  [`ui: false\n${widget("{}")}`, "part of the web app"],
  [widget("{ tools: [lookup] }"), "lookup, which is no tool"],
])("the build reports %j", async (yaml, message) => {
  expect((await cli(project({ "Agent.yaml": yaml }), ["build"])).stderr).toContain(message);
});
