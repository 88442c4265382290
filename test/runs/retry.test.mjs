import { beforeAll, expect, test } from "vitest";
import { calling, lastResults, scriptedModel } from "../support/model.mjs";
import { build, cli, until } from "../support/process.mjs";
import { linesOf, project } from "../support/project.mjs";
import { collect, eventsOf, serve } from "../support/server.mjs";

const TOOLS = `import fs from "node:fs";
/** Pay. @AITool */
export function pay(id: string) { fs.appendFileSync("paid", id + "\\n"); return "paid"; }
/** Wire money. @AITool @hidden @concurrency 1 */
export function wire(cents: number) { if (cents > 100) throw new Error("Too much."); return { cents }; }
/** Refund. @AITool @approval */
export function refund() { return "refunded"; }`;

const env = { AGENTFOLD_TOKEN: "t".repeat(40) };
let folder, model, server, member;
/** The HTTP status with which the model refuses whatever follows a result or holds "fail". */
let failsWith;

beforeAll(async () => {
  model = await scriptedModel(({ body, last, response }) => {
    const isLate = last.role === "tool" || last.content.includes("fail");
    if (failsWith && isLate) return void response.writeHead(failsWith).end('{"error":{"message":"No."}}');
    if (last.role === "tool") return lastResults(body).join();
    return last.content.startsWith("[[") ? JSON.parse(last.content) : `You said: ${last.content}`;
  });
  folder = await build(project({ "Agent.yaml": `${model.yaml}limits: { retries: 0 }\n`, "tools/bank.ts": TOOLS }));
  member = { token: (await cli(folder, ["token", "create", "ada"])).stdout.trim() };
  server = await serve(folder, env);
});

const post = (route, body = {}, options) => server.api(route, { body, ...options });

async function failed(status, input, fields, options) {
  failsWith = status;
  const run = await server.run(input, fields, options);
  failsWith = undefined;
  expect(run.status).toBe("failed");
  return run;
}

test("its owner retries a run under the same id, and no finished call is repeated", async () => {
  const { runId, sessionId } = await failed(402, calling(["pay", { id: "a" }]), {}, member);
  expect((await post(`/api/runs/${runId}/retry`, {}, member)).body).toMatchObject({
    runId,
    status: "completed",
    output: "paid",
  });
  expect(linesOf(folder, "paid")).toEqual(["a"]);
  const events = await collect(eventsOf(await server.send(`/api/runs/${runId}/events`)));
  expect(events.filter(({ type }) => type === "run.finished").map(({ result }) => result.status)).toEqual([
    "completed",
  ]);
  expect((await server.api(`/api/sessions/${sessionId}`, member)).body.runs).toMatchObject([{ status: "completed" }]);
  expect((await post(`/api/runs/${runId}/retry`)).body.error.code).toBe("run-not-failed");
});

test("a retry sends the message that its failure had withdrawn, unless the session has gone on", async () => {
  const first = await failed(400, "fail once", { sessionId: "s" });
  const second = await failed(400, "fail twice", { sessionId: "s" });
  expect((await post(`/api/runs/${first.runId}/retry`)).body.error.code).toBe("run-not-latest");
  expect((await post(`/api/runs/${second.runId}/retry`)).body.output).toBe("You said: fail twice");
  await server.run("next", { sessionId: "s" });
  expect(
    model.requests
      .at(-1)
      .messages.slice(1)
      .map(({ content }) => content),
  ).toEqual(["fail twice", "You said: fail twice", "next"]);
});

test("a background run waits out an outage in the store, outlives a kill there, and can be cancelled there", async () => {
  failsWith = 503;
  const before = model.requests.length;
  const [kept, dropped] = await Promise.all([1, 2].map((count) => server.run(`fail ${count}`, { background: true })));
  await until("more tries", () => model.requests.length > before + 3);
  expect((await post(`/api/runs/${dropped.runId}/cancel`)).body.status).toBe("cancelled");
  const behind = await post("/api/runs", { input: "Are you there?", sessionId: kept.sessionId });
  expect([behind.status, behind.body.status]).toEqual([202, "queued"]);
  expect((await server.api(`/api/runs/${kept.runId}`)).body).toMatchObject({
    status: "running",
    delayedBy: { code: "model-unavailable" },
  });
  await server.kill();
  failsWith = undefined;
  server = await serve(folder, env);
  const ended = await server.ended(kept.runId);
  expect([ended.output, ended.delayedBy]).toEqual(["You said: fail 1", undefined]);
  expect((await server.ended(behind.body.runId)).output).toBe("You said: Are you there?");
});

