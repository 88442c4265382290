// Times each filter of the Runs page at a million runs: of 90 days, 5,000 users, 10 tenants, 40 tools and 3 models.
// Usage: node bench/runs-page.mjs [sqlite|postgres] [FOLDER]. With a folder, SQLite's store is filled once and kept there.
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import pg from "pg";
import { loadAgent } from "../dist/lib/index.mjs";
import { startPostgres } from "../test/support/postgres.mjs";
import { fillStatements, RUNS } from "./runs-page/fill.mjs";
import { medianOf, millisecondsOf } from "./wide/set-up.mjs";

const [dialect = "sqlite", kept] = process.argv.slice(2);
const daysAgo = (days) => new Date(Date.now() - days * 86_400_000).toISOString().slice(0, 10);
const LONG_AGO = `from=${daysAgo(61)}&to=${daysAgo(60)}`;
const FILTERS = {
  None: "",
  "A word of every run": "q=order",
  "A word of 1 run in 100": "q=warranty",
  "Half of that word": "q=warr",
  "A word of 1 in 10,000": "q=derailleur",
  "A word of none": "q=zeppelin",
  User: "owner=app/t3/u123",
  "A day, two months ago": LONG_AGO,
  Tool: "tool=tool7",
  Model: "model=p/m1",
  Workflow: "workflow=payInvoice",
  Wait: "waitsFor=approval",
  Failed: "status=failed",
  "Tool error": "toolError=true",
  Feedback: "feedback=down",
  "User and a word of every run": "owner=app/t3/u123&q=order",
  "Tool, tool error and feedback": "tool=tool7&toolError=true&feedback=down",
  "That day and a word of 1 in 100": `${LONG_AGO}&q=warranty`,
};

const folder = kept ?? fs.mkdtempSync(path.join(os.tmpdir(), "agentfold-bench-"));
const database = dialect === "postgres" ? await startPostgres() : undefined;
if (database) process.env.AGENTFOLD_DATABASE_URL = database.url;

async function fill() {
  fs.mkdirSync(folder, { recursive: true });
  fs.writeFileSync(path.join(folder, "instructions.md"), "Count.");
  await (await loadAgent(folder)).close();
  const statements = await fillStatements(dialect);
  if (database) {
    const client = new pg.Client({ connectionString: database.url, options: "-c search_path=agentfold" });
    await client.connect();
    for (const sql of statements) await client.query(sql);
    return client.end();
  }
  const { DatabaseSync } = process.getBuiltinModule("node:sqlite") ?? (await import("@photostructure/sqlite"));
  const db = new DatabaseSync(path.join(folder, ".data/agentfold.db"));
  for (const sql of statements) db.exec(sql);
  db.close();
}

try {
  if (database || !fs.existsSync(path.join(folder, ".data"))) await fill();
  const agent = await loadAgent(folder);
  const get = async (query, tenant) => {
    const handler = agent.handler({ authenticate: () => ({ id: "admin", tenant, roles: ["admin"] }) });
    const response = await handler(new Request(`http://localhost/api/runs?${query}`));
    if (!response.ok) throw new Error(await response.text());
    return (await response.json()).runs;
  };
  console.log(`| ${dialect}, ${RUNS.toLocaleString("en")} runs | Runs on the page | All tenants, ms | One of 10, ms |`);
  console.log("| --- | --: | --: | --: |");
  for (const [name, query] of Object.entries(FILTERS)) {
    const { length } = await get(query);
    if (!length !== (name === "A word of none")) throw new Error(`"${name}" found ${length} runs.`);
    const times = [];
    for (const tenant of [undefined, "t3"])
      times.push(await medianOf(3, () => millisecondsOf(() => get(query, tenant))));
    console.log(`| ${name} | ${length} | ${times.map((time) => time.toFixed(0)).join(" | ")} |`);
  }
  await agent.close();
} finally {
  await database?.remove();
  if (!kept) fs.rmSync(folder, { recursive: true });
}
