import { beforeAll, expect, test } from "vitest";
import { calling, lastResults, scriptedModel } from "../support/model.mjs";
import { build, cli, until } from "../support/process.mjs";
import { linesOf, project, read, write } from "../support/project.mjs";
import { collect, eventsOf, serve } from "../support/server.mjs";

const TOOLS = `import fs from "node:fs";
import { StepError, type ToolContext, type WorkflowContext } from "agentfold";
interface Receipt { cents: number; at: Date }
const note = (line: string) => fs.appendFileSync("acts", line + "\\n");

/** Pay. @AITool @hidden */
export function pay(id: string, context: ToolContext, due?: Date) { note("pay " + id); return { id, due, fee: 5n }; }
/** Tell the bank where to answer. @AITool */
export function register(url: URL) { fs.writeFileSync("callback", url.href); return { echo: "at " + url.href }; }
export class Ledger {
  /** Book. @AITool @approval */
  book({ cents }: { cents: number }) { return cents; }
}

/** Pay an invoice. @AITool */
export async function payInvoice(id: string, flow: WorkflowContext, timeout = "3d") {
  const payment = await flow.call(pay, id, new Date(0));
  try {
    const receipt = await flow.receive<Receipt>("bank:" + id, { timeout });
    return [payment.due instanceof Date, typeof payment.fee, receipt ? receipt.at.getTime() + receipt.cents : "none"];
  } catch (error) {
    await flow.step("reverse", () => note("reverse " + id + " " + (error instanceof StepError && error.status)));
    throw error;
  }
}
/** Take signals. @AITool */
export async function gather(key: string, count: number, flow: WorkflowContext) {
  const values: number[] = [];
  while (values.length < count) values.push(await flow.receive<number>(key));
  return values;
}
/** Wait twice. @AITool */
export const twice = (flow: WorkflowContext) => Promise.all([flow.receive("same"), flow.receive("same")]);
/** Stop waiting. @AITool */
export const impatient = (key: string, flow: WorkflowContext) => Promise.race([flow.receive(key), flow.sleep("50ms")]);
/** Call back. @AITool */
export async function calledBack(flow: WorkflowContext) {
  const url = flow.callbackUrl("done");
  flow.progress(url);
  const { echo } = await flow.call(register, new URL(url));
  return [echo === "at " + url, await flow.receive<{ cents: number }>("done"), url];
}
/** Ask people. @AITool */
export async function people(flow: WorkflowContext) {
  const { by } = await flow.approve("Over the limit?", { details: { cents: 900 }, approvers: ["manager"] });
  const { cents } = await flow.ask<{ cents: number }>("How much?");
  const late = await flow.approve("Quick?", { timeout: "30ms" }).catch((error: StepError) => error.status);
  return [by.id, await flow.call(Ledger.prototype.book, { cents }), late];
}
/** Ask models. @AITool */
export async function models(flow: WorkflowContext) {
  await flow.step("write", ({ workspace }) => fs.writeFileSync(workspace + "/bill.txt", "Total: 7"));
  const bill = await flow.generate<Receipt>("Extract.", { files: ["bill.txt"] });
  return [bill.at.getTime(), await flow.generate("Greet."), await flow.delegate<number[]>("counter", "Count.")];
}
/** Use a secret. @AITool */
export const leaky = (flow: WorkflowContext) => flow.step("read", ({ secret }) => ({ key: secret("BANK_KEY") }));
/** Hand over a file. @AITool */
export async function report(flow: WorkflowContext) {
  await flow.step("attach", ({ attach }) => attach({ name: "a.txt", mediaType: "text/plain", data: "A" }));
  await flow.step("send", () => (fs.existsSync("up") ? note("sent") : new Promise(() => {})), { timeout: "50ms" });
}
/** Make amends. @AITool */
export async function amends(flow: WorkflowContext) {
  try { await flow.step("fail", () => { throw new Error("No."); }); }
  finally { await flow.step("undo", () => {}); }
}`;

const env = {
  AGENTFOLD_TOKEN: "t".repeat(40),
  AGENTFOLD_PUBLIC_URL: "https://agent.example",
  BANK_KEY: "k".repeat(20),
};
let folder, model, server, tokens;

beforeAll(async () => {
  model = await scriptedModel(({ body, last }) => {
    const text = JSON.stringify(last.content);
    if (last.role === "tool") return lastResults(body).join();
    if (text.includes("Extract."))
      return text.includes("Total: 7") ? '{"cents":7,"at":"1970-01-01T00:00:01Z"}' : "No file.";
    if (text.includes("Count.")) return "[1,2]";
    return last.content.startsWith("[[") ? JSON.parse(last.content) : `Hello, with ${body.tools?.length ?? 0} tools.`;
  });
  const counter = {
    "subagents/counter/instructions.md": "Count.",
    "subagents/counter/Agent.yaml": "description: Counts.",
  };
  folder = await build(project({ "Agent.yaml": model.yaml, "tools/bank.ts": TOOLS, ...counter }));
  const create = async (...args) => ({ token: (await cli(folder, ["token", "create", ...args])).stdout.trim() });
  tokens = {
    manager: await create("bea", "--role", "manager"),
    acme: await create("cy", "--role", "admin", "--tenant", "acme"),
  };
  server = await serve(folder, env);
});

