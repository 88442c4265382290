import { once } from "node:events";
import net from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { statusesOf, workshop } from "../runs/workshop.mjs";
import { calling } from "../support/model.mjs";
import { build, cli, until } from "../support/process.mjs";
import { project } from "../support/project.mjs";
import { collect, eventsOf } from "../support/server.mjs";
import { fleet, sql } from "./fleet.mjs";

const DESK = `
import fs from "node:fs";
import type { ToolContext } from "agentfold";
import { act } from "./trace.ts";

/** @AITool Fill the workspace. */
export function furnish({ workspace }: ToolContext) {
  fs.mkdirSync(workspace + "/a/empty", { recursive: true });
  fs.writeFileSync(workspace + "/a/large", Buffer.alloc(9_000_000, "xyz"));
  fs.writeFileSync(workspace + "/run.sh", "", { mode: 0o755 });
  fs.symlinkSync("/etc/hostname", workspace + "/link");
}

/** @AITool Make many files, some with odd names. */
export function litter({ workspace }: ToolContext) {
  for (const folder of ['a"b', "a\\\\b", "{x,y}", "NULL", " é\\n🎉", "a"]) {
    fs.mkdirSync(workspace + "/" + folder);
    for (let count = 0; count < 30; count++) fs.writeFileSync(workspace + "/" + folder + "/" + count, folder);
  }
}

/** @AITool Change it. */
export function clear({ workspace }: ToolContext) {
  fs.rmSync(workspace + "/a", { recursive: true });
  fs.writeFileSync(workspace + "/a", "file");
}

/** @AITool List it. */
export const list = ({ workspace }: ToolContext) =>
  fs.readdirSync(workspace, { recursive: true }).sort().map((name) => {
    const stats = fs.lstatSync(workspace + "/" + name);
    if (!stats.isFile()) return name + (stats.isDirectory() ? "/" : " -> " + fs.readlinkSync(workspace + "/" + name));
    return name + " " + stats.size + " " + fs.readFileSync(workspace + "/" + name, "utf8").slice(-4) + (stats.mode & 0o100 ? "*" : "");
  });

/** @AITool Report, then wait. */
export function report(gate: string, context: ToolContext) {
  context.progress("Half way");
  return act("report", gate);
}`;

const shop = workshop({ "tools/desk.ts": DESK });
const LATER = { background: true };

test("nodes that start together on an empty database all serve, and share tokens and keys", async () => {
  const { node, env } = fleet(shop);
  const nodes = await Promise.all([node(), node(), node()]);
  const token = (await cli(shop.folder, ["token", "create", "app"], { env })).stdout.trim();
  const options = { token, headers: { "idempotency-key": "once" } };
  const runs = await Promise.all(
    [...nodes, ...nodes].map(({ run }) => run(calling(["pay", { to: "a" }]), {}, options)),
  );
  expect(new Set(runs.map(({ runId, output }) => `${runId} ${output}`))).toEqual(new Set([`${runs[0].runId} pay a`]));
  expect(nodes.flatMap(({ trace }) => trace())).toEqual(["pay a"]);
});

test("an API node runs nothing and streams a worker's text and progress, and a worker has no API", async () => {
  const { node } = fleet(shop);
  const [api, worker] = await Promise.all([node({ AGENTFOLD_ROLE: "api" }), node({ AGENTFOLD_ROLE: "worker" })]);
  expect([(await worker.api("/health")).status, (await worker.api("/api/sessions")).status]).toEqual([200, 404]);

  const seen = [];
  const stream = (input) => api.send("/api/runs", { body: { input, stream: true } });
  for await (const event of eventsOf(await stream(calling(["report", { gate: "g" }])))) {
    seen.push(event.message ?? event.text ?? event.type);
    if (event.type === "tool.progress") worker.open("g");
  }
  expect(seen).toEqual(["run.started", "tool.started", "Half way", "tool.finished", "report", "run.finished"]);
  expect([api.trace(), worker.trace()]).toEqual([[], ["report"]]);

  const texts = [];
  for await (const { text, runId } of eventsOf(await stream("ramble")))
    if (text && texts.push(text)) await api.api(`/api/runs/${runId}/cancel`, { body: {} });
  expect(texts).toEqual(["Well, "]);
});

test("a session's workspace and files follow it from node to node, and into a fork", async () => {
  const { node, url } = fleet(shop);
  const [a, b] = await Promise.all([node(), node()]);
  const list = async ({ run }, sessionId) => (await run(calling(["list"]), { sessionId })).toolCalls[0].result;
  const files = [{ name: "in.txt", mediaType: "text/plain", data: btoa("sent") }];
  await b.run("Here", { sessionId: "s", files });
  await a.run(calling(["furnish"]), { sessionId: "s" });
  const others = ["in.txt 4 sent", "link -> /etc/hostname", "run.sh 0 *"];
  const furnished = ["a/", "a/empty/", "a/large 9000000 zxyz", ...others];
  expect(await list(b, "s")).toEqual(furnished);
  await b.api("/api/sessions/s/fork", { body: { sessionId: "f" } });
  await b.run(calling(["clear"]), { sessionId: "s" });
  expect(await list(a, "s")).toEqual(["a 4 file", ...others]);
  expect(await list(a, "f")).toEqual(furnished);
  for (const id of "sf") await a.api(`/api/sessions/${id}`, { method: "DELETE" });
  for (const table of ["workspace_files", "files", "log", "search"])
    expect((await sql(url, `SELECT FROM ${table}`)).rowCount, table).toBe(0);
});

