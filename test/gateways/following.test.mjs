// What follows a run from stored work: a thread's reply, a schedule's delivery and its history.
import { expect, test } from "vitest";
import { sharedStore } from "../deployments/shop.mjs";
import { prompt, reached } from "../schedules/files.mjs";
import { scriptedModel } from "../support/model.mjs";
import { build, until } from "../support/process.mjs";
import { project } from "../support/project.mjs";
import { hook, platformApi, repliesTo } from "./desk.mjs";

const provider = { status: 200 };
const model = await scriptedModel(({ last, response }) => {
  if (provider.status === 200) return `You said: ${last.content}`;
  response.writeHead(provider.status, { "content-type": "application/json" }).end('{"error":{"message":"No."}}');
});
const api = await platformApi();
const { texts, heard } = repliesTo(api);
const folder = await build(
  project({
    "Agent.yaml": `${model.yaml}limits: { retries: 0 }\n`,
    "gateways/webhook.yaml": `allow: anyone\nreplyUrl: ${api.url}`,
    "schedules/digest.md": prompt("0 0 29 2 *", "deliver: { gateway: webhook, thread: sales }"),
  }),
);

test("the answer of a retried run reaches its thread or its schedule's, and the history shows it", async () => {
  const store = sharedStore();
  const server = await store.start(folder);
  provider.status = 401;
  await hook(server, "webhook", { sender: "ada", text: "Hello" });
  await server.api("/api/schedules/digest/run", { method: "POST" });
  await Promise.all([heard("ada", /could not answer/), heard("sales", /could not answer/)]);
  const failed = await until("the reason", async () => {
    const firing = await reached(server, "schedules/digest", "failed");
    return firing.reason && firing;
  });
  const retry = () => server.api(`/api/runs/${failed.run.runId}/retry`, { method: "POST" });
  expect((await retry()).body.status).toBe("failed");

  provider.status = 200;
  expect((await store.command(folder, ["runs", "retry", "--all"])).code).toBe(0);
  await Promise.all([heard("ada", /You said: Hello/), heard("sales", /You said: .*Sum up/s)]);
  await until("all jobs to end", async () => !(await store.query("SELECT 1 FROM gateway_jobs")).length);
  expect([texts("ada").length, texts("sales").length]).toEqual([2, 2]);
  expect(await store.query("SELECT status, reason FROM firings")).toEqual([{ status: "completed", reason: null }]);
});

test("no process holds the jobs of a run that waits out an outage", async () => {
  const store = sharedStore();
  const server = await store.start(folder);
  provider.status = 503;
  await hook(server, "webhook", { sender: "bob", text: "Later" });
  await server.api("/api/schedules/digest/run", { method: "POST" });
  const parked = "SELECT 1 FROM gateway_jobs WHERE holder IS NULL AND due_at IS NULL AND run_status = 'running'";
  await until(
    "the reply, the delivery and the firing to be parked",
    async () => (await store.query(parked)).length === 3,
  );
  provider.status = 200;
  await heard("bob", /You said: Later/);
  await reached(server, "schedules/digest", "completed");
  expect(texts("bob")).toHaveLength(1);
});
