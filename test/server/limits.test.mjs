import { beforeAll, describe, expect, test } from "vitest";
import { calling } from "../support/model.mjs";
import { until } from "../support/process.mjs";
import { tempFolder, write } from "../support/project.mjs";
import { serve } from "../support/server.mjs";
import { startIssuer } from "./issuer.mjs";
import { buildShop, FAR_AHEAD } from "./shop.mjs";

const LIMITS = [
  "requestBytes",
  "uploadBytes",
  "nesting",
  "queuedMessages",
  "queuedRuns",
  "concurrentRuns",
  "openStreams",
  "guestStreams",
  "requestsPerMinute",
  "guestRequestsPerMinute",
  "tokensPerRun",
  "tokensPerDay",
  "userTokensPerDay",
  "costPerRun",
  "costPerDay",
];

let issuer;
let shop;

beforeAll(async () => {
  issuer = await startIssuer();
  const limits = LIMITS.map((name) => `  ${name}: "\${env.${name}:1000000}"\n`).join("");
  // A step uses 15 tokens and costs 15.
  shop = await buildShop(`${issuer.yaml}prices: { local/m: { input: 1000000, output: 1000000 } }\nlimits:\n${limits}`);
});

const serveWith = (limits) =>
  serve(shop.folder, { AGENTFOLD_DATA: tempFolder(), AGENTFOLD_TOKEN: "admin-token", ...limits });
const cancel = (server, { runId }) => server.api(`/api/runs/${runId}/cancel`, { method: "POST" });

describe("requests", () => {
  let server;
  beforeAll(async () => {
    server = await serveWith({ requestBytes: 1000, uploadBytes: 1000, nesting: 8 });
  });

  const post = (route, body) =>
    fetch(server.url + route, {
      method: "POST",
      body,
      duplex: "half",
      headers: { authorization: "Bearer admin-token" },
    });

  test.each([
    ["with a length", (text) => text],
    ["without a length", (text) => new Blob([text]).stream()],
  ])("a body %s may reach the limit and no more", async (_, wrap) => {
    for (const route of ["/api/runs", "/api/files"]) {
      expect((await post(route, wrap('{"input":"a"}'.padEnd(1000)))).ok).toBe(true);
      for (const size of [1001, 3_000_000]) {
        const response = await post(route, wrap('{"input":"a"}'.padEnd(size)));
        expect([response.status, (await response.json()).error.code]).toEqual([413, "too-large"]);
      }
    }
  });

  test("the files of one message count together", async () => {
    const { id } = await (await post("/api/files", "x".repeat(600))).json();
    expect((await server.run("read", { files: [id, id] })).error.code).toBe("too-large");
  });

  test.each([
    ['{"input":"a","sesionId":"b"}', 'Did you mean "sessionId"'],
    ['{"input":"a","__proto__":{}}', "not a known field"],
    ["", 'Give either "input" as a string'],
    ["[]", "must be given as object"],
    ['{"input":', "JSON"],
    ['{"input":" "}', "empty"],
    ['{"input":"a","sessionId":""}', "sessionId"],
    ['{"input":"a","sessionId":".."}', "sessionId"],
    ['{"input":"a","sessionId":"a\\u0000"}', "sessionId"],
    ['{"input":"a","startAt":"2030-01-01T09:00:00"}', "zone"],
    ['{"input":"a","startAt":"2030-02-30T09:00:00Z"}', "startAt"],
    ['{"input":"a","stream":true,"background":true}', "not for both"],
    [`{"input":"a","outputSchema":${'{"not":'.repeat(8)}{}${"}".repeat(9)}`, "nest"],
    [Buffer.from([0x22, 0xff, 0x22]), "UTF-8"],
  ])("%s is 400", async (body, hint) => {
    const response = await post("/api/runs", body);
    expect([response.status, (await response.json()).error.message]).toEqual([400, expect.stringContaining(hint)]);
  });

  test("brackets inside a string are not nesting", async () => {
    expect((await server.run(`\\"${"{[".repeat(20)}`)).status).toBe("completed");
  });
});

test("queues are bounded for a session and for the server, and cancelling makes room", async () => {
  const server = await serveWith({ queuedMessages: 2, queuedRuns: 3 });
  const { sessionId } = await server.run(calling(["mail", { to: "a" }]));
  const queue = (fields) => server.api("/api/runs", { body: { input: "next", ...fields } });
  const replies = await Promise.all([1, 2, 3].map(() => queue({ sessionId })));
  expect(replies.map(({ status }) => status).sort()).toEqual([202, 202, 429]);
  const delayed = await queue({ startAt: FAR_AHEAD });
  const refused = await queue({ startAt: FAR_AHEAD });
  expect([delayed.status, refused.status, refused.body.error.code]).toEqual([202, 429, "queue-full"]);
  await cancel(server, delayed.body);
  expect((await queue({ startAt: FAR_AHEAD })).status).toBe(202);
  await server.api(`/api/sessions/${sessionId}`, { method: "DELETE" });
  expect((await queue({ startAt: FAR_AHEAD })).status).toBe(202);
});

