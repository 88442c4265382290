import path from "node:path";
import { loadAgent } from "agentfold";
import { createClient } from "agentfold/client";
import { call, crashAtEveryStep } from "agentfold/testing";
import { describe, expect, onTestFinished, test } from "vitest";
import { sharedStore } from "../deployments/shop.mjs";
import { hook, platformApi, repliesTo, WEBHOOK_SECRET } from "../gateways/desk.mjs";
import { startIssuer } from "../server/issuer.mjs";
import { createToken } from "../server/shop.mjs";
import { testOnce } from "../support/database.mjs";
import { calling, obedientModel } from "../support/model.mjs";
import { build, cli, until } from "../support/process.mjs";
import { hasTmux } from "../support/programs.mjs";
import { filesUnder, project, tempFolder } from "../support/project.mjs";
import { collect, eventsOf, serve } from "../support/server.mjs";
import { openTerminal } from "../support/terminal.mjs";

const ADMIN = "a-token-that-is-long-enough";
const HAND_OVER = ["hand_over", { summary: "Wants a person" }];
const HELP = calling(HAND_OVER);

const TOOLS = `import type { ToolContext, WorkflowContext } from "agentfold";
/** @AITool Looks into the books. */
export async function lookUp(context: ToolContext) {
  await context.attach({ name: "ledger.txt", mediaType: "text/plain", data: "internal" });
  throw new Error("internal-margin");
}
/** Sends mail.\n * @AITool\n * @approvers requester */
export const mail = () => "mailed";
/** @AITool Takes its time. */
export const nap = (flow: WorkflowContext) => flow.sleep("1d");
/** @AITool Escalates. */
export async function escalate(flow: WorkflowContext) {
  await flow.call("hand_over", { summary: "From a workflow" });
}`;

const GUARD = `export function beforeContent({ text }: { text: string }) {
  if (text.includes("forbidden")) return { refuse: "Not that." };
  if (text.includes("explode")) throw new Error("The guard is down.");
  return { text: text.replace(/\\d{4}-\\d{4}/g, "[card]") };
}
export const beforeRun = ({ input }: { input: string }) => (input.includes("jailbreak") ? { refuse: "No." } : undefined);`;

const [model, issuer, platform] = await Promise.all([obedientModel(), startIssuer(), platformApi()]);
const { texts, heard } = repliesTo(platform);
const settings = (timeout) =>
  `name: desk\n${model.yaml}${issuer.yaml}tools: [hand_over]\ntoolOptions:\n  hand_over: { to: [helpdesk], timeout: ${timeout} }\n`;
const gateway = { "gateways/webhook.yaml": `allow: anyone\nreplyUrl: ${platform.url}` };
const folder = await build(
  project({
    ...gateway,
    "Agent.yaml": settings("30m"),
    "tools/desk.ts": TOOLS,
    "interceptors/guard.ts": GUARD,
    "mcp/desk.yaml": "agent: { name: desk }",
    "subagents/expert/Agent.yaml": "description: Knows more",
    "subagents/expert/instructions.md": "Know more.",
  }),
);
const hasty = await build(
  project({ ...gateway, "Agent.yaml": settings("2s"), ".env": `WEBHOOK_SECRET=${WEBHOOK_SECRET}` }),
);
const central = { token: await createToken(folder, "Cem", "--role", "helpdesk") };
const server = await serve(folder, { AGENTFOLD_TOKEN: ADMIN, WEBHOOK_SECRET });

const staffOf = (id, name, org) => issuer.signIn(id, { name, org, realm: { roles: ["helpdesk"] } });
const [ada, bob, sam, kim, southern] = await Promise.all([
  issuer.signIn("ada", { name: "Ada" }),
  issuer.signIn("bob"),
  staffOf("sam", "Sam", "north"),
  staffOf("kim", "Kim", "north"),
  staffOf("sol", "Sol", "south"),
]);

