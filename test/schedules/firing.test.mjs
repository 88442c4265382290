import { expect, test } from "vitest";
import { isOnPostgres } from "../support/database.mjs";
import { recordingServer } from "../support/model.mjs";
import { build, CLI, cli, startNode, until } from "../support/process.mjs";
import { linesOf, project, write } from "../support/project.mjs";
import { serve } from "../support/server.mjs";
import { code, EACH_SECOND, prompt, reached } from "./files.mjs";

const NEVER = "0 0 29 2 *";
const ALLOW = 'export const overlap = "allow";';
const TOOLS = `import fs from "node:fs";
import type { ToolContext } from "agentfold";
/** @AITool Counts. */
export function count(context: ToolContext) {
  fs.appendFileSync("counts.txt", context.user.attributes.dueAt + "\\n");
  return context.user;
}
/**
 * @AITool Pays.
 * @approval
 */
export const pay = () => "paid";
/** @AITool Dawdles. */
export const dawdle = () => new Promise((resolve) => setTimeout(resolve, 2500));
`;

const built = (files) => build(project({ "tools/all.ts": TOOLS, ...files }));
const grown = (folder, file, by) => {
  const wanted = linesOf(folder, file).length + by;
  return until(`${file} to have ${wanted} lines`, () => linesOf(folder, file).length >= wanted);
};
const expectNoTwins = (lines) => expect(lines).toEqual([...new Set(lines)]);

test("two processes fire each due time once, and one goes on when the other is killed", async () => {
  const folder = await built({
    "schedules/ask.md": prompt(EACH_SECOND, "overlap: allow", "count"),
    "schedules/work.ts": code(EACH_SECOND, "note(dueAt.toISOString());", ALLOW),
  });
  const first = await serve(folder);
  await grown(folder, "notes.txt", 1);
  const second = await serve(folder);
  await grown(folder, "notes.txt", 3);
  expectNoTwins(linesOf(folder, "notes.txt"));
  await second.kill();
  await grown(folder, "counts.txt", 3);
  expectNoTwins(linesOf(folder, "counts.txt"));
  for (const name of ["ask", "work"])
    expectNoTwins((await first.api(`/api/schedules/${name}/history`)).body.firings.map(({ dueAt }) => dueAt));
  const { run } = await reached(first, "schedules/ask", "completed");
  const { toolCalls } = (await first.api(`/api/runs/${run.runId}`)).body;
  expect(toolCalls[0].result).toMatchObject({ id: "ask", roles: [], attributes: { scheduledBy: "ask" } });
  await first.kill();
});

test("a function that is killed runs again for the same time, and rejoins the run that it had started", async () => {
  const body = `const result = await agent.run({ tool: "count" });
    note(dueAt.toISOString() + " " + result.runId);
    if (!fs.existsSync("go-on")) await new Promise(() => {});
    return result;`;
  const folder = await built({ "schedules/work.ts": code(EACH_SECOND, body) });
  const first = await serve(folder);
  await until("the function", () => linesOf(folder, "notes.txt").length);
  expect((await reached(first, "schedules/work", "skipped")).reason).toBe("The one before had not ended.");
  await first.kill();
  write(folder, { "go-on": "" });
  const second = await serve(folder);
  await grown(folder, "notes.txt", 2);
  const [before, after] = linesOf(folder, "notes.txt");
  expect(after).toBe(before);
  expectNoTwins(linesOf(folder, "counts.txt"));
  const oldest = await until("its run to be linked", async () => {
    const firing = (await second.api("/api/schedules/work/history")).body.firings.at(-1);
    return firing.run && firing;
  });
  expect(`${oldest.dueAt} ${oldest.run.runId} ${oldest.status}`).toBe(`${before} completed`);
  await second.kill();
});

test("a manual run whose process dies has failed, and does not block the next", async () => {
  const body = 'note("begun"); if (!fs.existsSync("go-on")) await new Promise(() => {});';
  const folder = await built({ "schedules/work.ts": code(NEVER, body) });
  const first = startNode([CLI, "schedules", "run", "work"], { cwd: folder });
  await until("the function", () => linesOf(folder, "notes.txt").length);
  await first.kill();
  write(folder, { "go-on": "" });
  // PostgreSQL takes a moment to count a process as dead.
  await until("the next to run", async () => (await cli(folder, ["schedules", "run", "work"])).code === 0);
  const { firings } = (await cli(folder, ["schedules", "history", "work", "--json"])).json;
  expect(firings).toMatchObject([
    { status: "completed" },
    { status: "failed", reason: "Its process ended before it did." },
  ]);
  expect(linesOf(folder, "notes.txt")).toHaveLength(2);
});

test("in a rolling upgrade only the new build's schedules fire, and the old ones again after a rollback", async () => {
  const noting = (word) => code(EACH_SECOND, `note(dueAt.toISOString() + " ${word}");`, ALLOW);
  const folder = await built({ "schedules/before.ts": noting("old"), "schedules/slowed.md": prompt(EACH_SECOND) });
  const next = await built({ "schedules/renamed.ts": noting("new"), "schedules/slowed.md": prompt(NEVER) });
  const old = await serve(folder);
  await grown(folder, "notes.txt", 1);
  const upgraded = await serve(next, { AGENTFOLD_DATA: `${folder}/.data` });
  await grown(next, "notes.txt", 3);
  const [takenOver] = linesOf(next, "notes.txt")[0].split(" ");
  expect(linesOf(folder, "notes.txt").filter((line) => line >= takenOver)).toEqual([]);
  const { firings } = (await upgraded.api("/api/schedules/slowed/history")).body;
  expect(firings.filter(({ dueAt }) => dueAt >= takenOver)).toEqual([]);
  await upgraded.kill("SIGTERM");
  await grown(folder, "notes.txt", 2);
  expectNoTwins([folder, next].flatMap((each) => linesOf(each, "notes.txt").map((line) => line.split(" ")[0])));
  await old.kill();
});

