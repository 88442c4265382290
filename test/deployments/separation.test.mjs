import { beforeAll, expect, onTestFinished, test } from "vitest";
import { isOnPostgres } from "../support/database.mjs";
import { calling } from "../support/model.mjs";
import { CLI, startNode, until } from "../support/process.mjs";
import { project, write } from "../support/project.mjs";
import { connect } from "../support/server.mjs";
import { approve, approvedTool, built, namingModel, sharedStore, shopFiles, TICK } from "./shop.mjs";

const REFUND = calling(["refund"]);
let model, files, production, development;

beforeAll(async () => {
  model = await namingModel();
  files = { ...shopFiles(model), "schedules/tick.ts": TICK.replace("* * * * * *", "0 0 1 1 *") };
  [production, development] = await Promise.all(["production", "development"].map((name) => built(files, name)));
});

test("verbs leave production's work to its server once the sources are edited", async () => {
  const store = sharedStore();
  const folder = await built(files, "production");
  const server = await store.start(folder, "production");
  const [approved, cancelled] = [await server.run(REFUND), await server.run(REFUND)];
  await server.kill("SIGTERM");
  write(folder, { "tools/refund.ts": approvedTool("refund").replace("refund by", "edited by") });
  for (const words of [
    ["approvals", "approve", approved.approvals[0].id],
    ["runs", "cancel", cancelled.runId],
    ["schedules", "run", "tick", "--environment", "production"],
  ]) {
    expect(await store.command(folder, words)).toMatchObject({
      code: 0,
      stdout: "",
      stderr: expect.stringMatching(/not what was built for production.*when (one|a server) starts/s),
    });
  }
  const next = await store.start(folder, "production");
  expect((await next.ended(approved.runId)).output).toBe("refund by production");
  await until("the schedule to run", () => store.ticksOf("production").length);
  expect(store.ticksOf("command")).toEqual([]);
});

test("a verb carries on what `serve` left, while the sources are those that it served", async () => {
  const store = sharedStore();
  const folder = project(files);
  const env = { ...store.env, PORT: "0", AGENTFOLD_ENV: "staging" };
  const app = startNode([CLI, "serve", "--environment", "production"], { cwd: folder, env });
  onTestFinished(() => app.kill());
  const server = connect(await until("the server to listen", () => /"url":"([^"]+)"/.exec(app.stderr)?.[1]), env);
  const [first, second] = [await server.run(REFUND), await server.run(REFUND)];
  await app.kill("SIGTERM");
  const decide = ({ approvals }) => store.command(folder, ["approvals", "approve", approvals[0].id]);
  expect((await decide(first)).stdout).toBe("refund by command\n");
  write(folder, { "tools/refund.ts": approvedTool("refund").replace("refund by", "edited by") });
  expect(await decide(second)).toMatchObject({ stdout: "", stderr: expect.stringMatching(/not what was built/) });
});

test("an open server shows only the local user's own things once a closed one has used its store", async () => {
  const store = sharedStore();
  const open = await store.start(development, "open", { AGENTFOLD_TOKEN: "" });
  const closed = await store.start(development, "closed");
  const theirs = await closed.run(REFUND, { sessionId: "theirs" });
  await closed.run("Hello");
  const own = await open.run(REFUND, { sessionId: "own" });
  const read = async (route) => (await open.api(route)).body;

  expect((await approve(open, theirs)).status).toBe(404);
  for (const route of ["/api/sessions/theirs", `/api/runs/${theirs.runId}`, `/api/runs/${theirs.runId}/timeline`])
    expect((await open.api(route)).status).toBe(404);
  expect((await open.api("/api/vault?scope=agent")).status).toBe(403);
  expect((await read("/api/sessions")).sessions).toMatchObject([{ id: "own" }]);
  expect((await read("/api/approvals")).approvals).toMatchObject([{ runId: own.runId }]);
  expect((await read("/api/runs")).runs).toHaveLength(1);
  expect((await read("/api/schedules")).schedules).toHaveLength(1);

  await approve(open, own);
  expect((await open.ended(own.runId)).output).toMatch(/^refund by /);
  expect((await open.api(`/api/runs/${own.runId}/timeline`)).status).toBe(200);
  const { text } = await open.api("/api/stats");
  expect([text.includes("local//local"), text.includes("env//admin")]).toEqual([true, false]);
});

test("an app starts only in the environment that it was built for, and names it", async () => {
  const store = sharedStore();
  await expect(store.start(development, "wrong", { AGENTFOLD_ENV: "production" })).rejects.toThrow(
    /built for development. Run "agentfold build --environment production"/,
  );
  const server = await store.start(production, "right", { AGENTFOLD_ENV: "production" });
  expect(server.app.stderr).toContain('"environment":"production"');
});

test.skipIf(isOnPostgres)("a message does not continue another agent's session", async () => {
  const store = sharedStore();
  const shop = await store.start(production, "shop");
  const billing = await store.start(await built(shopFiles(model, "name: billing\n"), "production"), "billing");
  await shop.run("Hello", { sessionId: "s" });
  const { status, body } = await billing.api("/api/runs", { body: { input: "More", sessionId: "s" } });
  expect([status, body.error.code]).toEqual([409, "other-agent"]);
  expect((await shop.run("More", { sessionId: "s" })).output).toBe("shop heard More");
});