test("an admin starts any tool with no model, and its value is the data", async () => {
  const before = model.requests.length;
  const { body } = await post("/api/runs", { tool: "wire", arguments: { cents: "5" } });
  expect(body).toMatchObject({ status: "completed", data: { cents: 5 }, toolCalls: [{ name: "wire", status: "ok" }] });
  const thrown = (await post("/api/runs", { tool: "wire", arguments: { cents: 500 } })).body;
  expect([thrown.status, thrown.error]).toEqual(["failed", { code: "tool-failed", message: "Too much." }]);
  expect((await post(`/api/runs/${thrown.runId}/retry`)).body.error.code).toBe("run-not-retryable");

  const waiting = (await post("/api/runs", { tool: "refund" })).body;
  expect((await post(`/api/runs/${waiting.runId}/steer`, { input: "Stop" })).body.error.message).toContain("no model");
  await post(`/api/approvals/${waiting.approvals[0].id}`, { decision: "approve" });
  expect((await server.ended(waiting.runId)).data).toBe("refunded");
  expect(model.requests).toHaveLength(before);
  const session = (await server.api(`/api/sessions/${waiting.sessionId}`)).body;
  expect([session.title, session.messages.at(-1).toolCalls[0].approval.decision]).toEqual(["refund", "approve"]);
});

test("a request for a tool that cannot be met is refused, and a hidden tool is in no model's reach", async () => {
  const codeOf = async (body, options) => (await post("/api/runs", body, options)).body.error.code;
  expect(await codeOf({ tool: "pay", arguments: { id: "b" } }, member)).toBe("forbidden");
  expect(await codeOf({ tool: "pya" })).toBe("not-found");
  expect(await codeOf({ tool: "wire", arguments: {} })).toBe("invalid-arguments");
  expect(await codeOf({ tool: "pay", input: "hi" })).toBe("invalid-request");
  expect((await server.run(calling(["wire", { cents: 5 }]))).output).toBe('Error: There is no tool named "wire".');
  expect(JSON.stringify(model.requests.at(-1).tools)).not.toContain("wire");

  const { sessionId, toolCalls } = (await post("/api/runs", { tool: "wire", arguments: { cents: 7 } })).body;
  const read = await server.run(calling(["read_result", { callId: toolCalls[0].id }]), { sessionId });
  expect(read.output).toContain("No call of this session has the id");
});

test("runs lists, retries and cancels in bulk, through a server or by itself", async () => {
  const runs = (...words) => cli(folder, ["runs", ...words, "--json"]);
  const poor = [await failed(402, "fail a"), await failed(402, "fail b", {}, member)].map(({ runId }) => runId);
  const listed = (await runs("list", "--error", "model-q*", "--since", "1h")).json.runs;
  expect(listed.map(({ runId }) => runId)).toEqual(poor.toReversed());
  expect((await runs("retry")).code).toBe(2);
  expect((await runs("retry", "--error", "model_quota")).stderr).toMatch(/have these codes: .*model-quota/);
  expect((await runs("retry", "--error", "model-quota", "--owner", "token//ada")).json.retried).toEqual([poor[1]]);
  expect((await server.ended(poor[1])).output).toBe("You said: fail b");

  const waiting = await server.run(calling(["refund"]));
  await server.kill("SIGTERM");
  expect((await runs("retry", poor[0])).code).toBe(0);
  expect((await runs("cancel", "--all")).json.cancelled).toEqual([waiting.runId]);
  const shown = await Promise.all([poor[0], waiting.runId].map((id) => runs("show", id)));
  expect(shown.map(({ json }) => json.status)).toEqual(["completed", "cancelled"]);
});

test("a run that fails for a pause which another was given says how long it lasts", async () => {
  const pausing = await scriptedModel(
    ({ response }) => void response.writeHead(429, { "retry-after": "600" }).end("{}"),
  );
  const paused = await serve(await build(project({ "Agent.yaml": pausing.yaml })), env);
  await paused.run("first");
  const { error } = await paused.run("second");
  expect([pausing.requests.length, error.code]).toEqual([1, "model-rate-limited"]);
  expect(error.message).toMatch(/not asked again until \d{4}-/);
});