const clientOf = ({ token }, { url } = server) => createClient({ url, token });
const staff = (user, at) => clientOf(user, at).handovers;
const queueOf = async (user, at) => (await staff(user, at).list({ limit: 1000 })).handovers;
const entryFor = async (user, id, at) => (await queueOf(user, at)).find(({ sessionId }) => sessionId === id);
const handedOver = async (user = ada, sessionId = undefined, at = server) =>
  (await at.run(HELP, { sessionId }, user)).sessionId;
const said = ({ messages }) => messages.flatMap(({ text }) => text || []);
const lastRequest = () => JSON.stringify(model.requests.at(-1).messages);

test("staff answer in the model's place, and the model then knows what was said", async () => {
  const first = await server.run(HELP, {}, ada);
  const { sessionId } = first;
  const asked = model.requests.length;
  expect(first).toMatchObject({ status: "completed", handover: { status: "waiting" }, author: { type: "system" } });
  expect(first.output).toMatch(/asked a person/);
  const waiting = await entryFor(sam, sessionId);
  expect(waiting).toMatchObject({ status: "waiting", summary: "Wants a person", user: { id: "ada", tenant: "north" } });
  expect(Date.parse(waiting.expiresAt) - Date.parse(waiting.waitingSince)).toBe(30 * 60_000);

  expect(await server.run("Anyone there?", { sessionId }, ada)).toMatchObject({ status: "completed", output: "" });
  expect((await server.run("And you?", { sessionId, agent: "expert" }, { token: ADMIN })).output).toMatch(/You said/);
  await staff(sam).reply(sessionId, "It ships on Monday.", { idempotencyKey: "once" });
  await staff(sam).reply(sessionId, "It ships on Monday.", { idempotencyKey: "once" });
  expect(await entryFor(sam, sessionId)).toEqual({
    ...waiting,
    ...{ status: "taken", staff: "Sam", isMine: true, waitingSince: undefined, expiresAt: undefined },
  });
  const thanks = await server.run("Thanks", { sessionId }, ada);
  expect(thanks).toMatchObject({ output: "", handover: { status: "taken", staff: "Sam" } });
  expect((await entryFor(kim, sessionId)).waitingSince).toBeDefined();
  const own = await clientOf(ada).session(sessionId);
  expect(own.handover).toEqual({ status: "taken", staff: "Sam" });
  expect(said(own).slice(2)).toEqual(["Anyone there?", "It ships on Monday.", "Thanks"]);
  expect(own.messages.at(-2)).toMatchObject({ role: "assistant", author: { type: "staff", name: "Sam" } });
  expect(said(await staff(sam).read(sessionId))).toEqual(said(own));
  const after = own.runs.at(-2).lastEventId;
  expect(said(await staff(sam).read(sessionId, { after }))).toEqual(["Thanks"]);
  expect(await clientOf(ada).exportSession(sessionId, { format: "markdown" })).toContain("## Sam (staff)");

  await staff(sam).release(sessionId);
  expect(model.requests.length).toBe(asked + 1);
  expect((await clientOf(ada).session(sessionId)).handover).toBeUndefined();
  expect(await entryFor(sam, sessionId)).toBeUndefined();
  expect((await server.api(`/api/sessions/${sessionId}`, sam)).status).toBe(404);
  await expect(staff(sam).reply(sessionId, "One more thing")).rejects.toMatchObject({ status: 404 });
  expect((await server.run("When?", { sessionId }, ada)).output).toBe("You said: When?");
  expect(lastRequest()).toMatch(
    /Anyone there.*"assistant".*member of staff.*ships on Monday.*Thanks.*handed.*back.*When\?/,
  );
  expect(model.faults).toEqual([]);

  const again = await server.run(HELP, { sessionId }, ada);
  expect(await entryFor(kim, sessionId)).toMatchObject({ status: "waiting" });

  const admin = clientOf({ token: ADMIN });
  const listed = (await admin.runs()).runs.filter((run) => run.sessionId === sessionId);
  expect(listed.map(({ input }) => input)).toEqual(
    expect.arrayContaining(["Reply by Sam: It ships on Monday.", "Handed back"]),
  );
  const inputsOf = async ({ runId }) => (await admin.evalCase(runId)).turns?.map(({ input }) => input);
  expect(await inputsOf(again)).toEqual(["When?", HELP]);
  expect(await admin.evalCase(listed.find(({ input }) => input === "When?").runId)).toMatchObject({ input: "When?" });
  await expect(admin.evalCase(thanks.runId)).rejects.toMatchObject({ status: 409 });

  await expect(clientOf(bob).leaveHandover(sessionId)).rejects.toMatchObject({ status: 404 });
  await clientOf(ada).leaveHandover(sessionId);
  expect(await entryFor(kim, sessionId)).toBeUndefined();
  expect((await server.run("Back", { sessionId }, ada)).output).toBe("You said: Back");
  expect(lastRequest()).toContain("The user has ended the conversation with staff");
});