test("a workspace of many files with odd names arrives whole", async () => {
  const { node } = fleet(shop);
  const first = await node();
  await first.run(calling(["litter"]), { sessionId: "s" });
  const list = async ({ run }) => (await run(calling(["list"]), { sessionId: "s" })).toolCalls[0].result;
  const made = await list(first);
  await first.kill("SIGTERM");
  expect(made).toHaveLength(186);
  expect(await list(await node())).toEqual(made);
});

test("a paused node loses its run and cannot write afterwards, and its call counts as unknown", async () => {
  const { node } = fleet(shop);
  const paused = await node();
  const { runId, sessionId } = await paused.run(calling(["pay", { to: "a", gate: "g" }]), LATER);
  await paused.traced(1);
  // Only now, or it might have taken the run.
  const other = await node();
  const followed = collect(eventsOf(await paused.send(`/api/runs/${runId}/events`)));
  paused.app.child.kill("SIGSTOP");
  paused.open("g");
  const result = await other.ended(runId);
  expect(statusesOf(result)).toEqual(["unknown"]);
  paused.app.child.kill("SIGCONT");
  expect((await followed).at(-1).result).toEqual(result);
  expect((await paused.run("Hello", { sessionId })).output).toBe("You said: Hello");
  expect([paused.trace(), other.trace()]).toEqual([["pay a"], []]);
});

/** Cuts every `nth` connection that carries a commit, before the server gets it or after. */
async function faultyNetwork(url, nth) {
  const target = new URL(url);
  const network = { cuts: 0 };
  let commits = 0;
  const proxy = net.createServer((client) => {
    const server = net.connect(target.port, "127.0.0.1");
    let commitName;
    for (const socket of [client, server]) socket.on("error", () => {});
    client.on("close", () => server.end());
    server.on("close", () => client.destroy()).pipe(client);
    client.on("data", (bytes) => {
      const text = bytes.toString("latin1");
      commitName ??= /(s\d+)\0COMMIT/.exec(text)?.[1];
      const isCut = text.includes(`\0${commitName}\0`) && ++commits % nth === 0;
      if (!isCut || ++network.cuts % 2) server.write(bytes);
      if (isCut) client.destroy();
    });
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => proxy.close());
  return Object.assign(network, { url: url.replace(`:${target.port}/`, `:${proxy.address().port}/`) });
}

test("a commit whose connection breaks takes effect exactly once", async () => {
  const { node, url } = fleet(shop);
  const network = await faultyNetwork(url, 3);
  const server = await node({ AGENTFOLD_DATABASE_URL: network.url });
  for (const to of "abcdef") {
    const { runId } = await server.run(calling(["pay", { to }]), { sessionId: "s" });
    expect(await server.ended(runId)).toMatchObject({ output: `pay ${to}`, toolCalls: [{ status: "ok" }] });
  }
  expect(network.cuts).toBeGreaterThan(8);
  expect(server.trace()).toEqual([..."abcdef"].map((to) => `pay ${to}`));
  expect((await server.api("/api/sessions/s")).body.messages).toHaveLength(18);
});

test("the entries of one commit are stored by one statement", async () => {
  const { node, url } = fleet(shop);
  await (await node()).run(calling(["pay", { to: "a" }]));
  const counts = `SELECT count(*)::int AS entries, count(DISTINCT xmin::text)::int AS commits,
    count(DISTINCT (xmin::text, cmin::text))::int AS statements FROM log`;
  const [{ entries, commits, statements }] = (await sql(url, counts)).rows;
  expect([statements, entries > commits]).toEqual([commits, true]);
});

test("during a rolling upgrade every run ends once", async () => {
  const { node } = fleet(shop);
  const old = await node({ LIMIT_shutdownGrace: "30s" });
  const runs = await Promise.all([..."abc"].map((to) => old.run(calling(["pay", { to, gate: "g" }]), LATER)));
  const waiting = await old.run(calling(["refund", { cents: 1 }]));
  await old.traced(3);
  const fresh = await node();
  const exited = old.kill("SIGTERM");
  await until("the old node to stop", () => old.app.stderr.includes("stopping"));
  old.open("g");
  expect(await exited).toBe(0);
  await fresh.api(`/api/approvals/${waiting.approvals[0].id}`, { body: { decision: "approve" } });
  const results = await Promise.all([...runs, waiting].map(({ runId }) => fresh.ended(runId)));
  expect(results.flatMap(statusesOf)).toEqual(["ok", "ok", "ok", "ok"]);
  expect([old.trace().sort(), fresh.trace()]).toEqual([["pay a", "pay b", "pay c"], ["refund 1"]]);
});

test("a wrong address, a newer format and another agent's schema are refused, with the cause and no password", async () => {
  const { url, env } = fleet(shop);
  const invoke = (folder, more) => cli(folder, ["invoke", "Hi"], { env: { ...env, ...more } });
  const expectRefusal = ({ code, stderr }, message) => {
    expect([code, stderr]).toEqual([1, expect.stringMatching(message)]);
    expect(stderr).not.toMatch(/hunter2|^\s+at /m);
  };
  const at = (address) => invoke(shop.folder, { AGENTFOLD_DATABASE_URL: address });
  expectRefusal(await at("mysql://a:hunter2@127.0.0.1/b"), /must look like postgres:/);
  expectRefusal(await at(url.replace("agent@", "nobody:hunter2@")), /role "nobody" does not exist/);
  expectRefusal(await at(url.replace("schema=", "schema=a;")), /"schema"/);
  expect((await invoke(shop.folder)).code).toBe(0);
  expectRefusal(await invoke(await build(project({ "instructions.md": "Another." }))), /holds the runs of the agent/);
  await sql(url, "UPDATE store SET format = 999");
  expectRefusal(await invoke(shop.folder), /format 999.*Upgrade agentfold/);
});