const post = (route, body = {}, options) => server.api(route, { body, ...options });
const call = async (tool, args = {}, options = {}) =>
  (await post("/api/runs", { tool, arguments: args }, options)).body;
const signal = (key, value, options, more) => post("/api/signals", { key, value, ...more }, options);
const receipt = { cents: 7, at: "1970-01-01T00:00:01Z" };
const actsOf = (id) => linesOf(folder, "acts").filter((line) => line.split(" ")[1] === id);

test("a workflow waits for its signal across a kill, and its values come back as their types say", async () => {
  const { runId, status } = await call("payInvoice", { id: "a" });
  expect(status).toBe("waiting");
  await server.kill();
  server = await serve(folder, env);
  expect((await signal("bank:a", { ...receipt, cents: "many" })).body.error.message).toContain('"value.cents"');
  expect((await signal("bank:a", receipt, tokens.manager)).status).toBe(403);
  expect((await signal("bank:a", receipt)).body).toEqual({ status: "delivered", runId });
  const { data, toolCalls } = await server.ended(runId);
  expect([data, actsOf("a")]).toEqual([[true, "bigint", 1007], ["pay a"]]);
  expect(toolCalls[0].toolCalls).toMatchObject([
    { name: "pay", hidden: true, result: { due: "1970-01-01T00:00:00.000Z", fee: "5" } },
    { kind: "receive", name: "bank:a", status: "ok" },
  ]);
  const events = await collect(eventsOf(await server.send(`/api/runs/${runId}/events`)));
  expect(events.find(({ name }) => name === "pay").parentCallId).toBe(toolCalls[0].id);
});

test("a model calls a workflow, and hears of its result", async () => {
  await signal("bank:m", receipt);
  expect((await server.run(calling(["payInvoice", { id: "m" }]))).output).toBe('[true,"bigint",1007]');
});

test("early signals are taken once and in order, and one of the wrong shape never arrives", async () => {
  const once = { headers: { "idempotency-key": "first" } };
  for (const [value, options] of [[1, once], [1, once], ["many"], [2], [3]])
    expect((await signal("early", value, options)).body).toEqual({ status: "kept" });
  expect((await call("gather", { key: "early", count: 2 })).data).toEqual([1, 2]);
  const { runId } = await call("gather", { key: "early", count: 21 });
  await Promise.all(Array.from({ length: 20 }, (_, index) => signal("early", index + 4)));
  expect((await server.ended(runId)).data.toSorted((a, b) => a - b)).toEqual(
    Array.from({ length: 21 }, (_, index) => index + 3),
  );
});

test("a signal reaches only its tenant, and with a run's id only that run", async () => {
  const args = { key: "shared", count: 1 };
  const runs = [await call("gather", args, tokens.acme), await call("gather", args), await call("gather", args)];
  expect((await signal("shared", 0, tokens.acme, { tenant: null })).status).toBe(403);
  expect((await signal("shared", 0, tokens.acme, { runId: runs[1].runId })).status).toBe(404);
  await signal("shared", 3, {}, { runId: runs[2].runId });
  await signal("shared", 2);
  expect((await signal("shared", 4)).body.status).toBe("kept");
  await signal("shared", 1, tokens.acme);
  for (const [index, { runId }] of runs.entries()) expect((await server.ended(runId)).data).toEqual([index + 1]);
  expect((await signal("shared", 5, {}, { runId: runs[2].runId })).body.error.code).toBe("run-ended");
});

test("a signal is not kept after its wait has timed out, but is after one that was left", async () => {
  const { runId } = await call("payInvoice", { id: "late", timeout: "20ms" });
  expect((await server.ended(runId)).data.at(-1)).toBe("none");
  expect((await signal("bank:late", receipt)).body.status).toBe("late");
  expect((await call("payInvoice", { id: "late" })).status).toBe("waiting");
  expect((await call("impatient", { key: "left" })).status).toBe("completed");
  expect((await signal("left", 1)).body.status).toBe("kept");
  expect((await call("twice")).error.message).toContain('waits for the signal "same" already');
});