test("of two who reply at once, one takes the session and only that reply is sent", async () => {
  for (let round = 0; round < 5; round++) {
    const sessionId = await handedOver();
    const replies = await Promise.allSettled([staff(sam).reply(sessionId, "Sam"), staff(kim).reply(sessionId, "Kim")]);
    const refusals = replies.flatMap(({ reason }) => reason ?? []);
    expect(refusals).toMatchObject([{ status: 409, code: "already-taken" }]);
    const [winner, loser] = replies[0].reason ? ["Kim", sam] : ["Sam", kim];
    expect(said(await clientOf(ada).session(sessionId)).slice(2)).toEqual([winner]);
    await expect(staff(loser).release(sessionId)).rejects.toThrow(`${winner} has taken`);
    await staff({ token: ADMIN }).release(sessionId);
  }
});

test("staff read the messages and the user's files, and nothing of calls or commands", async () => {
  const files = [{ name: "photo.txt", mediaType: "text/plain", data: btoa("a dent") }];
  await server.run("internal-other-session", {}, ada);
  const { sessionId } = await server.run("/sessions", {}, ada);
  const { runId, files: made } = await server.run(calling(["lookUp"], HAND_OVER), { sessionId }, ada);
  await server.run("See this", { sessionId, files }, ada);
  for (const route of [`/api/sessions/${sessionId}`, `/api/sessions/${sessionId}/messages`]) {
    const { text, body } = await server.api(route, sam);
    expect(said(body)).toContain("See this");
    expect(text).not.toMatch(/internal|ledger/);
    expect((await server.api(`/api/files/${body.messages.at(-1).files[0].id}`, sam)).text).toBe("a dent");
    expect((await server.api(`/api/files/${body.messages.at(-1).files[0].id}`, southern)).status).toBe(404);
  }
  const closed = [`files/${made[0].id}`, `runs/${runId}`, `runs/${runId}/events`, `sessions/${sessionId}/export`];
  for (const route of closed) expect((await server.api(`/api/${route}`, sam)).status, route).toBe(404);
  for (const [method, action] of [
    ["DELETE", ""],
    ["POST", "/fork"],
  ])
    expect((await server.api(`/api/sessions/${sessionId}${action}`, { ...sam, method })).status).toBe(404);
  expect((await clientOf(sam).sessions()).sessions).toEqual([]);
});

test("only the tenant's staff reach a session, and never their own", async () => {
  const [sessionId, samsOwn] = [await handedOver(), await handedOver(sam)];
  for (const [user, id] of [
    [bob, sessionId],
    [ada, sessionId],
    [southern, sessionId],
    [central, sessionId],
    [sam, samsOwn],
  ]) {
    expect(await entryFor(user, id)).toBeUndefined();
    for (const act of ["read", "release"]) await expect(staff(user)[act](id)).rejects.toMatchObject({ status: 404 });
    await expect(staff(user).reply(id, "Hello")).rejects.toMatchObject({ status: 404 });
  }
  expect(await entryFor(kim, samsOwn)).toBeDefined();
  const flags = await Promise.all([sam, ada].map(async (user) => (await clientOf(user).me()).isStaff));
  expect(flags).toEqual([true, undefined]);
});

