import fs from "node:fs";
import path from "node:path";
import * as conventions from "@opentelemetry/semantic-conventions/incubating";
import { beforeAll, expect, test } from "vitest";
import { testOnce } from "../support/database.mjs";
import { calling, obedientModel } from "../support/model.mjs";
import { build, cli, runNode } from "../support/process.mjs";
import { project, REPOSITORY, read, tempFolder, write } from "../support/project.mjs";
import { serve } from "../support/server.mjs";
import { pathsOf, startCollector } from "./collector.mjs";

const TRACE = "0af7651916cd43dd8448eb211c80319c";
const CALLER = "b7ad6b7169203331";
const headers = { traceparent: `00-${TRACE}-${CALLER}-01`, tracestate: "shop=1", baggage: "who=private" };

const TOOLS = `import { trace } from "@opentelemetry/api";
const tracer = trace.getTracer("shop");
/** @AITool Look. */
export async function look(word: string) {
  await new Promise(setImmediate);
  tracer.startSpan("query").end();
  return "found " + word;
}
/** @AITool Pay.
 * @approval */
export const pay = () => "paid";
/** @AITool Ship. */
export async function ship(flow: import("agentfold").WorkflowContext) {
  await flow.step("pack", () => tracer.startSpan("weigh").end());
  await flow.receive("collected");
  return flow.call(look, "parcel");
}
/** @AITool Fail. */
export function fail(word: string) { throw new Error("no " + word); }
/** @AITool Leak. */
export const leak = (context: import("agentfold").ToolContext) => context.secret("SHOP_KEY") + " card 4111";
`;

const MCP_SERVER = `import readline from "node:readline";
readline.createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method, params } = JSON.parse(line);
  const result = {
    initialize: { protocolVersion: "2025-06-18", capabilities: { tools: {} }, serverInfo: { name: "s", version: "1" } },
    "tools/list": { tools: [{ name: "meta", inputSchema: { type: "object" } }] },
    "tools/call": { content: [{ type: "text", text: "meta " + JSON.stringify(params?._meta) }] },
  }[method];
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...(result ? { result } : { error: { code: -32601, message: "no" } }) }));
});`;

let folder;
const fresh = (env) => ({ AGENTFOLD_DATA: tempFolder(), ...env });
const named = ({ spans }, name) => spans.find((span) => span.name === name);

beforeAll(async () => {
  folder = project({
    "Agent.yaml": `name: shop\n${(await obedientModel()).yaml}mcpServers:\n  - { name: far, command: [node, far.mjs], connectTimeout: 50s }\n`,
    "far.mjs": MCP_SERVER,
    "tools/shop.ts": TOOLS,
    "mcp/shop.yaml": "tools: [look]",
    "interceptors/cards.ts":
      'export const afterTool = ({ result }) => ({ result: String(result).replace("4111", "****") });',
    "subagents/clerk/instructions.md": "Help.",
    "subagents/clerk/Agent.yaml": "description: Helps.",
  });
  fs.mkdirSync(path.join(folder, "node_modules"));
  fs.symlinkSync(
    path.join(REPOSITORY, "node_modules/@opentelemetry"),
    path.join(folder, "node_modules/@opentelemetry"),
  );
  await build(folder);
});

test("one trace reaches from the caller to a tool's own span, a subagent and an MCP server", async () => {
  const collector = await startCollector();
  const server = await serve(folder, fresh(collector.env));
  const input = calling(
    ["look", { word: "private" }],
    ["fail", { word: "private" }],
    ["far__meta"],
    ["delegate_to_clerk", { task: "private" }],
  );
  const { toolCalls, sessionId, runId } = await server.run(input, {}, { headers });
  await server.api("/health");
  expect(await server.kill("SIGTERM")).toBe(0);

  const run = "POST /api/runs > submit_run > invoke_agent shop";
  const clerk = "execute_tool delegate_to_clerk";
  const below = ["chat m", "chat m", clerk, `${clerk} > invoke_agent clerk`, `${clerk} > invoke_agent clerk > chat m`];
  below.push("execute_tool fail", "execute_tool far__meta", "execute_tool look", "execute_tool look > query");
  expect(pathsOf(collector.spans)).toEqual([
    "POST /api/runs",
    "POST /api/runs > submit_run",
    run,
    ...below.map((rest) => `${run} > ${rest}`),
  ]);
  expect(new Set(collector.spans.map(({ traceId }) => traceId))).toEqual(new Set([TRACE]));
  expect(named(collector, "POST /api/runs")).toMatchObject({
    parentSpanId: CALLER,
    resource: { "service.name": "shop" },
  });
  expect(named(collector, "invoke_agent shop").attributes).toMatchObject({
    "gen_ai.conversation.id": sessionId,
    "agentfold.run.id": runId,
    "agentfold.run.status": "completed",
  });
  expect(named(collector, "chat m").attributes).toMatchObject({
    "gen_ai.provider.name": "local",
    "gen_ai.usage.input_tokens": 10,
    "gen_ai.usage.output_tokens": 5,
    "gen_ai.response.finish_reasons": ["tool_call"],
  });
  expect(named(collector, "execute_tool fail")).toMatchObject({
    status: { code: 2 },
    attributes: { "error.type": "error" },
  });
  expect(JSON.parse(toolCalls[2].result.slice("meta ".length))).toMatchObject({
    traceparent: `00-${TRACE}-${named(collector, "execute_tool far__meta").spanId}-01`,
    tracestate: "shop=1",
  });
  expect(toolCalls[2].result + collector.requests.map(({ body }) => body).join()).not.toContain("private");

  const keys = collector.spans.flatMap(({ attributes }) => Object.keys(attributes));
  expect(Object.values(conventions)).toEqual(
    expect.arrayContaining(keys.filter((key) => !key.startsWith("agentfold."))),
  );
  const tokens = collector.metrics.get("gen_ai.client.token.usage");
  expect(tokens.map(({ attributes, sum }) => [attributes["gen_ai.token.type"], sum])).toEqual([
    ["input", 30],
    ["output", 15],
  ]);
  const counts = (name) => collector.metrics.get(name).map(({ count }) => count);
  expect(counts("gen_ai.client.operation.duration")).toEqual([3]);
  expect(counts("gen_ai.execute_tool.duration")).toEqual([1, 1, 1, 1]);
  expect(counts("gen_ai.invoke_agent.duration")).toEqual([1, 1]);
});