test.skipIf(isOnPostgres)("dev fires the edited schedule after a reload, and no time twice", async () => {
  const noting = (word) => ({ "schedules/work.ts": code(EACH_SECOND, `note(dueAt.toISOString() + " ${word}");`) });
  const folder = project(noting("old"));
  const dev = startNode([CLI, "dev", "--port", "0"], { cwd: folder });
  await grown(folder, "notes.txt", 1);
  write(folder, noting("new"));
  await until("the new code to fire", () => linesOf(folder, "notes.txt").filter((line) => /new/.test(line)).length > 1);
  await dev.kill("SIGTERM");
  const lines = linesOf(folder, "notes.txt").map((line) => line.split(" "));
  expectNoTwins(lines.map(([time]) => time));
  expect(lines.map(([, word]) => word).join("")).toMatch(/^(old)+(new)+$/);
});

test("one-shot commands, tests, evals and API nodes fire nothing", async () => {
  const folder = await built({
    "schedules/work.ts": code(EACH_SECOND, 'note("fired");'),
    "evals/slow.yaml": "cases:\n  - { name: slow, input: dawdle, expect: { calls: [dawdle] } }\n",
    "tests/slow.test.ts": `import { test } from "node:test";
      import { call, testAgent } from "agentfold/testing";
      test("slow", async () => {
        await using agent = await testAgent({ model: [call("dawdle", {}), "Done."] });
        await agent.send("Hi");
      });`,
  });
  const api = await serve(folder, { AGENTFOLD_ROLE: "api" });
  const others = isOnPostgres ? [] : [["test"], ["eval"]];
  for (const { code, stdout, stderr } of await Promise.all(
    [["invoke", "dawdle"], ...others].map((args) => cli(folder, args)),
  ))
    expect(code, stdout + stderr).toBe(0);
  expect((await api.api("/api/schedules/work/history")).body.firings).toEqual([]);
  expect((await api.api("/api/schedules/work/run", { method: "POST" })).body.status).toBe("queued");
  expect(linesOf(folder, "notes.txt")).toEqual([]);
  const worker = await serve(folder, { AGENTFOLD_ROLE: "worker" });
  await until(
    "the manual run",
    async () => (await api.api("/api/schedules/work/history")).body.firings.at(-1).status === "completed",
  );
  await Promise.all([api.kill(), worker.kill()]);
});

test("approvals wait for an admin, questions are declined, and failures, timeouts and deliveries are recorded", async () => {
  const replies = await recordingServer((_body, response) => response.end());
  const deliver = '{ gateway: "webhook", thread: "${env.ROOM}" }';
  const folder = await built({
    "Agent.yaml": "tools: [ask_user]\n",
    "gateways/webhook.yaml": `allow: anyone\nsecret: \${env.SECRET}\nreplyUrl: ${replies.url}\n`,
    "schedules/pay.md": prompt(NEVER, "", "pay"),
    "schedules/ask.md": prompt(NEVER, "", "ask_user question=Why"),
    "schedules/post.md": prompt(NEVER, `roles: [clerk]\ndeliver: ${deliver}`, "count"),
    "schedules/relay.ts": code(NEVER, 'return agent.start("count");', `export const deliver = ${deliver};`),
    "schedules/broken.ts": code(NEVER, 'throw new Error("no luck");'),
    "schedules/stuck.ts": code(
      NEVER,
      'signal.onabort = () => note("aborted"); await new Promise(() => {});',
      'export const timeout = "50ms";',
    ),
  });
  const server = await serve(folder, { SECRET: "s".repeat(32), ROOM: "sales" });
  const start = (name) => server.api(`/api/schedules/${name}/run`, { method: "POST" });
  for (const name of ["pay", "ask", "post", "relay", "broken", "stuck"]) expect((await start(name)).status).toBe(202);
  const { run } = await reached(server, "schedules/pay", "waiting");
  expect((await start("pay")).status).toBe(409);
  await server.api(`/api/approvals/${(await server.api(`/api/runs/${run.runId}`)).body.approvals[0].id}`, {
    body: { decision: "approve" },
  });
  await reached(server, "schedules/pay", "completed");
  const startFor = (dueAt) => server.api("/api/schedules/pay/run", { body: { dueAt } });
  expect((await startFor("yesterday")).text).toContain("must be a time");
  expect((await startFor("2020-01-31T09:00:00+01:00")).body.dueAt).toBe("2020-01-31T08:00:00.000Z");
  await reached(server, "schedules/ask", "completed");
  expect((await reached(server, "schedules/broken", "failed")).reason).toBe("no luck");
  expect((await reached(server, "schedules/stuck", "failed")).reason).toContain("timeout of 50ms");
  expect(linesOf(folder, "notes.txt")).toEqual(["aborted"]);
  await until("both deliveries", () => replies.requests.length === 2);
  expect(replies.requests.map(({ thread, text }) => `${thread} ${/clerk|relay/.exec(text)}`).sort()).toEqual([
    "sales clerk",
    "sales relay",
  ]);
  await server.kill();
});
