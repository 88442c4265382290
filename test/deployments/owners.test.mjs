import fs from "node:fs";
import { beforeAll, expect, test } from "vitest";
import { hook, platformApi, repliesTo } from "../gateways/desk.mjs";
import { isOnPostgres } from "../support/database.mjs";
import { calling } from "../support/model.mjs";
import { cli, until } from "../support/process.mjs";
import { project, write } from "../support/project.mjs";
import { approve, approvedTool, built, namingModel, sharedStore, shopFiles, soon, TICK } from "./shop.mjs";

const REFUND = calling(["refund"]);
const ONLY_ACCEPTS = { AGENTFOLD_ROLE: "api" };
let model, platform, files, production, staging;

beforeAll(async () => {
  [model, platform] = await Promise.all([namingModel(), platformApi()]);
  files = {
    ...shopFiles(model, "name: shop\nroutines: true\n"),
    "schedules/tick.ts": TICK,
    "gateways/webhook.yaml": `allow: anyone\nreplyUrl: ${platform.url}`,
  };
  [production, staging] = await Promise.all(["production", "staging"].map((name) => built(files, name)));
});

const statusOf = async (server, { runId }) => (await server.api(`/api/runs/${runId}`)).body.status;

/** Resolves once the server has looked for work later than now. */
const letLook = async (server) => server.ended((await server.run("Anything?", soon())).runId);

test("another environment takes no run, routine or message, and says that they wait", async () => {
  const store = sharedStore();
  const first = await store.start(production, "production");
  const waiting = await first.run(REFUND, { sessionId: "both" });
  const unwanted = await first.run(REFUND);
  const routine = await first.run(calling(["create_routine", { title: "Later", prompt: "the routine", in: "1d" }]));
  expect(routine.toolCalls).toMatchObject([{ status: "ok" }]);
  platform.respond = () => ({ status: 503 });
  await hook(first, "webhook", { sender: "ada", text: "a message" });
  await until("the reply to be refused", () => platform.refused.length);
  await first.kill("SIGTERM");
  platform.respond = () => ({});
  await store.query("UPDATE timers SET next_at = 1 WHERE owner IS NOT NULL");

  const other = await store.start(staging, "staging");
  await approve(other, waiting);
  const behind = await other.run("next", { sessionId: "both" });
  expect(behind.status).toBe("queued");
  await until("the warning", () => /in production are due, .* built for staging/.test(other.app.stderr));
  expect((await other.api(`/api/runs/${unwanted.runId}/cancel`, { method: "POST" })).body.status).toBe("running");
  const { texts, heard } = repliesTo(platform);
  expect([await statusOf(other, waiting), texts("ada")]).toEqual(["running", []]);

  const second = await store.start(production, "production");
  expect((await second.ended(waiting.runId)).output).toBe("refund by production");
  expect((await second.ended(behind.runId)).output).toBe("staging heard next");
  expect((await second.ended(unwanted.runId)).status).toBe("cancelled");
  await heard("ada", /production heard a message/);
  const asked = await until("the routine", () =>
    model.requests.find(
      ({ messages }) =>
        messages.at(-1).content.includes?.("the routine") &&
        messages.length < 3 &&
        !messages.at(-1).content.includes("[["),
    ),
  );
  expect(asked.model).toBe("production");
  const shared = () => store.ticksOf("staging").filter((time) => store.ticksOf("production").includes(time));
  await until("each to fire its own schedule of that name", () => shared().length);
  expect(await store.query(`SELECT agent, environment, build FROM runs WHERE id = '${behind.runId}'`)).toEqual([
    { agent: "shop", environment: "staging", build: expect.stringMatching(/^\w{16}$/) },
  ]);
});

test.skipIf(isOnPostgres)("another agent on the same file takes nothing", async () => {
  const store = sharedStore();
  const other = await store.start(await built(shopFiles(model, "name: bank\n"), "production"), "bank");
  const shop = await store.start(production, "production", ONLY_ACCEPTS);
  const run = await shop.run("mine", { background: true });
  await letLook(other);
  expect(await statusOf(shop, run)).toBe("queued");
});

