// More than the heap holds, in messages that are each within their limit.
import { once } from "node:events";
import http from "node:http";
import { text } from "node:stream/consumers";
import { beforeAll, expect, test } from "vitest";
import { chunk, ending } from "../support/model.mjs";
import { build, cli } from "../support/process.mjs";
import { cleanUp, project } from "../support/project.mjs";
import { serve } from "../support/server.mjs";

const SMALL_HEAP = { NODE_OPTIONS: "--max-old-space-size=96" };
const LIMIT = 4_000_000;
const COUNT = 26;
const LONGEST = "x".repeat(LIMIT);

let folder;
let server;
let release;
let mostAtOnce = 0;

beforeAll(async () => {
  // It keeps no request, takes any, and answers a message that starts with "hold" only once released.
  const held = new Promise((resolve) => (release = resolve));
  let atOnce = 0;
  const model = http.createServer(async (request, response) => {
    const body = await text(request);
    mostAtOnce = Math.max(mostAtOnce, ++atOnce);
    if (JSON.parse(body).messages.at(-1).content.startsWith("hold")) await held;
    atOnce--;
    response.setHeader("content-type", "text/event-stream").end(chunk({ content: `${body.length}` }) + ending());
  });
  await once(model.listen(0, "127.0.0.1"), "listening");
  cleanUp(() => model.close().closeAllConnections());
  const provider = `{ type: openai-compatible, baseUrl: "http://127.0.0.1:${model.address().port}" }`;
  folder = project({
    "tools/archive.ts": `import { AITool } from "agentfold";
      export class Archive {
        @AITool({ description: "File a text.", approval: true })
        file(text: string) {}
      }`,
    // Each turn of that session would otherwise send the model several messages of the longest kind.
    "interceptors/spare.ts": `export const beforeRun = (_: unknown, { sessionId }: { sessionId?: string }) =>
      sessionId === "big" ? { answer: "Noted" } : undefined;`,
    "Agent.yaml": `name: desk\nmodel: a/m\nproviders: { a: ${provider} }\nlimits: { messageBytes: ${LIMIT} }\n`,
  });
  server = await serve(await build(folder), SMALL_HEAP);
});

const user = (content) => ({ role: "user", content });
const HALF = LONGEST.slice(LIMIT / 2);

test.each([
  ["a message", "/api/runs", { input: `${LONGEST}x` }],
  ["one that is short in characters", "/api/runs", { input: `${"é".repeat(LIMIT / 2)}x` }],
  ["a schema", "/api/runs", { input: HALF, outputSchema: { description: HALF } }],
  ["a history", "/v1/chat/completions", { model: "desk", messages: [user(HALF), user(HALF), user("Hi")] }],
  ["an answer", "/api/approvals/any", { decision: "approve", answer: [HALF, HALF] }],
  ["edited arguments", "/api/approvals/any", { decision: "approve", arguments: { rows: Array(200_000).fill(0) } }],
])("refuses %s over the limit", async (_, route, body) => {
  expect(await server.api(route, { body })).toMatchObject({
    status: 413,
    text: expect.stringContaining("limits.messageBytes"),
  });
});

test("all that steers one run counts as one message", async () => {
  const { runId } = await server.run("hold", { background: true });
  const steer = async () => (await server.api(`/api/runs/${runId}/steer`, { body: { input: `${HALF}x` } })).status;
  expect([await steer(), await steer()]).toEqual([200, 413]);
  await server.api(`/api/runs/${runId}/cancel`, { body: {} });
});

// Before the others that store much, so that its backups hold no more than it needs.
test("a session that is larger than the heap can be read, forked, resumed, backed up and restored", async () => {
  const later = { sessionId: "big", startAt: "2099-01-01T00:00:00Z" };
  await server.run(LONGEST, later);
  for (let turn = 0; turn < COUNT; turn++) await server.run(LONGEST, { sessionId: "big" });
  const lengthsIn = ({ messages, runs }) => [
    messages.filter(({ text }) => text === LONGEST).length,
    runs.filter(({ queued }) => queued?.text === LONGEST).length,
  ];
  expect(lengthsIn((await server.api("/api/sessions/big")).body)).toEqual([COUNT, 1]);
  expect((await server.api("/api/sessions/big/export?format=markdown")).text.length).toBeGreaterThan(COUNT * LIMIT);
  expect((await server.api("/api/sessions/big/fork", { body: { sessionId: "twin" } })).status).toBe(201);
  const { output } = await server.run("Hi", { sessionId: "twin" });
  expect(Number(output)).toBeGreaterThan(LIMIT);
  expect(Number(output)).toBeLessThan(4 * LIMIT);
  await server.api("/api/sessions/twin", { method: "DELETE" });

  await server.kill();
  for (const verb of [
    ["backup", "all.gz"],
    ["restore", "all.gz", "--replace"],
  ])
    expect(await cli(folder, verb, { env: SMALL_HEAP })).toMatchObject({ code: 0 });
  const { stdout } = await cli(folder, ["sessions", "export", "big"], { env: SMALL_HEAP });
  expect(lengthsIn(JSON.parse(stdout))).toEqual([COUNT, 1]);
  server = await serve(folder, SMALL_HEAP);
}, 480_000);

test("a page of large approvals ends early, and the next goes on from there", async () => {
  for (let count = 0; count < 3; count++)
    await server.api("/api/runs", { body: { tool: "file", arguments: { text: `${HALF}${HALF.slice(1000)}` } } });
  const first = (await server.api("/api/approvals")).body;
  const second = (await server.api(`/api/approvals?cursor=${first.next}`)).body;
  expect([first.approvals.length, second.approvals.length, second.next]).toEqual([2, 1, undefined]);
});

test("large runs wait for room, also after a crash, while small ones go on and cancelled ones end", async () => {
  async function start() {
    const { status, body } = await server.api("/api/runs", {
      body: { input: `hold${LONGEST.slice(4)}`, background: true },
    });
    // On a slow machine, a request may wait too long for room. A client then sends it again.
    if (status === 429) return start();
    expect([status, body.error]).toEqual([202, undefined]);
    return body;
  }
  const runs = await Promise.all(Array.from({ length: COUNT }, start));
  expect((await server.run("Hi")).status).toBe("completed");
  const cancelled = await server.api(`/api/runs/${(await start()).runId}/cancel`, { body: {} });
  expect(cancelled.body.status).toBe("cancelled");
  await server.kill("SIGKILL");
  server = await serve(folder, SMALL_HEAP);
  expect((await server.run("Hi")).status).toBe("completed");
  release();
  for (const { runId } of runs) expect((await server.ended(runId)).status).toBe("completed");
  expect(mostAtOnce).toBeLessThan(COUNT / 2);
}, 240_000);
