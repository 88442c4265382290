import fs from "node:fs";
import path from "node:path";
import { beforeAll, expect, test } from "vitest";
import { hook, platformApi, repliesTo, WEBHOOK_SECRET } from "../gateways/desk.mjs";
import { calling, obedientModel } from "../support/model.mjs";
import { build, CLI, cli, startNode, until } from "../support/process.mjs";
import { linesOf, project } from "../support/project.mjs";
import { serve } from "../support/server.mjs";

const TOOLS = `import fs from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { AITool, type ToolContext } from "agentfold";
/**
 * @AITool Works until a file of that name exists.
 * @background
 */
export async function slow(gate: string, { signal }: ToolContext) {
  fs.appendFileSync("started.txt", gate + "\\n");
  while (!fs.existsSync(gate)) await sleep(20, undefined, { signal });
  return "finished " + gate;
}
/**
 * @AITool Reads the upload, overwrites it and hands it over.
 * @background
 */
export async function digest(context: ToolContext) {
  const data = fs.readFileSync(context.workspace + "/in.txt", "utf8");
  fs.writeFileSync(context.workspace + "/in.txt", "changed");
  await context.attach({ name: "out.txt", mediaType: "text/plain", data });
  return "read " + data;
}
/** @AITool Reads the upload. */
export const peek = ({ workspace }: ToolContext) => fs.readFileSync(workspace + "/in.txt", "utf8");
export class Bank {
  @AITool({ description: "Pays.", background: true, approval: true })
  pay(cents: number, { approval }: ToolContext) {
    if (cents < 0) throw new Error("It is negative.");
    return { cents, by: approval?.by.id };
  }
}
`;

const COUNTER = `import fs from "node:fs";
export const beforeTool = ({ name }) => void fs.appendFileSync("hooks.txt", "before " + name + "\\n");
export const afterTool = ({ name }) => void fs.appendFileSync("hooks.txt", "after " + name + "\\n");
`;

let api, folder, model, server;

beforeAll(async () => {
  [api, model] = [await platformApi(), await obedientModel()];
  const files = {
    "Agent.yaml": model.yaml,
    "tools/all.ts": TOOLS,
    "interceptors/count.js": COUNTER,
    "gateways/desk.yaml": `platform: webhook\nreplyUrl: ${api.url}\nallow: anyone`,
  };
  folder = await build(project(files));
  server = await serve(folder, { WEBHOOK_SECRET });
});

const open = (gate) => fs.writeFileSync(path.join(folder, gate), "");
const started = (gate) => until(`${gate} to start`, () => linesOf(folder, "started.txt").includes(gate));
const sessionOf = async (id) => (await server.api(`/api/sessions/${id}`)).body;
const turn = async (id, index) =>
  server.ended((await until("the outcome's turn", async () => (await sessionOf(id)).runs[index])).runId);
const start = async (gate) => {
  const { sessionId, toolCalls } = await server.run(calling(["slow", { gate }]));
  await started(gate);
  return { sessionId, receipt: toolCalls[0].result };
};

test("the model gets a receipt, the session stays free, and the outcome comes back as a tool's result", async () => {
  const { sessionId, receipt } = await start("a");
  expect(await sessionOf(receipt.sessionId)).toMatchObject({ title: "slow", runs: [{ status: "running" }] });
  expect((await server.run("Hello", { sessionId })).output).toBe("You said: Hello");
  open("a");
  expect(await turn(sessionId, 2)).toMatchObject({
    output: "finished a",
    toolCalls: [{ name: "slow", arguments: { gate: "a" }, status: "ok", result: "finished a" }],
  });
  const { messages } = await sessionOf(sessionId);
  expect(messages.filter(({ role }) => role === "user")).toHaveLength(2);
  expect(messages[1].toolCalls[0].backgroundRunId).toBe(receipt.runId);
  expect(linesOf(folder, "hooks.txt")).toEqual(["before slow", "after slow"]);
  expect(model.faults).toEqual([]);
});

test("the call has a copy of the workspace, and its files outlast its session", async () => {
  const files = [{ name: "in.txt", mediaType: "text/plain", data: btoa("figures") }];
  const { sessionId } = await server.run("Keep this.", { files });
  const { toolCalls } = await server.run(calling(["digest"]), { sessionId });
  const outcome = await turn(sessionId, 2);
  expect(outcome.output).toBe("read figures");
  await server.api(`/api/sessions/${toolCalls[0].result.sessionId}`, { method: "DELETE" });
  expect((await server.api(`/api/files/${outcome.files[0].id}`)).text).toBe("figures");
  expect((await server.run(calling(["peek"]), { sessionId })).output).toBe("figures");
});