test("a decision from another checkout is left to the servers, and one from the project's own is not", async () => {
  const store = sharedStore();
  const server = await store.start(production, "production");
  const [a, b, c] = [await server.run(REFUND), await server.run(REFUND), await server.run(REFUND)];
  const decide = (folder, { approvals }, ...flags) =>
    store.command(folder, ["approvals", "approve", approvals[0].id, ...flags]);
  const laptop = project(files);
  expect(await decide(laptop, a)).toMatchObject({ code: 0, stdout: "refund by production\n" });
  await server.kill("SIGTERM");
  expect(await decide(laptop, b, "--environment", "production")).toMatchObject({
    code: 0,
    stdout: "",
    stderr: expect.stringMatching(/is stored. No server of "shop" in production/),
  });
  expect((await decide(production, c)).stdout).toBe("refund by command\n");
  expect((await (await store.start(production, "production")).ended(b.runId)).output).toBe("refund by production");
});

test("a project keeps its runs when its folder is renamed", async () => {
  const { env } = sharedStore();
  const folder = project(shopFiles(model, ""));
  const { approvals } = (await cli(folder, ["invoke", REFUND, "--json", "--session", "s"], { env })).json;
  fs.renameSync(folder, `${folder}-renamed`);
  write(`${folder}-renamed`, { "tools/more.ts": approvedTool("more") });
  const again = (words) => cli(`${folder}-renamed`, words, { env: { ...env, WHO: "renamed" } });
  expect((await again(["invoke", "Hello"])).code).toBe(0);
  expect((await again(["approvals", "approve", approvals[0].id])).stdout).toBe("refund by renamed\n");
});

test("work goes to a build that can do it, for as long as one is there", async () => {
  const store = sharedStore();
  const more = { "tools/ship.ts": approvedTool("ship"), "commands/greet.md": "Say hello." };
  const newer = await built({ ...files, ...more }, "production");
  const old = await store.start(production, "old");
  const fresh = await store.start(newer, "new");
  const [first, second] = [await fresh.run(calling(["ship"])), await fresh.run(calling(["ship"]))];
  await approve(old, first);
  expect((await old.ended(first.runId)).output).toBe("ship by new");

  // As in a restart.
  await fresh.kill("SIGTERM");
  await approve(old, second);
  await letLook(old);
  expect(await statusOf(old, second)).toBe("running");
  // As in a rollback.
  await store.start(production, "old again");
  expect((await old.ended(second.runId)).output).toMatch(/no tool named "ship"/);
});

test("a session of a newer format is left alone, and takes no message", async () => {
  const store = sharedStore();
  const server = await store.start(production, "production");
  const waiting = await server.run(REFUND, { sessionId: "newer" });
  await store.query("UPDATE sessions SET format = 4");
  await approve(server, waiting);
  await letLook(server);
  expect(await statusOf(server, waiting)).toBe("running");
  const { status, body } = await server.api("/api/runs", { body: { input: "More", sessionId: "newer" } });
  expect([status, body.error.code]).toEqual([503, "storage-too-new"]);
});

test("a node whose clock is fast does not reorder a session's queue", async () => {
  const store = sharedStore();
  const ahead = encodeURIComponent("const { now } = Date; Date.now = () => now() + 60000;");
  const fast = await store.start(production, "fast", {
    ...ONLY_ACCEPTS,
    NODE_OPTIONS: `--import=data:text/javascript,${ahead}`,
  });
  const right = await store.start(production, "right");
  const runs = [];
  for (const [index, server] of [fast, right, fast, right].entries())
    runs.push(await server.run(`number ${index}`, { sessionId: "s", background: true }));
  await right.ended(runs.at(-1).runId);
  const { messages } = (await right.api("/api/sessions/s")).body;
  expect(messages.filter(({ role }) => role === "user").map(({ runId }) => runId)).toEqual(
    runs.map(({ runId }) => runId),
  );
});
