import pg from "pg";
import { beforeAll, expect, inject, onTestFinished, test } from "vitest";
import { statusesOf, workshop } from "../runs/workshop.mjs";
import { calling } from "../support/model.mjs";
import { startPooler } from "../support/postgres.mjs";
import { cli } from "../support/process.mjs";
import { cleanUp } from "../support/project.mjs";
import { eventsOf } from "../support/server.mjs";
import { fleet } from "./fleet.mjs";

const shop = workshop();
const SERVER_CONNECTIONS = 2;
let pooler;

beforeAll(async () => {
  pooler = await startPooler(inject("postgresUrl"), { default_pool_size: SERVER_CONNECTIONS });
  cleanUp(pooler.remove);
});

function pooledFleet() {
  const { node, url } = fleet(shop);
  const env = { AGENTFOLD_DATABASE_URL: pooler.through(url) };
  return { url, env, direct: node, pooled: (more) => node({ ...env, ...more }) };
}

const LEFT_BEHIND = `SELECT name FROM pg_settings WHERE source = 'session' AND name NOT IN ('application_name', 'client_encoding')
  UNION ALL SELECT statement FROM pg_prepared_statements UNION ALL SELECT pg_listening_channels()
  UNION ALL SELECT locktype FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()`;

/** Looks at all of the pooler's connections, by keeping a transaction open on each. */
async function leftBehind(url) {
  const clients = Array.from({ length: SERVER_CONNECTIONS }, () => new pg.Client(url));
  for (const client of clients) await client.connect().then(() => client.query("BEGIN"));
  const found = await Promise.all(clients.map((client) => client.query(LEFT_BEHIND)));
  for (const client of clients) await client.query("COMMIT").then(() => client.end());
  return found.flatMap(({ rows }) => rows);
}

test("runs and commands work through a transaction pooler, and its other clients find nothing of ours", async () => {
  const { pooled, env } = pooledFleet();
  const command = (...args) => cli(shop.folder, args, { env });
  const nodes = await Promise.all([pooled(), pooled()]);
  const names = Array.from({ length: 30 }, (_, index) => `n${index}`);
  const runs = await Promise.all(names.map((to, index) => nodes[index % 2].run(calling(["pay", { to }]))));
  expect(runs.map(({ output }) => output)).toEqual(names.map((to) => `pay ${to}`));
  expect(await leftBehind(env.AGENTFOLD_DATABASE_URL)).toEqual([]);

  const { file } = (await command("backup", "--json")).json;
  expect((await command("restore", file, "--replace")).stderr).toMatch(/Stop every server/);
  await Promise.all(nodes.map(({ kill }) => kill("SIGTERM")));
  expect((await command("restore", file, "--replace")).stdout).toMatch(/Restored 30 sessions/);
  expect((await command("doctor")).stdout).toMatch(/is sound/);
  expect(await leftBehind(env.AGENTFOLD_DATABASE_URL)).toEqual([]);
});

test.each([
  ["pooled", "pooled"],
  ["pooled", "direct"],
  ["direct", "pooled"],
])("a %s node streams the text of a %s worker, and cancels its run", async (first, second) => {
  const nodes = pooledFleet();
  const [api] = await Promise.all([nodes[first]({ AGENTFOLD_ROLE: "api" }), nodes[second]()]);
  const seen = [];
  for await (const event of eventsOf(await api.send("/api/runs", { body: { input: "ramble", stream: true } }))) {
    seen.push(event.text ?? event.result?.status ?? event.type);
    if (event.text) await api.api(`/api/runs/${event.runId}/cancel`, { body: {} });
  }
  expect(seen).toEqual(["run.started", "Well, ", "cancelled"]);
});

test("a node that dies behind a pooler loses its run, though the pooler keeps its connections", async () => {
  const { pooled } = pooledFleet();
  const doomed = await pooled();
  const { runId } = await doomed.run(calling(["pay", { to: "a", gate: "g" }]), { background: true });
  await doomed.traced(1);
  await doomed.kill();
  expect(statusesOf(await (await pooled()).ended(runId))).toEqual(["unknown"]);
});

test("a pooler in statement mode is refused by name, and one in session mode can be declared", async () => {
  const { url } = fleet(shop);
  const sessionsThrough = async (mode, more = "") => {
    const other = await startPooler(url, { pool_mode: mode });
    onTestFinished(other.remove);
    return cli(shop.folder, ["sessions"], { env: { AGENTFOLD_DATABASE_URL: other.through(url) + more } });
  };
  expect((await sessionsThrough("statement")).stderr).toMatch(/statement pooling.*pool_mode to transaction/);
  expect((await sessionsThrough("session", "&pool_mode=session")).code).toBe(0);
});