test("an owner settles equal ids, the queue comes in pages, and a bad reply takes nothing", async () => {
  await Promise.all([handedOver(ada, "same"), handedOver(bob, "same")]);
  await expect(staff(sam).reply("same", "Hello")).rejects.toMatchObject({ code: "ambiguous-session" });
  const { owner } = await clientOf(bob).me();
  await expect(staff(kim).reply("same", " \n", { owner })).rejects.toMatchObject({ status: 400 });
  await staff(sam).reply("same", "Hello Bob", { owner });
  expect(said(await clientOf(bob).session("same"))).toContain("Hello Bob");
  expect(said(await clientOf(ada).session("same"))).not.toContain("Hello Bob");
  const first = await staff(sam).list({ limit: 1 });
  const rest = await staff(sam).list({ cursor: first.next });
  expect([...first.handovers, ...rest.handovers]).toEqual(await queueOf(sam));
  await expect(staff(sam).list({ cursor: "no" })).rejects.toMatchObject({ status: 400 });
});

test("guards decide what the model later reads, and the user still gets what staff wrote", async () => {
  const sessionId = await handedOver();
  const replies = ["Your card is 1234-5678.", "A forbidden word", "Let it explode"];
  for (const text of replies) await staff(sam).reply(sessionId, text);
  await server.run("Mine is 8765-4321", { sessionId }, ada);
  expect((await server.run("A jailbreak", { sessionId }, ada)).error.code).toBe("refused");
  expect(said(await clientOf(ada).session(sessionId))).toEqual(expect.arrayContaining(replies));
  await staff(sam).release(sessionId);
  await server.run("Go on", { sessionId }, ada);
  expect(lastRequest()).toMatch(/Your card is \[card\].*withheld: Not that.*is withheld.*Mine is \[card\]/);
  expect(lastRequest()).not.toMatch(/5678|4321|forbidden|explode|jailbreak/);
});

test("it begins once the step's other calls have ended, and holds for messages that were queued", async () => {
  const { sessionId, approvals } = await server.run(calling(HAND_OVER, ["mail"]), {}, ada);
  const queued = await server.run("Meanwhile", { sessionId }, ada);
  expect(await entryFor(sam, sessionId)).toBeUndefined();
  await clientOf(ada).decide(approvals[0].id, { decision: "approve" });
  expect(await server.ended(queued.runId, ada)).toMatchObject({ output: "", handover: { status: "waiting" } });
});

test("a reply waits behind a workflow and cannot be cancelled, and an end that is cancelled there leaves the model free", async () => {
  const own = clientOf({ token: ADMIN });
  const { sessionId } = await own.run(HELP);
  const napping = await own.run({ tool: "nap" }, { sessionId });
  const withdrawn = await staff(central).reply(sessionId, "Never");
  expect(await own.cancel(withdrawn.runId, { force: true })).toMatchObject({ status: "cancelled" });
  const reply = await staff(central).reply(sessionId, "Soon");
  expect(reply).toMatchObject({ isQueued: true });
  await expect(own.cancel(reply.runId)).rejects.toMatchObject({ code: "forbidden" });
  const { messages, handover } = await staff(central).read(sessionId);
  expect([messages.at(-1), handover]).toMatchObject([
    { text: "Soon", isQueued: true },
    { expiresAt: expect.any(String) },
  ]);
  await staff(central).release(sessionId);
  await own.cancel((await own.session(sessionId)).runs.at(-1).runId);
  await own.cancel(napping.runId);
  expect((await own.run("Hello", { sessionId })).output).toBe("You said: Hello");
  expect(lastRequest()).toContain("Soon");
});