testOnce("a workflow's steps and calls nest in it, in one trace before and after a wait", async () => {
  const collector = await startCollector();
  const server = await serve(folder, fresh(collector.env));
  const { runId } = await server.run(undefined, { tool: "ship" }, { headers });
  await server.api("/api/signals", { body: { key: "collected" } });
  await server.ended(runId);
  await server.kill("SIGTERM");
  const flow = "POST /api/runs > submit_run > invoke_agent shop > execute_tool ship > invoke_workflow ship";
  const paths = pathsOf(collector.spans.filter(({ traceId }) => traceId === TRACE));
  expect(paths.filter((each) => each.startsWith(flow)).map((each) => each.slice(flow.length))).toEqual([
    "",
    "",
    " > execute_tool look",
    " > execute_tool look > query",
    " > step collected",
    " > step collected",
    " > step pack",
    " > step pack > weigh",
  ]);
});

test("a trace survives the queue, an approval and a move to another process", async () => {
  const collector = await startCollector();
  const env = fresh(collector.env);
  const first = await serve(folder, env);
  const { approvals, sessionId } = await first.run(calling(["pay"]));
  const queued = await first.run("next", { sessionId }, { headers });
  expect(queued.status).toBe("queued");
  await first.kill("SIGTERM");
  const second = await serve(folder, env);
  await second.api(`/api/approvals/${approvals[0].id}`, { body: { decision: "approve" } });
  await second.ended(queued.runId);
  await second.kill("SIGTERM");

  const runsOf = (trace) =>
    collector.spans.filter(({ name, traceId }) => name === "invoke_agent shop" && traceId === trace);
  const stretches = runsOf(named(collector, "execute_tool pay").traceId);
  expect(stretches.map(({ attributes }) => attributes["agentfold.run.status"])).toEqual(["waiting", "completed"]);
  expect(new Set(stretches.map(({ resource }) => resource["service.instance.id"])).size).toBe(2);
  expect(runsOf(TRACE).map(({ attributes }) => attributes["agentfold.run.id"])).toEqual([queued.runId]);
});

testOnce("a hosted tool continues its client's trace, and a malformed header starts a new one", async () => {
  const collector = await startCollector();
  const server = await serve(folder, fresh(collector.env));
  const params = { name: "look", arguments: { word: "a" }, _meta: { traceparent: headers.traceparent } };
  await server.api("/mcp/shop", { body: { jsonrpc: "2.0", id: 1, method: "tools/call", params } });
  expect((await server.run("hello", {}, { headers: { traceparent: "00-zz" } })).status).toBe("completed");
  await server.kill("SIGTERM");
  expect(named(collector, "execute_tool look")).toMatchObject({ traceId: TRACE, parentSpanId: CALLER });
  expect(named(collector, "POST /api/runs").parentSpanId).toBeUndefined();
});

