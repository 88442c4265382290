import { loadAgent } from "agentfold";
import { beforeAll, expect, test, vi } from "vitest";
import { buildDesk, deskModel, hook, platformApi, repliesTo, saying, WEBHOOK_SECRET } from "../gateways/desk.mjs";
import { databaseEnv } from "../support/database.mjs";
import { calling, obedientModel } from "../support/model.mjs";
import { cleanUp, project } from "../support/project.mjs";
import { serve } from "../support/server.mjs";

const GUARD = `export function beforeRun({ input }) {
  if (input.startsWith("Refuse")) return { refuse: "No." };
  return { input: input.replace(/card \\d+/, "card") };
}`;

let agent;

beforeAll(async () => {
  const { yaml } = await obedientModel();
  const folder = project({ "Agent.yaml": `${yaml}tools: [search_sessions]\n`, "interceptors/guard.js": GUARD });
  for (const [name, value] of Object.entries(databaseEnv({}, folder))) vi.stubEnv(name, value);
  agent = await loadAgent(folder);
  cleanUp(agent.close);
});

/** Deletes its own session, which would otherwise hold the query for later searches. */
async function search(query, user, sessionId = "asking") {
  const { toolCalls } = await agent.run(calling(["search_sessions", { query }]), { user, sessionId });
  await send(user, "DELETE", `sessions/${sessionId}`);
  return Array.isArray(toolCalls[0].result) ? toolCalls[0].result : [];
}
const sessionsWith = async (...asked) => (await search(...asked)).map(({ sessionId }) => sessionId);

async function send(user, method, route, body) {
  const init = { method, body: body && JSON.stringify(body), headers: { "content-type": "application/json" } };
  const response = await agent.handler({ authenticate: () => user })(
    new Request(`http://agent.test/api/${route}`, init),
  );
  expect(response.ok).toBe(true);
}

test("a user's earlier sessions give dated passages, best first, and nobody else's do", async () => {
  const user = { id: "ada", tenant: "north" };
  const started = Date.now();
  await agent.run("We hiked in Norway", { user, sessionId: "trip" });
  await agent.run("Is Norway cold?", { user, sessionId: "weather" });
  await agent.run("I like hiking in Norway", { user, sessionId: "now" });
  const found = await search("Where did I go hiking in norway?", user, "now");
  expect(found).toMatchObject([
    { sessionId: "trip", text: "User: We hiked in Norway\nAgent: You said: We hiked in Norway" },
    { sessionId: "weather" },
  ]);
  expect(Date.parse(found[0].date)).toBeGreaterThanOrEqual(started);
  for (const other of [{ id: "ada" }, { id: "boss", tenant: "north", roles: ["admin"] }])
    expect(await search("Norway", other)).toEqual([]);
});

test("a session is found as it is now: with its later turns, once though it was forked, and not once deleted", async () => {
  const user = { id: "changing" };
  await agent.run("Apricots", { user, sessionId: "fruit" });
  // Only a session that has been quiet for a moment is kept in memory.
  vi.setSystemTime(Date.now() + 5000);
  expect(await sessionsWith("apricot", user)).toEqual(["fruit"]);
  vi.useRealTimers();
  await agent.run("Bananas", { user, sessionId: "fruit" });
  expect(await sessionsWith("banana", user)).toEqual(["fruit"]);
  await send(user, "POST", "sessions/fruit/fork", { sessionId: "copy" });
  expect(await sessionsWith("banana", user)).toEqual(["copy"]);
  for (const id of ["fruit", "copy"]) await send(user, "DELETE", `sessions/${id}`);
  expect(await search("apricot banana", user)).toEqual([]);
});

test("what a hook refused or took out is not found", async () => {
  const user = { id: "screened" };
  await agent.run("Pay with card 4111", { user, sessionId: "pay" });
  await agent.run("Refuse this payment of cumquats", { user, sessionId: "pay" });
  expect(await search("cumquats 4111", user)).toEqual([]);
  expect(await search("card", user)).toMatchObject([{ text: "User: Pay with card\nAgent: You said: Pay with card" }]);
});

test("a session behind hundreds of later ones is found", async () => {
  const user = { id: "busy" };
  await agent.run("The tandem is blue", { user, sessionId: "oldest" });
  await Promise.all(Array.from({ length: 205 }, () => agent.run("The sky is blue", { user })));
  expect((await sessionsWith("Is my tandem blue?", user))[0]).toBe("oldest");
});

test("in a shared thread the model gets neither notes nor earlier sessions", async () => {
  const [model, api] = await Promise.all([deskModel(), platformApi()]);
  const { heard } = repliesTo(api);
  const folder = await buildDesk(model, {
    "Agent.yaml": `${model.yaml}notes: true\ntools: [search_sessions]\n`,
    "gateways/open.yaml": `platform: webhook\nreplyUrl: ${api.url}\nallow: anyone\n`,
  });
  const server = await serve(folder, { WEBHOOK_SECRET });
  const say = (text, thread) => hook(server, "open", { sender: "ada", text, thread });
  await say(calling(["write_note", { text: "Has gout" }]));
  await heard("ada", /note_/);

  await say(calling(["search_notes"], ["search_sessions", { query: "illness" }]), "room");
  expect((await heard("room", /search_notes/)).match(/There is no tool named/g)).toHaveLength(2);
  expect(JSON.stringify(model.requests.at(-1))).not.toContain("gout");
  expect(model.requests.at(-1).tools.map((tool) => tool.function.name)).not.toContain("write_note");

  await say("/new");
  await say(saying("In private"));
  await heard("ada", /In private/);
  expect(model.requests.at(-1).messages[1].content).toContain("Has gout");
});
