import fs from "node:fs";
import { expect, test } from "vitest";
import { build, until } from "../support/process.mjs";
import { write } from "../support/project.mjs";
import { serve } from "../support/server.mjs";
import { buildDesk, deskModel, hook, platformApi, repliesTo, WEBHOOK_SECRET } from "./desk.mjs";

async function setUp() {
  const [model, api] = await Promise.all([deskModel(), platformApi()]);
  const folder = await buildDesk(model, { "gateways/webhook.yaml": `allow: anyone\nreplyUrl: ${api.url}` });
  return { model, api, ...repliesTo(api), start: () => serve(folder, { WEBHOOK_SECRET }) };
}

const runsIn = async (server) => {
  const { sessions } = (await server.api("/api/sessions?limit=1000")).body;
  const read = await Promise.all(sessions.map(({ id }) => server.api(`/api/sessions/${id}`)));
  return read.flatMap(({ body }) => body.runs);
};

test.each([
  ["a restart", false],
  ["a second process", true],
])("after a kill at each stage between acknowledgement and reply, %s replies", async (_, hasPeer) => {
  const { model, api, texts, heard, start } = await setUp();
  const first = await start();
  const say = (sender, text) => hook(first, "webhook", { sender, text });
  let isSending = false;
  api.respond = () => new Promise(() => (isSending = true));
  await say("sending", "in the outbox");
  await say("thinking", "hold it");
  await Promise.all([model.holding("it"), until("the send", () => isSending)]);
  const peer = hasPeer && (await start());
  api.respond = () => ({});
  const fresh = Array.from({ length: 20 }, (_, index) => `fresh${index}`);
  await Promise.all(fresh.map((sender) => say(sender, "just stored")));
  await first.kill();
  model.release("it");
  const survivor = peer || (await start());
  await Promise.all([
    heard("sending", /outbox/),
    heard("thinking", /about it/),
    ...fresh.map((sender) => heard(sender, /just stored/)),
  ]);
  expect([texts("sending"), texts("thinking")]).toEqual([["You said: in the outbox"], ["Thinking about it"]]);
  expect(await runsIn(survivor)).toHaveLength(22);
});

test("two processes that both get every delivery give one run and one reply each, in order", async () => {
  const { texts, heard, start } = await setUp();
  const servers = [await start(), await start()];
  const turns = ["1", "2", "3", "4", "5"];
  const senders = Array.from({ length: 8 }, (_, index) => `sender${index}`);
  await Promise.all(
    senders.map(async (sender) => {
      for (const text of turns)
        await Promise.all(servers.map((server) => hook(server, "webhook", { sender, text }, { id: text })));
      await heard(sender, /5/);
    }),
  );
  for (const sender of senders) expect(texts(sender)).toEqual(turns.map((text) => `You said: ${text}`));
  expect(await runsIn(servers[0])).toHaveLength(40);
});

test("what a removed gateway had not sent is dropped after 30 days", async () => {
  const [model, api] = await Promise.all([deskModel(), platformApi(() => ({ status: 503 }))]);
  const gateway = { "gateways/webhook.yaml": `allow: anyone\nreplyUrl: ${api.url}` };
  const folder = await buildDesk(model, gateway, "limits: { retention: 30d }");
  const first = await serve(folder, { WEBHOOK_SECRET });
  await hook(first, "webhook", { sender: "ada", text: "old" });
  await until("a refusal", () => api.refused.length);
  await first.kill("SIGTERM");
  fs.rmSync(`${folder}/gateways`, { recursive: true });
  write(folder, { "later.cjs": "const { now } = Date; Date.now = () => now() + 31 * 86_400_000;" });
  const later = await serve(await build(folder), { NODE_OPTIONS: `--require ${folder}/later.cjs` });
  await until("housekeeping", async () => !(await later.api("/api/sessions")).body.sessions.length);
  await later.kill("SIGTERM");
  api.respond = () => ({});
  await hook(await serve(await build(write(folder, gateway)), { WEBHOOK_SECRET }), "webhook", {
    sender: "ada",
    text: "new",
  });
  const { texts, heard } = repliesTo(api);
  await heard("ada", /new/);
  expect(texts("ada")).toEqual(["You said: new"]);
});