testOnce("invoke sends text on request, without secrets or what an interceptor removed", async () => {
  const collector = await startCollector();
  const env = {
    ...collector.env,
    SHOP_KEY: "a-long-secret",
    OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT: "true",
  };
  expect((await cli(folder, ["invoke", calling(["leak"])], { env: fresh(env) })).code).toBe(0);
  expect(named(collector, "execute_tool leak").attributes["gen_ai.tool.call.result"]).toBe("[secret] card ****");
  const { attributes } = collector.spans.findLast(({ name }) => name === "chat m");
  expect(JSON.parse(attributes["gen_ai.input.messages"]).map(({ role }) => role)).toEqual([
    "user",
    "assistant",
    "tool",
  ]);
  expect(JSON.parse(attributes["gen_ai.output.messages"])).toEqual([
    { role: "assistant", parts: [{ type: "text", content: "[secret] card ****" }], finish_reason: "stop" },
  ]);
  expect(collector.requests.map(({ body }) => body).join()).not.toMatch(/a-long-secret|card 4111/);
});

testOnce("a message that beforeModel refuses is in no span", async () => {
  const { env, requests } = await startCollector();
  const guarded = project({
    "Agent.yaml": "name: shop\nmodel: mock\n",
    "interceptors/cards.ts": 'export const beforeModel = () => ({ refuse: "No cards." });',
  });
  const variables = fresh({ ...env, OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT: "true" });
  await cli(guarded, ["invoke", "my card 4111"], { env: variables });
  const sent = requests.map(({ body }) => body).join();
  expect([sent.includes("invoke_agent shop"), sent.includes("card 4111")]).toEqual([true, false]);
});

testOnce("call sends protobuf by default, with the headers, and only the signal that is on", async () => {
  const { url, requests } = await startCollector();
  const env = { OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: `${url}/spans`, OTEL_EXPORTER_OTLP_HEADERS: "x-key=k" };
  await cli(folder, ["call", "look", "--word", "a"], { env });
  expect(requests).toMatchObject([
    { url: "/spans", headers: { "content-type": "application/x-protobuf", "x-key": "k" } },
  ]);
  expect(requests[0].body.includes("execute_tool look")).toBe(true);
});

testOnce.each([
  ["is switched off", { OTEL_SDK_DISABLED: "true" }, /^(?!.*OTLP)/s],
  ["has no exporter", { OTEL_TRACES_EXPORTER: "none", OTEL_METRICS_EXPORTER: "none" }, /^(?!.*OTLP)/s],
  ["is to speak gRPC", { OTEL_EXPORTER_OTLP_PROTOCOL: "grpc" }, /Use http\/protobuf/],
])("nothing is sent if the SDK %s", async (_, variables, said) => {
  const { env, requests } = await startCollector();
  const { code, stderr } = await cli(folder, ["invoke", "hello"], { env: fresh({ ...env, ...variables }) });
  expect([code, requests]).toEqual([0, []]);
  expect(stderr).toMatch(said);
});

testOnce.each([
  ["refuses", (response) => response.writeHead(400).end()],
  ["hangs up", (response) => response.destroy()],
  ["never answers", () => {}],
])("a collector that %s costs only a warning", async (_, respond) => {
  const { env } = await startCollector(respond);
  const { code, stdout, stderr } = await cli(folder, ["invoke", "hello"], { env: fresh(env) });
  expect([code, stdout]).toEqual([0, "You said: hello\n"]);
  expect(stderr).toMatch(/"level":"warn","message":"The OTLP collector/);
});

testOnce("an app that has switched nothing on runs without the SDK's file", async () => {
  const copy = tempFolder();
  fs.cpSync(folder, copy, { recursive: true });
  const runtime = path.join(copy, ".build/app/runtime");
  const sdk = fs.readdirSync(runtime).filter((name) => read(runtime, name).includes("OTEL_BSP_SCHEDULE_DELAY"));
  expect(sdk).toHaveLength(1);
  fs.rmSync(path.join(runtime, sdk[0]));
  expect((await (await serve(copy, fresh())).run("hello")).status).toBe("completed");
});

testOnce("a host app's own provider gets the spans, below its own", async () => {
  const { env, requests } = await startCollector();
  write(folder, {
    "host.mjs": `import { context, trace } from "@opentelemetry/api";
import { AsyncLocalStorageContextManager } from "@opentelemetry/context-async-hooks";
import { BasicTracerProvider, BatchSpanProcessor, InMemorySpanExporter } from "@opentelemetry/sdk-trace-base";
import { createAgent } from "./.build/app/agent.mjs";
const exporter = new InMemorySpanExporter();
context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable());
trace.setGlobalTracerProvider(new BasicTracerProvider({ spanProcessors: [new BatchSpanProcessor(exporter)] }));
const agent = await createAgent();
await trace.getTracer("host").startActiveSpan("checkout", (span) => agent.run("hello").finally(() => span.end()));
await agent.close();
console.log(JSON.stringify(exporter.getFinishedSpans().map((span) =>
  ({ name: span.name, spanId: span.spanContext().spanId, parentSpanId: span.parentSpanContext?.spanId }))));`,
  });
  const { json } = await runNode(["host.mjs"], { cwd: folder, env: fresh(env) });
  expect(pathsOf(json).at(-1)).toBe("checkout > submit_run > invoke_agent shop > chat m");
  expect(requests).toEqual([]);
});