test("a workflow can hand over, and neither a subagent nor a schema gets an answer then", async () => {
  const admin = { token: ADMIN };
  const called = (await server.api("/api/runs", { body: { tool: "escalate" } })).body;
  for (const { sessionId } of [called, await server.run(calling(["escalate"]))]) {
    expect(await entryFor(central, sessionId)).toMatchObject({ summary: "From a workflow" });
    expect((await server.run("Hello", { sessionId, agent: "expert" }, admin)).output).toBe("");
    const typed = await server.run("Hello", { sessionId, outputSchema: { type: "object" } }, admin);
    expect(typed).toMatchObject({ status: "failed", error: { code: "handed-over" } });
  }
});

test("a fork is the model's, and deleting a session, a user or a member of staff leaves nothing stuck", async () => {
  const [eve, leaver] = [await issuer.signIn("eve"), await staffOf("lou", "Lou", "north")];
  const [one, two] = [await handedOver(eve), await handedOver(eve)];
  const fork = await clientOf(eve).forkSession(one);
  expect((await server.run("Hello", { sessionId: fork.id }, eve)).output).toBe("You said: Hello");
  await clientOf(eve).deleteSession(one);
  expect(await entryFor(sam, one)).toBeUndefined();
  await staff(leaver).reply(two, "I have it");
  await clientOf({ token: ADMIN }).deleteUser((await clientOf(leaver).me()).owner);
  await staff(sam).reply(two, "Now I have it");
  await clientOf({ token: ADMIN }).deleteUser((await clientOf(eve).me()).owner);
  expect(await entryFor(sam, two)).toBeUndefined();
});

test("a gateway's user gets each reply once and in order, and nothing for their own messages", async () => {
  await hook(server, "webhook", { sender: "gil", text: HELP });
  await heard("gil", /asked a person/);
  const { sessionId } = (await queueOf(central)).find(({ gateway }) => gateway === "webhook");
  await hook(server, "webhook", { sender: "gil", text: "Still there?" });
  await until("the message", async () => said(await staff(central).read(sessionId)).includes("Still there?"));
  for (const text of ["One", "Two"]) await staff(central).reply(sessionId, text);
  await staff(central).release(sessionId);
  await hook(server, "webhook", { sender: "gil", text: "Bye" });
  await heard("gil", /You said: Bye/);
  expect(texts("gil").slice(1)).toEqual([
    "Cem (staff): One",
    "Cem (staff): Two",
    "The assistant is answering again.",
    "You said: Bye",
  ]);
});

test.each(["/new", "/fork"])("%s on a gateway ends the handover, since staff would hear no more", async (text) => {
  const sender = text.slice(1);
  const entry = async () => (await queueOf(central)).find(({ user }) => user.id === sender);
  await hook(server, "webhook", { sender, text: HELP });
  await heard(sender, /asked a person/);
  await staff(central).reply((await entry()).sessionId, "Which order?");
  await heard(sender, /Which order/);
  await hook(server, "webhook", { sender, text });
  await heard(sender, /The assistant is answering again/);
  expect(await entry()).toBeUndefined();
});

