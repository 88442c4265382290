import { createHmac, randomUUID } from "node:crypto";
import { beforeAll, expect, test } from "vitest";
import { startIssuer } from "../server/issuer.mjs";
import { createTokens } from "../server/shop.mjs";
import { calling, lastResults, recordingServer, scriptedModel } from "../support/model.mjs";
import { build, cli, until } from "../support/process.mjs";
import { project, write } from "../support/project.mjs";
import { serve } from "../support/server.mjs";
import { EACH_SECOND, reached } from "./files.mjs";

const ENV = { SECRET: "s".repeat(32), SENDERS: "ada", OTHERS: "*@example.test" };
const WHO = calling(["whoAmI"]);
const OFTEN = { cron: EACH_SECOND, timezone: "UTC" };

let folder;
let server;
let users;
let issuer;
let model;
let replies;

const settings = (more) =>
  `${model.yaml}${issuer.yaml}expose: [whoAmI, create_routine]\nlimits: { retries: 1 }\nroutines: { perUser: 3, ${more} }\n`;

async function restart(more, env) {
  await server?.kill("SIGTERM");
  await build(write(folder, { "Agent.yaml": settings(more) }));
  server = await serve(folder, { ...ENV, ...env });
}

beforeAll(async () => {
  issuer = await startIssuer();
  replies = await recordingServer((_body, response) => response.end());
  model = await scriptedModel(({ body, last, response }) => {
    if (last.role === "tool") return lastResults(body).join(" | ");
    const text = String(last.content).split("\n").at(-1);
    if (text === "fail") return void response.writeHead(400).end("{}");
    return text.startsWith("[[") ? JSON.parse(text) : `You said: ${last.content}`;
  });
  folder = project({
    "tools/who.ts":
      'import type { ToolContext } from "agentfold";\n/** @AITool Who. */\nexport const whoAmI = (context: ToolContext) => context.user;',
    "subagents/aide/instructions.md": "Help.",
    "subagents/aide/Agent.yaml": "description: Helps",
    "gateways/webhook.yaml": `allow: ["\${env.SENDERS}", "\${env.OTHERS}"]\nsecret: \${env.SECRET}\nreplyUrl: ${replies.url}\n`,
  });
  users = await createTokens(folder, {
    ada: ["--role", "clerk"],
    bob: [],
    eve: ["--role", "clerk"],
    boss: ["--role", "admin"],
  });
  await restart("minInterval: 1s, pauseAfterFailures: 2");
});

const call = async (user, ...tool) => (await server.run(calling(tool), {}, user)).toolCalls[0];
const create = (user, fields) => call(user, "create_routine", { title: "Mine", prompt: WHO, ...fields });
const remove = (user, id) => server.api(`/api/routines/${id}`, { ...user, method: "DELETE" });
const listed = async (id) =>
  (await server.api("/api/routines", users.boss)).body.routines.find((each) => each.id === id);
const paused = (id) => until(`${id} to pause`, async () => (await listed(id)).reason);

async function resultOf(user, id) {
  const { run } = await reached(server, `routines/${id}`, "completed", user);
  return (await server.api(`/api/runs/${run.runId}`, user)).body;
}

test("a one-off routine runs as its user, who finds the answer in a session and through the agent", async () => {
  const { id } = (await create(users.ada, { in: "1s" })).result;
  const { toolCalls, sessionId } = await resultOf(users.ada, id);
  expect(toolCalls[0].result).toMatchObject({ id: "ada", roles: ["clerk"] });
  expect((await server.api("/api/sessions", users.ada)).body.sessions.map((each) => each.id)).toContain(sessionId);
  expect((await call(users.ada, "list_routines")).result.routines).toMatchObject([
    { id, status: "done", last: { answer: expect.stringContaining("clerk") } },
  ]);
  expect(JSON.stringify(model.requests)).toContain(`scheduled run of \\"${id}\\", due on`);
  expect((await call(users.bob, "list_routines")).result.routines).toEqual([]);
  expect((await call(users.bob, "change_routine", { id, action: "delete" })).status).toBe("error");
});

test("a routine cannot create another, itself or through a subagent", async () => {
  const another = ["create_routine", { title: "More", prompt: "Hello", in: "1d" }];
  const { id } = (
    await create(users.bob, { in: "1s", prompt: calling(another, ["delegate_to_aide", { task: calling(another) }]) })
  ).result;
  expect((await resultOf(users.bob, id)).output).toMatch(/cannot create routines.*no tool named "create_routine"/s);
  expect((await server.api("/api/routines", users.bob)).body.routines).toHaveLength(1);
});

test("it pauses after repeated failures, and is resumed, paused and deleted on every surface", async () => {
  const { id } = (await create(users.ada, { ...OFTEN, prompt: "fail" })).result;
  expect(await paused(id)).toBe("It failed 2 times in a row.");
  await remove(users.ada, id);
  const { id: weekly } = (await create(users.ada, { cron: "0 9 * * 1", timezone: "Asia/Kolkata" })).result;
  expect((await call(users.ada, "change_routine", { id: weekly, action: "pause" })).result.status).toBe("paused");
  const resumed = await server.api(`/api/routines/${weekly}`, {
    ...users.ada,
    method: "PATCH",
    body: { paused: false },
  });
  expect(resumed.body).toMatchObject({ status: "active", next: expect.stringContaining("T03:30:00") });
  expect((await cli(folder, ["schedules", "pause", weekly, "--json"], { env: ENV })).json.reason).toBe(
    "An admin paused it.",
  );
  const refused = await server.api(`/api/routines/${weekly}`, {
    ...users.ada,
    method: "PATCH",
    body: { paused: false },
  });
  expect([refused.status, refused.body.error.message]).toEqual([403, expect.stringContaining("only an admin")]);
  await cli(folder, ["schedules", "delete", weekly], { env: ENV });
  expect([await listed(id), await listed(weekly)]).toEqual([undefined, undefined]);
});

