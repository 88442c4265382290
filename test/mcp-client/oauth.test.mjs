import fs from "node:fs";
import path from "node:path";
import { HttpAgent } from "@ag-ui/client";
import { AbstractChat, DefaultChatTransport, isToolUIPart } from "ai";
import OpenAI from "openai";
import { beforeAll, expect, test } from "vitest";
import { CHROMIUM, launchChromium } from "../../scripts/chromium.mjs";
import { connect, MODERN } from "../mcp-server/clients.mjs";
import { chatState } from "../protocols/chat-state.mjs";
import { startIssuer } from "../server/issuer.mjs";
import { createTokens } from "../server/shop.mjs";
import { testOnce } from "../support/database.mjs";
import { calling } from "../support/model.mjs";
import { cli } from "../support/process.mjs";
import { cleanUp, filesUnder } from "../support/project.mjs";
import { serve } from "../support/server.mjs";
import { browserOf, startAuthority } from "./authority.mjs";
import { buildWith, callOne } from "./support.mjs";

const KEY = { AGENTFOLD_VAULT_KEY: "k".repeat(32) };

let authority;
let issuer;
let app;
let server;

beforeAll(async () => {
  [authority, issuer] = [await startAuthority(), await startIssuer()];
  const open = { name: "open", url: `${authority.url}/open`, oauth: true };
  app = await buildWith(
    [open, { name: "closed", url: `${authority.url}/closed`, oauth: true }],
    `${issuer.yaml}expose: [open__whoami, open__update, closed__whoami]\n`,
    {
      "mcp/agent.yaml": "agent: true",
      "subagents/aide/instructions.md": "Help.",
      "subagents/aide/Agent.yaml": `description: Helps.\nmcpServers: ${JSON.stringify([{ ...open, name: "aides" }])}`,
    },
  );
  server = await serve(app.folder, KEY);
});

async function waiting(user, ...calls) {
  const { status, runId, approvals } = await server.run(calling(...calls), {}, user);
  expect([status, approvals[0]?.kind]).toEqual(["waiting", "sign-in"]);
  const confirm = (answer, as = user) =>
    server.api(`/api/approvals/${approvals[0].id}`, { ...as, body: { decision: "approve", answer } });
  const signIn = async (account) => confirm((await browserOf(account).signIn(approvals[0].url)).code);
  return { runId, link: approvals[0].url, confirm, signIn };
}

async function signedIn(name) {
  const user = await issuer.signIn(name);
  const { runId, signIn } = await waiting(user, ["open__whoami"]);
  await signIn(name);
  await server.ended(runId, user);
  return user;
}

const whoami = async (user, on = server) => (await callOne(on, "open__whoami", {}, user)).result;

test("all of a user's waiting runs go on after one sign-in, also across a restart, and nobody else's", async () => {
  const [ada, bob] = [await issuer.signIn("ada", { name: "<b>Ada" }), await issuer.signIn("bob")];
  const runs = [await waiting(ada, ["open__whoami"], ["open__whoami"]), await waiting(ada, ["open__whoami"])];
  const bobs = await waiting(bob, ["open__whoami"]);
  const browser = browserOf("ada-at-crm");
  expect((await browser.visit(runs[0].link)).text).toContain("I am &lt;b&gt;Ada (ada) of north");
  const callback = await browser.authorize(await browser.begin(runs[0].link));

  await server.kill();
  server = await serve(app.folder, { ...KEY, PORT: new URL(server.url).port });
  expect((await runs[0].confirm((await browser.visit(callback)).code)).status).toBe(200);
  const results = await Promise.all(runs.map(({ runId }) => server.ended(runId, ada)));
  expect(results.flatMap(({ toolCalls }) => toolCalls.map(({ result }) => result))).toEqual(
    Array(3).fill("ada-at-crm [secret]"),
  );
  expect((await server.api(`/api/runs/${bobs.runId}`, bob)).body.status).toBe("waiting");
  await waiting(bob, ["open__whoami"]);
  expect([(await browser.visit(callback)).status, (await browser.visit(runs[0].link)).status]).toEqual([400, 404]);

  const data = path.join(app.folder, ".data");
  const stored = filesUnder(data).map((name) => fs.readFileSync(path.join(data, name), "latin1"));
  expect([server.app.stderr, ...stored].some((text) => text.includes(authority.issued[0].jti))).toBe(false);
  const [{ name }] = (await server.api("/api/vault", ada)).body.credentials;
  await server.api(`/api/vault/${name}`, { ...ada, method: "DELETE" });
  await waiting(ada, ["open__whoami"]);
});