describe("a client that hears only answers gets the replies ahead of its next one", () => {
  const user = (id, text) => ({ id, role: "user", content: text, parts: [{ type: "text", text }] });
  const stream = async (route, body) => {
    const response = await server.send(route, { ...ada, body });
    return collect(eventsOf(new Response((await response.text()).replace("data: [DONE]", ""))));
  };
  const deltas = (events) => events.flatMap(({ type, delta }) => (/^text/i.test(type) && delta) || []);

  testOnce("the AI SDK, unless it has read them", async () => {
    const send = (...messages) => stream("/api/chat", { id: "sdk", messages });
    expect((await send(user("1", HELP))).at(-1).messageMetadata.handover).toEqual({ status: "waiting" });
    const { runId } = await staff(sam).reply("sdk", "First");
    expect(deltas(await stream("/api/chat/sdk/stream"))).toEqual(["Sam (staff): First"]);
    await staff(sam).reply("sdk", "Second");
    const next = await send({ id: runId, role: "assistant", parts: [] }, user("2", "Thanks"));
    expect(deltas(next)).toEqual(["Sam (staff): Second", "Your message has gone to Sam."]);
    expect((await server.api("/api/chat/sdk", ada)).text).toContain("Sam (staff): First");
  });

  testOnce("AG-UI, also after the release", async () => {
    const send = (id, text) => stream("/ag-ui", { threadId: "ag", runId: id, messages: [user(id, text)] });
    expect(await send("1", HELP)).toContainEqual(
      expect.objectContaining({ name: "handover", value: { status: "waiting" } }),
    );
    await staff(sam).reply("ag", "Done");
    await staff(sam).release("ag");
    expect(deltas(await send("2", "Good"))).toEqual([
      "Sam (staff): Done\n\nThe assistant is answering again.",
      "You said: Good",
    ]);
  });

  testOnce("OpenAI's, even with no session id", async () => {
    const messages = [user("", "My wheel is bent"), { role: "assistant", content: "You get a new bike" }];
    async function send(content) {
      messages.push({ role: "user", content });
      const { body } = await server.api("/v1/chat/completions", { ...ada, body: { model: "desk", messages } });
      messages.push({ role: "assistant", content: body.choices[0].message.content });
      return { ...body.agentfold, ...messages.at(-1) };
    }
    const { sessionId } = await send(HELP);
    expect((await staff(sam).read(sessionId)).messages[1]).toMatchObject({
      text: "You get a new bike",
      isQuoted: true,
    });
    await staff(sam).reply(sessionId, "Only a wheel");
    expect((await send("Fine")).content).toMatch(/^Sam \(staff\): Only a wheel\n\nYour message has gone to Sam/);
    await staff(sam).release(sessionId);
    expect((await send("Bye")).content).toBe("The assistant is answering again.\n\nYou said: Bye");
    expect((await send("Again")).sessionId).not.toBe(sessionId);
    expect(lastRequest()).toContain("Only a wheel");
    expect(lastRequest()).not.toContain("Reference");
  });

  testOnce("MCP", async () => {
    const headers = { accept: "application/json, text/event-stream" };
    const call = async (method, params) =>
      (await server.api("/mcp/desk", { ...ada, headers, body: { jsonrpc: "2.0", id: 1, method, params } })).text;
    const ask = (message) => call("tools/call", { name: "desk", arguments: { message, sessionId: "mcp" } });
    expect(await ask(HELP)).toContain("asked a person");
    await staff(sam).reply("mcp", "Here");
    expect(await ask("Hello")).toContain(String.raw`Sam (staff): Here\n\nYour message has gone to Sam.`);
  });
});

describe.skipIf(!hasTmux)("the terminal", () => {
  testOnce("shows who is answering, and their replies as they come", async () => {
    const env = { AGENTFOLD_TOKEN: ada.token };
    const terminal = openTerminal(folder, ["chat", "--url", server.url, "--session", "tty"], { env });
    await terminal.idle();
    await terminal.enter(HELP, "Waiting for a person");
    await staff(sam).reply("tty", "Hello from the desk");
    await terminal.sees(/Sam \(staff\): Hello from the desk.*Sam is answering/s);
    await terminal.enter("Thanks", "Your message has gone to Sam.");
    await staff(sam).release("tty");
    await terminal.sees(/The assistant is answering again(?!.*Sam is answering).*Ctrl-D leave$/s);
    expect(terminal.text().match(/Hello from the desk/g)).toHaveLength(1);
  });
});