test("it has the token's present roles, and pauses when the token is revoked", async () => {
  const { id } = (await create(users.eve, OFTEN)).result;
  await resultOf(users.eve, id);
  await cli(folder, ["token", "revoke", "eve"]);
  expect(await paused(id)).toContain("revoked");
  const { eve } = await createTokens(folder, { eve: [] });
  await server.api(`/api/routines/${id}`, { ...users.boss, method: "PATCH", body: { paused: false } });
  await until("a run without the role", async () => !(await resultOf(eve, id)).toolCalls[0].result.roles.length);
  await remove(eve, id);
});

async function say(sender, thread, text) {
  const [id, timestamp] = [randomUUID(), `${Math.floor(Date.now() / 1000)}`];
  const body = { sender, thread, text };
  const signature = createHmac("sha256", ENV.SECRET)
    .update(`${id}.${timestamp}.${JSON.stringify(body)}`)
    .digest("base64");
  const headers = { "webhook-id": id, "webhook-timestamp": timestamp, "webhook-signature": `v1,${signature}` };
  await server.api("/gateways/webhook", { body, headers });
  return (await until("a reply", () => replies.requests.find((each) => each.thread === thread))).text;
}

test("a thread is told when its routine pauses after failures", async () => {
  await say("ada", "yard", calling(["create_routine", { title: "Doomed", prompt: "fail", ...OFTEN }]));
  const { text } = await until("the notice", () => replies.requests.find((each) => /is paused/.test(each.text)));
  expect(text).toBe('The routine "Doomed" is paused. It failed 2 times in a row. Ask me to resume it.');
});

test("one that is asked for in a gateway answers there, is not shown elsewhere, and pauses when its sender is barred", async () => {
  const { id } = JSON.parse(
    await say("ada", "room", calling(["create_routine", { title: "Mine", prompt: "Ping", ...OFTEN }])),
  );
  await until("its answer", () =>
    replies.requests.find(({ thread, text }) => thread === "room" && /You said.*Ping/s.test(text)),
  );
  expect(await say("ada", "hall", calling(["list_routines"]))).not.toContain(id);
  expect(await say("ada", "@ada", calling(["list_routines"]))).toContain(id);
  await restart("minInterval: 1s", { OTHERS: "bob" });
  const answers = () => replies.requests.filter(({ thread }) => thread === "room").length;
  const before = answers();
  await until("more answers, though others are barred", () => answers() > before + 2);
  await restart("minInterval: 1s", { SENDERS: "bob" });
  expect(await paused(id)).toContain("may no longer use its gateway");
});

test("a JWT's roles are left out, or with keepRoles follow the latest message, and an absent user's routine pauses", async () => {
  const joe = await issuer.signIn("joe", { realm: { roles: ["clerk", "auditor"] } });
  const { id, note } = (await create(joe, OFTEN)).result;
  expect(note).toContain("without the user's roles");
  const roles = async () => `${(await resultOf(joe, id)).toolCalls[0].result.roles}`;
  expect(await roles()).toBe("");
  await restart("minInterval: 1s, keepRoles: true");
  await until("both roles", async () => (await roles()) === "clerk,auditor");
  await server.run("Hello", {}, await issuer.signIn("joe", { realm: { roles: ["clerk"] } }));
  await until("one role", async () => (await roles()) === "clerk");
  await restart("trustFor: 1s");
  expect(await paused(id)).toBe("Its owner has not used the agent for 1s.");
});

test("requests beyond the limits, or that make no sense, are refused with the reason", async () => {
  const timezone = "Europe/Berlin";
  for (const [fields, words] of [
    [{ cron: "*/5 * * * *", timezone }, "at least 15m apart"],
    [{ cron: "0,55 8,9 * * 1", timezone }, "at least 15m apart"],
    [{ cron: "0 9 * * 1" }, "Ask the user"],
    [{ cron: "mondays", timezone }, "five fields"],
    [{ at: "2020-01-01T09:00", timezone }, "It is now"],
    [{ at: "2030-02-30T09:00", timezone }, "must be a time"],
    [{ at: "2030-01-01T09:00", timezone: "CET" }, "time zone"],
    [{ in: "soon" }, "duration"],
    [{ in: "1h", cron: "0 9 * * 1" }, "exactly one"],
  ])
    expect(JSON.stringify((await create(users.boss, fields)).result)).toContain(words);
  const results = await Promise.all(Array.from({ length: 5 }, () => create(users.boss, { in: "1d" })));
  expect(results.map(({ status }) => status).sort()).toEqual(["error", "error", "ok", "ok", "ok"]);
  const { body } = await server.api("/api/routines?mine=true&limit=2", users.boss);
  expect((await server.api(`/api/routines?mine=true&cursor=${body.next}`, users.boss)).body.routines).toHaveLength(1);
});