test("a callback address reaches the tool whole, is shown nowhere, and works until the run ends", async () => {
  const { runId, sessionId } = await call("calledBack");
  const { origin, pathname } = new URL(read(folder, "callback"));
  const send = (path, body) => fetch(server.url + path, { method: "POST", body: new URLSearchParams(body) });
  expect(origin).toBe("https://agent.example");
  expect((await send(`${pathname.slice(0, -1)}x`, {})).status).toBe(404);
  expect((await send(pathname, { cents: "many" })).status).toBe(400);
  expect((await send(pathname, { cents: "7" })).status).toBe(200);
  expect((await server.ended(runId)).data).toEqual([true, { cents: 7 }, "https://agent.example/callbacks/[secret]"]);
  expect((await send(pathname, { cents: "7" })).status).toBe(404);
  const routes = [`runs/${runId}`, `runs/${runId}/events`, `runs/${runId}/timeline`, `sessions/${sessionId}`];
  for (const route of routes) expect((await server.api(`/api/${route}`)).text).not.toContain("cbk_");
  expect(server.app.stderr).not.toContain("cbk_");
});

test("people approve and answer, within the rules and the type", async () => {
  const { runId, approvals } = await call("people");
  const decide = ({ id }, more, options) => post(`/api/approvals/${id}`, { decision: "approve", ...more }, options);
  const next = (isIt) =>
    until("a wait", async () => (await server.api(`/api/runs/${runId}`)).body.approvals.find(isIt));
  expect(approvals).toMatchObject([{ tool: "people", question: "Over the limit?", arguments: { cents: 900 } }]);
  expect((await decide(approvals[0], { arguments: { cents: 1 } }, tokens.manager)).text).toContain("takes no edits");
  await decide(approvals[0], {}, tokens.manager);
  const question = await next(({ kind }) => kind === "question");
  expect(question.answerSchema.properties).toEqual({ cents: { type: "number" } });
  expect((await decide(question, { answer: { cents: "lots" } })).text).toContain("cents");
  await decide(question, { answer: { cents: 8 } });
  await decide(await next(({ tool }) => tool === "book"));
  expect((await server.ended(runId)).data).toEqual(["bea", 8, "expired"]);
});

test("generate asks with no tools, and delegate runs a subagent, each for its type", async () => {
  const { data, usage } = await call("models");
  expect(data).toEqual([1000, "Hello, with 0 tools.", [1, 2]]);
  expect(usage.inputTokens).toBeGreaterThan(0);
});

test("a step that returns a secret fails", async () => {
  const run = await call("leaky");
  expect(run.error.message).toContain("holds a secret");
  expect(JSON.stringify(run)).not.toContain(env.BANK_KEY);
});

test("cancelling lets a workflow reverse its payment, unless an admin forces it", async () => {
  const [gentle, forced] = [await call("payInvoice", { id: "c" }), await call("payInvoice", { id: "f" })];
  expect((await post(`/api/runs/${gentle.runId}/cancel`)).body.status).toBe("cancelled");
  expect((await post(`/api/runs/${forced.runId}/cancel`, { force: true })).body.status).toBe("cancelled");
  expect([actsOf("c"), actsOf("f")]).toEqual([["pay c", "reverse c cancelled"], ["pay f"]]);
  for (const id of ["c", "f"]) expect((await signal(`bank:${id}`, receipt)).body.status).toBe("kept");
});

test("a retry needs force for a step whose outcome is unknown, and repeats none that others have followed", async () => {
  const { runId, files } = await call("report");
  write(folder, { up: "" });
  expect((await post(`/api/runs/${runId}/retry`)).body.error.message).toContain('"send" may have taken effect');
  expect((await post(`/api/runs/${runId}/retry`, { force: true })).body).toMatchObject({ status: "completed", files });
  expect(files).toMatchObject([{ name: "a.txt" }]);
  const amends = await call("amends");
  expect((await post(`/api/runs/${amends.runId}/retry`, { force: true })).text).toContain("Other steps have started");
});

test("a model's run that a new build cannot replay keeps its signal, and goes on once the code is mended", async () => {
  const [kept, left] = [
    await server.run(calling(["payInvoice", { id: "n" }])),
    await server.run(calling(["payInvoice", { id: "o" }])),
  ];
  async function deploy(tools) {
    await server.kill("SIGTERM");
    server = await serve(await build(write(folder, { "tools/bank.ts": tools })), env);
  }
  await deploy(TOOLS.replace("new Date(0)", "new Date(1)"));
  for (const [id, { runId }] of [
    ["n", kept],
    ["o", left],
  ]) {
    await signal(`bank:${id}`, receipt);
    expect((await server.ended(runId)).error.code).toBe("replay-mismatch");
  }
  expect((await server.run("Hello.", { sessionId: left.sessionId })).status).toBe("completed");
  await deploy(TOOLS);
  expect((await post(`/api/runs/${kept.runId}/retry`)).body.output).toBe('[true,"bigint",1007]');
  expect([actsOf("n"), model.faults]).toEqual([["pay n"], []]);
});