test("a sign-in counts only in the browser that agreed to the page, with its own state and issuer", async () => {
  const user = await issuer.signIn("sender");
  const { runId, link, signIn } = await waiting(user, ["open__whoami"]);
  const [sender, recipient] = [browserOf("sender"), browserOf("recipient")];
  const forwarded = await sender.begin(link);
  expect((await recipient.visit(await recipient.authorize(forwarded))).status).toBe(403);
  expect((await fetch(link, { method: "POST", headers: { origin: authority.url } })).status).toBe(403);
  expect((await sender.visit(`${link}x`)).status).toBe(404);
  for (const [field, status] of Object.entries({ state: 400, iss: 502, code: 502 })) {
    const callback = new URL(await sender.authorize(await sender.begin(link)));
    callback.searchParams.set(field, `${callback.searchParams.get(field)}x`);
    expect((await sender.visit(callback.href)).status, field).toBe(status);
  }
  expect((await server.api("/api/vault", user)).body.credentials).toEqual([]);
  await signIn("sender");
  expect((await server.ended(runId, user)).toolCalls[0].result).toBe("sender [secret]");
});

test("a link that is passed on connects no account, and its code cannot be guessed or used by another", async () => {
  const [mallory, other] = [await issuer.signIn("mallory"), await issuer.signIn("other")];
  const { runId, link, confirm, signIn } = await waiting(mallory, ["open__whoami"]);
  const problemWith = async (...reply) => (await confirm(...reply)).body.error.message;
  expect(await problemWith("1234-5678")).toMatch(/^No code is valid/);
  const { code } = await browserOf("victim").signIn(link);
  expect((await server.api(`/api/runs/${runId}`, mallory)).body.status).toBe("waiting");
  expect(await problemWith("done")).toMatch(/eight digits/);
  expect((await confirm(code, other)).status).toBe(404);
  expect((await (await waiting(other, ["open__whoami"])).confirm(code)).status).toBe(400);
  const wrong = code.replace(/^\d/, (digit) => (Number(digit) + 1) % 10);
  const problems = await Promise.all(Array.from({ length: 8 }, () => problemWith(wrong)));
  expect(problems.filter((problem) => problem.startsWith("That is not the code"))).toHaveLength(5);
  expect(await problemWith(code)).toMatch(/^No code is valid/);
  await waiting(mallory, ["open__whoami"]);
  expect((await server.api("/api/vault", mallory)).body.credentials).toEqual([]);
  await signIn("mallory");
  expect((await server.ended(runId, mallory)).toolCalls[0].result).toBe("mallory [secret]");
});

test("a server that lists nothing before a sign-in offers only that, and then its tools", async () => {
  const user = await issuer.signIn("cy");
  const closed = () => app.names().filter((name) => name.startsWith("closed"));
  const { runId, signIn } = await waiting(user, ["closed__sign_in"]);
  expect(closed()).toEqual(["closed__sign_in"]);
  await signIn("cy");
  expect((await server.ended(runId, user)).output).toBe("The user is signed in to closed.");
  expect(closed()).toEqual(["closed__whoami", "closed__update"]);
  expect((await callOne(server, "closed__whoami", {}, await issuer.signIn("di"))).result).toContain("closed__sign_in");
});

test("two processes refresh a token once, an outage keeps it, and a revoked one asks again", async () => {
  const user = await signedIn("eve");
  const second = await serve(app.folder, KEY);
  await whoami(user, second);
  await authority.expireTokens();
  const before = authority.refreshes;
  const results = await Promise.all([server, second, server, second].map((on) => whoami(user, on)));
  expect([results, authority.refreshes - before]).toEqual([Array(4).fill("eve [secret]"), 1]);
  await second.kill();

  await authority.expireTokens();
  authority.isDown = true;
  expect(await whoami(user)).toContain("cannot be renewed just now");
  authority.isDown = false;
  expect(await whoami(user)).toBe("eve [secret]");

  await Promise.all([authority.expireTokens(), authority.revokeGrants()]);
  await waiting(user, ["open__whoami"]);
});

test("a call that needs a wider scope asks for it", async () => {
  const user = await signedIn("flo");
  const { runId, signIn } = await waiting(user, ["open__update"]);
  await signIn("flo");
  expect((await server.ended(runId, user)).toolCalls[0].result).toBe("flo [secret]");
  expect(authority.issued.at(-1).scope).toBe("read write");
});

test("a subagent's call waits for a sign-in too", async () => {
  const user = await issuer.signIn("gus");
  const { runId, signIn } = await waiting(user, ["delegate_to_aide", { task: calling(["aides__whoami"]) }]);
  await signIn("gus");
  expect((await server.ended(runId, user)).output).toBe("gus [secret]");
});

test("a token holder's link works only in a browser that is signed in as them", async () => {
  const { ida, jo } = await createTokens(app.folder, { ida: [], jo: [] });
  const { runId, link } = await waiting(ida, ["open__whoami"]);
  const browserAs = async (user, account) => {
    const browser = browserOf(account);
    const { headers } = await server.api("/auth/token", { ...user, method: "POST" });
    browser.cookies.set(...headers.get("set-cookie").split(";")[0].split("="));
    return browser;
  };
  const refusalOf = async (browser) => /<h1>(.*)<\/h1>/.exec((await browser.visit(link, {})).text)?.[1];
  expect(await refusalOf(browserOf("stranger"))).toMatch(/^Sign in to .* first$/);
  expect(await refusalOf(await browserAs(jo, "jo"))).toMatch(/someone else/);
  await (await browserAs(ida, "ida")).signIn(link);
  expect((await server.ended(runId, ida)).toolCalls[0].result).toBe("ida [secret]");
});