test("runs beyond concurrentRuns wait for their turn", async () => {
  const server = await serveWith({ concurrentRuns: 2 });
  const start = () => server.run(calling(["hold", { file: "turn" }]), { background: true });
  const runs = await Promise.all([1, 2, 3, 4, 5].map(start));
  const statuses = () =>
    Promise.all(runs.map(async ({ runId }) => (await server.api(`/api/runs/${runId}`)).body.status));
  await until("two to start", async () => (await statuses()).filter((status) => status === "running").length >= 2);
  expect((await statuses()).sort()).toEqual(["queued", "queued", "queued", "running", "running"]);
  write(shop.folder, { turn: "" });
  for (const { runId } of runs) expect((await server.ended(runId)).status).toBe("completed");
});

test("each user has an allowance of requests, and is told when to come back", async () => {
  const server = await serveWith({ requestsPerMinute: 3, guestRequestsPerMinute: 1 });
  const burst = (options) => Promise.all([1, 2, 3, 4].map(() => server.api("/api/agent", options)));
  const admitted = (replies) => replies.filter(({ status }) => status === 200).length;
  const replies = await burst(await issuer.signIn("customer"));
  expect([replies, await burst(await issuer.signIn("other")), await burst()].map(admitted)).toEqual([1, 1, 3]);
  const { headers } = replies.find(({ status }) => status === 429);
  expect(Number(headers.get("retry-after"))).toBeGreaterThan(1);
  expect((await server.api("/health")).status).toBe(200);
});

test("the local user has no allowance to use up", async () => {
  const server = await serve((await buildShop("limits: { requestsPerMinute: 1 }\n")).folder);
  for (const _ of [1, 2, 3]) expect((await server.api("/api/agent")).status).toBe(200);
});

test("open streams are bounded, a refusal leaves no run, and leaving makes room", async () => {
  const server = await serveWith({ openStreams: 2 });
  const { runId } = await server.run("later", { startAt: FAR_AHEAD });
  const responses = await Promise.all([1, 2, 3, 4].map(() => server.send(`/api/runs/${runId}/events`)));
  expect(responses.map(({ status }) => status).sort()).toEqual([200, 200, 429, 429]);
  const stream = () => server.api("/api/runs", { body: { input: "hello", stream: true } });
  expect((await stream()).status).toBe(429);
  expect((await server.api("/api/sessions")).body.sessions).toHaveLength(1);
  for (const { body } of responses) await body.cancel();
  await until("room for a stream", async () => (await stream()).status === 200);
});

test("one guest cannot take every stream", async () => {
  const server = await serveWith({ guestStreams: 1 });
  const body = { input: "later", startAt: FAR_AHEAD, stream: true };
  const open = async (name) => server.send("/api/runs", { body, ...(await issuer.signIn(name)) });
  const first = await open("customer");
  expect([first.status, (await open("customer")).status, (await open("visitor")).status]).toEqual([200, 429, 200]);
  await first.body.cancel();
  await until("room for a stream", async () => (await open("customer")).status === 200);
});

test("streamed runs that arrive at once cannot pass the bound together", async () => {
  const server = await serveWith({ openStreams: 2 });
  const body = { input: "later", startAt: FAR_AHEAD, stream: true };
  const responses = await Promise.all(Array.from({ length: 20 }, () => server.send("/api/runs", { body })));
  const opened = responses.filter(({ ok }) => ok).length;
  expect([1, 2]).toContain(opened);
  expect((await server.api("/api/sessions")).body.sessions).toHaveLength(opened);
});

test.each([
  ["tokensPerRun", "token-limit", ["completed", "completed"]],
  ["costPerRun", "cost-limit", ["completed", "completed"]],
  ["userTokensPerDay", "token-limit", ["failed", "completed"]],
  ["tokensPerDay", "token-limit", ["failed", "failed"]],
  ["costPerDay", "cost-limit", ["failed", "failed"]],
])("%s ends a run with its reason", async (limit, code, laterStatuses) => {
  const server = await serveWith({ [limit]: 15 });
  const { status, error, toolCalls } = await server.run(calling(["whoAmI"]));
  expect([status, error, toolCalls[0].status]).toEqual([
    "failed",
    { code, message: expect.stringContaining(limit) },
    "ok",
  ]);
  const later = [await server.run("same user"), await server.run("another", {}, await issuer.signIn("customer"))];
  expect(later.map((run) => run.status)).toEqual(laterStatuses);
});
