// Times the builder's routes over 100,000 stored sessions, of 90 days, 5,000 users, 40 tools and 10 tenants.
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import pg from "pg";
import { loadAgent } from "../dist/lib/index.mjs";
import { hasPostgres, startPostgres } from "../test/support/postgres.mjs";
import { medianOf, millisecondsOf } from "./wide/set-up.mjs";

const SESSIONS = 100_000;
const ROUTES = ["stats?last=24h", "stats?last=7d", "stats?last=90d", "runs", "runs?status=failed"];

/** Rows as the store writes them, since that many real turns would take minutes. */
async function fill(execute) {
  const now = Date.now();
  for (let from = 1; from <= SESSIONS; from += 1000) {
    const rows = Array.from({ length: 1000 }, (_, offset) => {
      const key = from + offset;
      const [at, tenant] = [now - Math.round((1 - key / SESSIONS) * 90 * 86_400_000), `t${key % 10}`];
      const user = { id: `u${(key * 7) % 5000}`, tenant, roles: [], attributes: {} };
      const owner = `app/${tenant}/${user.id}`;
      const time = () => Math.round(200 * 30 ** Math.random());
      const step = () => ["model", `p/m${key % 3}`, time(), 0, 1000, 100, 0.002, 0];
      const tool = ["tool", `tool${key % 40}`, time(), 0, 0, 0, 0, 0];
      const measures = [step(), tool, step(), ["run", "", time(), 0, 2000, 200, 0.004, 0]];
      const [id, caller] = [`run_${String(key).padStart(11, "0")}`, JSON.stringify({ user, owner })];
      return {
        "sessions (key, id, owner, tenant, title, created_at, updated_at)": `${key}, 's${key}', '${owner}', '${tenant}', '', ${at}, ${at}`,
        "runs (id, session, agent, owner, caller, status, is_background, start_at, first_position)": `'${id}', ${key}, 'a', '${owner}', '${caller}', '${key % 97 ? "completed" : "failed"}', 0, ${at}, 1`,
        "log (session, position, at, type, entry)": `${key}, 1, ${at}, 'run.started', '{"type":"run.started","text":""}'`,
        "new_usage (ended)": `'${JSON.stringify([at, tenant, owner, measures])}'`,
      };
    });
    for (const table of Object.keys(rows[0]))
      await execute(`INSERT INTO ${table} VALUES ${rows.map((row) => `(${row[table]})`)}`);
  }
}

async function measure(label, connect) {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "agentfold-bench-"));
  fs.writeFileSync(path.join(folder, "instructions.md"), "Count.");
  await (await loadAgent(folder)).close();
  await connect(folder, fill);
  const agent = await loadAgent(folder);
  const get = async (route, tenant) => {
    const handler = agent.handler({ authenticate: () => ({ id: "admin", tenant, roles: ["admin"] }) });
    const response = await handler(new Request(`http://localhost/api/${route}`));
    if (!response.ok) throw new Error(await response.text());
    return response.json();
  };
  const summing = await millisecondsOf(() => get("stats"));
  const { total } = await get("stats?last=100d");
  if (total.count !== SESSIONS) throw new Error(`${total.count} runs were counted.`);
  console.log(`| ${label} | Summing 1,000 runs | ${((summing * 1000) / SESSIONS).toFixed(0)} | | |`);
  for (const route of ROUTES) {
    const times = [];
    for (const tenant of [undefined, "t3", "empty"])
      times.push(await medianOf(3, () => millisecondsOf(() => get(route, tenant))));
    console.log(`| ${label} | \`${route}\` | ${times.map((time) => time.toFixed(0)).join(" | ")} |`);
  }
  await agent.close();
  fs.rmSync(folder, { recursive: true });
}

console.log(
  "| Store | Work | All tenants, ms | One of 10, ms | One with no runs, ms |\n| --- | --- | --: | --: | --: |",
);
await measure("SQLite", async (folder, work) => {
  const { DatabaseSync } = process.getBuiltinModule("node:sqlite") ?? (await import("@photostructure/sqlite"));
  const db = new DatabaseSync(path.join(folder, ".data/agentfold.db"));
  await work((sql) => db.exec(sql));
  db.close();
});
if (hasPostgres) {
  const database = await startPostgres();
  process.env.AGENTFOLD_DATABASE_URL = database.url;
  await measure("PostgreSQL", async (_, work) => {
    const client = new pg.Client({ connectionString: database.url, options: "-c search_path=agentfold" });
    await client.connect();
    await work((sql) => client.query(sql));
    await client.query("ANALYZE");
    await client.end();
  }).finally(() => database.remove());
}