test.each([
  [{ cents: 3 }, { status: "ok", result: { cents: 3, by: "local" } }],
  [{ cents: -1 }, { status: "error", result: "It is negative." }],
])("approval is asked once, before the receipt, and %j is what runs", async (edited, outcome) => {
  const { sessionId, approvals } = await server.run(calling(["pay", { cents: 5 }]));
  await server.api(`/api/approvals/${approvals[0].id}`, { body: { decision: "approve", arguments: edited } });
  expect((await turn(sessionId, 1)).toolCalls).toMatchObject([outcome]);
});

test("cancelling the call, or deleting its session, is an outcome too", async () => {
  const [cancelled, deleted] = [await start("b"), await start("c")];
  await server.api(`/api/runs/${cancelled.receipt.runId}/cancel`, { method: "POST" });
  await server.api(`/api/sessions/${deleted.receipt.sessionId}`, { method: "DELETE" });
  expect((await turn(cancelled.sessionId, 1)).output).toMatch(/Someone cancelled/);
  expect((await turn(deleted.sessionId, 1)).toolCalls).toMatchObject([{ status: "unknown" }]);
});

test("the outcome does not bring a deleted session back, or enter a new one of its id", async () => {
  const { sessionId, receipt } = await start("d");
  await server.api(`/api/sessions/${sessionId}`, { method: "DELETE" });
  await server.run("Hello", { sessionId });
  open("d");
  expect((await server.ended(receipt.runId)).data).toBe("finished d");
  expect((await sessionOf(sessionId)).runs).toHaveLength(1);
});

test("the outcome is posted in the thread that asked", async () => {
  const { heard, texts } = repliesTo(api);
  await hook(server, "desk", { sender: "ada", text: calling(["slow", { gate: "e" }]) });
  await heard("ada", /goes on in the background/);
  open("e");
  await heard("ada", /^finished e$/);
  expect(texts("ada")).toHaveLength(2);
});

test("code that calls the tool waits for it", async () => {
  open("f");
  expect((await server.run(undefined, { tool: "slow", arguments: { gate: "f" } })).data).toBe("finished f");
});

test("after a crash the call is not repeated, and its outcome comes back once", async () => {
  const { sessionId } = await start("g");
  await server.kill();
  server = await serve(folder, { WEBHOOK_SECRET });
  expect((await turn(sessionId, 1)).toolCalls).toMatchObject([{ status: "unknown" }]);
  // Its job has run by the time that a later call's has.
  const later = await start("h");
  await server.api(`/api/sessions/${later.receipt.sessionId}`, { method: "DELETE" });
  await turn(later.sessionId, 1);
  expect((await sessionOf(sessionId)).runs).toHaveLength(2);
  expect(linesOf(folder, "started.txt").filter((gate) => gate === "g")).toHaveLength(1);
});

test("with no server, invoke and chat stay for the outcome", async () => {
  await server.kill();
  const message = calling(["slow", { gate: "f" }]);
  expect(await cli(folder, ["invoke", message])).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/finished f\n$/),
  });
  expect((await cli(folder, ["chat"], { input: `${message}\nBye\n` })).stdout).toMatch(/finished f\nYou said: Bye/);
});

test("Ctrl-C in a piped chat cancels its background calls, and reads no further line", async () => {
  await server.kill();
  const chat = startNode([CLI, "chat", "--json"], { cwd: folder });
  chat.child.stdin.write(`${calling(["slow", { gate: "never-1" }], ["slow", { gate: "never-2" }])}\nBye\n`);
  await until("the receipts", () => chat.stdout.endsWith("\n"));
  expect(await chat.kill("SIGINT")).toBe(1);
  const { runs } = JSON.parse((await cli(folder, ["runs", "list", "--json"])).stdout);
  const calls = JSON.parse(chat.stdout.split("\n")[0]).toolCalls;
  const statusOf = ({ backgroundRunId }) => runs.find(({ runId }) => runId === backgroundRunId).status;
  expect(calls.map(statusOf)).toEqual(["cancelled", "cancelled"]);
  expect(runs.filter(({ status }) => status === "running" || status === "queued")).toEqual([]);
  expect(chat.stdout).not.toContain("Bye");
});