testOnce("an OpenAI client is given the link, and the answer after the sign-in", async () => {
  const client = new OpenAI({ baseURL: `${server.url}/v1`, apiKey: (await issuer.signIn("kit")).token });
  const [{ id: model }] = (await client.models.list()).data;
  const messages = [];
  const say = async (content) => {
    messages.push({ role: "user", content });
    messages.push((await client.chat.completions.create({ model, messages })).choices[0].message);
    return messages.at(-1).content;
  };
  await say(calling(["open__whoami"]));
  const { code } = await browserOf("kit").signIn(/Sign in at (\S+)/.exec(await say("continue"))[1]);
  expect(await say(code.replace("-", " "))).toBe("kit [secret]");
});

testOnce("an AG-UI client is given the link, and the answer after the sign-in", async () => {
  const headers = { authorization: `Bearer ${(await issuer.signIn("lou")).token}` };
  const agent = new HttpAgent({ url: `${server.url}/ag-ui`, headers });
  agent.addMessage({ id: "1", role: "user", content: calling(["open__whoami"]) });
  const resume = (reason) =>
    agent.runAgent({
      resume: agent.pendingInterrupts.map(({ id }) => ({
        interruptId: id,
        status: "resolved",
        payload: { approved: true, reason },
      })),
    });
  await agent.runAgent();
  await resume();
  await resume((await browserOf("lou").signIn(agent.pendingInterrupts[0].metadata.url)).code);
  expect(agent.messages.map(({ role }) => role)).toEqual(["user", "assistant", "tool", "assistant"]);
  expect(agent.messages.at(-1).content).toBe("lou [secret]");
});

testOnce("useChat is given the link, and the answer after the sign-in", async () => {
  const headers = { authorization: `Bearer ${(await issuer.signIn("mo")).token}` };
  const transport = new DefaultChatTransport({ api: `${server.url}/api/chat`, headers });
  const chat = new AbstractChat({ transport, state: chatState() });
  const approval = () => chat.lastMessage.parts.find(isToolUIPart).approval;
  const goOn = async (reason) => {
    await chat.addToolApprovalResponse({ id: approval().id, approved: true, reason });
    await chat.sendMessage();
  };
  await chat.sendMessage({ text: calling(["open__whoami"]) });
  await goOn();
  await goOn((await browserOf("mo").signIn(approval().descriptor.url)).code);
  expect([chat.error, chat.messages.length, chat.lastMessage.parts.at(-1).text]).toEqual([undefined, 2, "mo [secret]"]);
});

testOnce("an MCP client is given the link, and the answer after the sign-in", async () => {
  const peer = await connect(MODERN, { url: `${server.url}/mcp/agent`, ...(await issuer.signIn("ned")) });
  const { runId, output } = (await peer.call("ask_agent", { message: calling(["open__whoami"]) })).structuredContent;
  const { code } = await browserOf("ned").signIn(/sign-in at (\S+)/.exec(output)[1]);
  expect(await peer.text("ask_agent", { runId, signInCode: code })).toBe("ned [secret]");
});

test("call prints the link, and works once it has been used", async () => {
  const call = () =>
    cli(app.folder, ["call", "open__whoami"], { env: { ...KEY, AGENTFOLD_PUBLIC_URL: `${server.url}/` } });
  await browserOf("me").signIn(/sign-in at (\S+)\./.exec((await call()).stderr)[1]);
  expect((await call()).stdout).toBe("me [secret]\n");
});

testOnce.runIf(CHROMIUM)("a real browser gets from the link to the callback", async () => {
  const { hal: user } = await createTokens(app.folder, { hal: [] });
  const { runId, link } = await waiting(user, ["open__whoami"]);
  const browser = await launchChromium();
  cleanUp(() => browser.close());
  const page = await browser.newPage();
  // The authorisation server's forms ask for a web font.
  await page.route(
    (url) => url.hostname !== "127.0.0.1",
    (route) => route.abort(),
  );
  await page.goto(`${server.url}/health`);
  const headers = { authorization: `Bearer ${user.token}` };
  await page.evaluate((headers) => fetch("/auth/token", { method: "POST", headers }).then(() => {}), headers);
  await page.goto(link);
  await page.getByRole("button", { name: "I am hal" }).click();
  await page.fill("[name=login]", "hal");
  await page.fill("[name=password]", "any");
  await page.getByRole("button", { name: "Sign-in" }).click();
  await page.getByRole("button", { name: "Continue" }).click();
  await page.getByRole("heading", { name: "You are signed in to open" }).waitFor();
  expect((await server.ended(runId, user)).toolCalls[0].result).toBe("hal [secret]");
});