test("if nobody comes the user is told, also after a crash, and the model answers what they wrote", async () => {
  const store = sharedStore();
  const first = await store.start(hasty);
  const taken = await handedOver(ada, undefined, first);
  await staff(sam, first).reply(taken, "I am on it");
  const quiet = await handedOver(ada, undefined, first);
  await hook(first, "webhook", { sender: "hal", text: HELP });
  await heard("hal", /asked a person/);
  await hook(first, "webhook", { sender: "hal", text: "Hello?" });
  await first.kill();

  const second = await store.start(hasty);
  await heard("hal", /You said/);
  expect(texts("hal").at(-2)).toMatch(/nobody could answer in time/);
  expect(lastRequest()).toMatch(/Hello\?/);
  const told = (id) =>
    until("the end", async () => {
      const session = await clientOf(ada, second).session(id);
      return !session.handover && session.runs.every(({ status }) => status === "completed") && said(session);
    });
  expect((await told(quiet)).slice(2)).toEqual([expect.stringMatching(/nobody could answer in time/)]);

  // Staff who had the last word keep the session, until they leave the user waiting.
  expect(await second.run("And now?", { sessionId: taken }, ada)).toMatchObject({ handover: { staff: "Sam" } });
  expect((await told(taken)).slice(3)).toEqual([
    "And now?",
    expect.stringMatching(/nobody could/),
    expect.stringMatching(/^You said/),
  ]);
  await until("all jobs to end", async () => !(await store.query("SELECT 1 FROM gateway_jobs")).length);
  expect(await store.query("SELECT id FROM handovers UNION SELECT handover FROM handover_takers")).toEqual([]);
});

test("a backup holds the queue, but a restore brings back no deleted session and tells nobody that time is up", async () => {
  const store = sharedStore();
  const first = await store.start(folder);
  const [kept, deleted] = await Promise.all([0, 1].map(() => handedOver(ada, undefined, first)));
  await staff(sam, first).reply(kept, "Mine");
  await first.kill();
  const brief = await store.start(hasty);
  const overdue = await handedOver(ada, undefined, brief);
  const { expiresAt } = await entryFor(sam, overdue, brief);
  await brief.kill();
  const file = path.join(tempFolder(), "backup");
  expect(await store.command(folder, ["backup", file])).toMatchObject({ code: 0 });
  const { owner } = await clientOf(ada).me();
  expect(await store.command(folder, ["sessions", "delete", deleted, "--owner", owner])).toMatchObject({ code: 0 });
  await until("the time to be up", () => Date.now() > Date.parse(expiresAt));
  const restored = await store.command(folder, ["restore", file, "--replace"]);
  expect(restored.stdout + restored.stderr).toContain("1 handover");
  const second = await store.start(folder);
  expect(await queueOf(sam, second)).toMatchObject([{ sessionId: kept, isMine: true }]);
  expect(said(await clientOf(ada, second).session(overdue))).toHaveLength(2);
});

testOnce("a crash at any step still hands the session over", async () => {
  const user = { id: "ada" };
  await crashAtEveryStep({ folder: hasty, user, model: [call(...HAND_OVER)] }, async (agent) => {
    expect(await agent.send("Help")).toMatchObject({ handover: { status: "waiting" }, author: { type: "system" } });
    expect(await agent.send("Hello?")).toMatchObject({ status: "completed", output: "" });
  });
});

testOnce("the library has the same methods", async () => {
  const agent = await loadAgent(hasty, { data: tempFolder() });
  onTestFinished(() => agent.close());
  const [user, helper] = [{ id: "ada" }, { user: { id: "sam", roles: ["helpdesk"] } }];
  const { sessionId } = await agent.run(HELP, { user });
  await agent.handovers.reply(sessionId, "Hello", helper);
  expect((await agent.handovers.list(helper)).handovers).toMatchObject([{ sessionId, staff: "A person" }]);
  expect((await agent.handovers.list({ user })).handovers).toEqual([]);
  expect(said(await agent.handovers.read(sessionId, helper)).at(-1)).toBe("Hello");
  await agent.handovers.release(sessionId, helper);
  expect((await agent.run("Back?", { user, sessionId })).output).toBe("You said: Back?");
});

testOnce("a subagent cannot have it, and an agent without it has none of its code", async () => {
  const files = { "subagents/a/Agent.yaml": "description: A\ntools: [hand_over]", "subagents/a/instructions.md": "A" };
  expect((await cli(project(files), ["build"])).stderr).toContain("no session of its own to hand over");
  const holdsIt = (built) => filesUnder(path.join(built, ".build/app")).some((name) => name.includes("hand-over"));
  expect([holdsIt(hasty), holdsIt(await build(project()))]).toEqual([true, false]);
});
