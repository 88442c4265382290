import { spawnSync } from "node:child_process";
import { beforeAll, expect, test } from "vitest";
import { Tally } from "../../src/core/system/tally.ts";
import { calling, obedientModel } from "../support/model.mjs";
import { build, cli, runNode } from "../support/process.mjs";
import { hasPromtool } from "../support/programs.mjs";
import { project, tempFolder, write } from "../support/project.mjs";
import { serve } from "../support/server.mjs";

const AGENTFOLD_TOKEN = "an-admin-token-of-enough-length-0123456789";

let folder;
let server;
let text;

beforeAll(async () => {
  const { yaml } = await obedientModel();
  folder = await build(
    project({
      "Agent.yaml": `name: "a \\"b\\"\\\\\\nc"\n${yaml}prices: { local/m: { input: 100000, output: 0 } }\n`,
      "tools/shop.ts": '/** @AITool Look. */\nexport const look = () => "found";',
    }),
  );
  server = await serve(folder, { AGENTFOLD_TOKEN });
  await server.run(calling(["look"], ["made_up"]));
  await server.run("later", { startAt: "2999-01-01T00:00:00Z" });
  await server.api("/api/runs/made-up");
  await server.api("/made-up");
  ({ text } = await server.api("/metrics"));
});

test("the metrics count what happened, with escaped labels that no caller chooses", () => {
  expect(text.split("\n")).toEqual(
    expect.arrayContaining([
      String.raw`agentfold_run_duration_seconds_count{agent="a \"b\"\\\nc",status="completed"} 1`,
      'agentfold_model_call_duration_seconds_bucket{provider="local",model="m",status="ok",le="327.68"} 2',
      'agentfold_tool_call_duration_seconds_count{tool="look",status="ok"} 1',
      'agentfold_http_request_duration_seconds_count{method="GET",route="/api/runs/:id",status="404"} 1',
      'agentfold_tokens_total{provider="local",model="m",direction="input"} 20',
      'agentfold_cost_total{provider="local",model="m"} 2',
      "agentfold_runs_active 0",
      "agentfold_runs_queued 1",
    ]),
  );
  expect(text).not.toMatch(/made.up/);
});

test.skipIf(!hasPromtool)("promtool accepts them", () => {
  const { status, stderr } = spawnSync("promtool", ["check", "metrics"], { input: text, encoding: "utf8" });
  expect([status, stderr]).toEqual([0, ""]);
});

test("labels are bounded in length and number, and no value is lost", () => {
  const tally = new Tally();
  for (let index = 0; index < 5000; index++) tally.add({ tool: `${index}`.padEnd(500, "x") }, 1);
  const series = [...tally.series.values()];
  expect([series.length, series[0].labels.tool.length]).toEqual([1001, 128]);
  expect(series.at(-1)).toMatchObject({ labels: { overflow: "true" }, count: 4000 });
});

test("a member who is no admin gets no metrics, and anyone may ask for readiness", async () => {
  const token = (await cli(folder, ["token", "create", "member"])).stdout.trim();
  expect((await server.api("/metrics", { token })).status).toBe(403);
  expect((await server.api("/ready", { token: "" })).status).toBe(200);
});

test("a worker serves both", async () => {
  const worker = await serve(folder, { AGENTFOLD_TOKEN, AGENTFOLD_ROLE: "worker" });
  const statuses = ["/metrics", "/ready", "/api/agent"].map(async (route) => (await worker.api(route)).status);
  expect(await Promise.all(statuses)).toEqual([200, 200, 404]);
});

test("an agent that is stopping is not ready", async () => {
  write(folder, {
    "host.mjs": `import { createAgent } from "./.build/app/agent.mjs";
const agent = await createAgent();
const handler = agent.handler({ authenticate: () => null });
const ready = async () => (await handler(new Request("http://localhost/ready"))).status;
const before = await ready();
const closed = agent.close();
console.log(JSON.stringify([before, await ready()]));
await closed;`,
  });
  expect((await runNode(["host.mjs"], { cwd: folder, env: { AGENTFOLD_DATA: tempFolder() } })).json).toEqual([
    200, 503,
  ]);
});
