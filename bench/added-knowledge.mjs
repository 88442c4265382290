// Adds documents on one node and searches them on another, as a user who may see half of them, on both databases.
// Flags: --documents 100000 --sections 4 --only sqlite|postgres
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { parseArgs } from "node:util";
import { loadAgent } from "../dist/lib/index.mjs";
import { startPostgres } from "../test/support/postgres.mjs";
import { treeCpuMs, treeRssMiB } from "./lib/process-usage.mjs";
import { startServer } from "./lib/server-process.mjs";
import { percentile } from "./lib/statistics.mjs";
import { documentText, words } from "./lib/zipf-text.mjs";
import { millisecondsOf } from "./wide/set-up.mjs";

const CLI = path.join(import.meta.dirname, "../dist/lib/cli.mjs");
const PUTS_AT_ONCE = 32;
const TEAMS = 100;
const SEARCHES = 500;
const ADDITIONS = 50;
const FILES = {
  "instructions.md": "Answer from the documents.",
  "Agent.yaml": "knowledge: true\n",
  "mcp/desk.yaml": "tools: [search_knowledge]\n",
};

const flag = { type: "string" };
const { values: flags } = parseArgs({ options: { documents: flag, sections: flag, only: flag } });
const [documents, sections] = [Number(flags.documents ?? 100_000), Number(flags.sections ?? 4)];

/** Every other document is for one of the teams, so each shard has hidden passages among the visible ones. */
const rolesOf = (number) => (number % 2 ? [`team${(number >> 1) % TEAMS}`] : undefined);

async function fill(agent) {
  let next = 0;
  const putter = async () => {
    for (let number; (number = next++) < documents; )
      await agent.knowledge.put(`${number}`, { text: documentText(sections), roles: rolesOf(number) });
  };
  await Promise.all(Array.from({ length: PUTS_AT_ONCE }, putter));
}

/** Over MCP, which calls the tool as the token's user with no model around it. Resolves to the ids found. */
const searcherAt = (port, token) => async (query) => {
  const params = { name: "search_knowledge", arguments: { query } };
  const response = await fetch(`http://127.0.0.1:${port}/mcp/desk`, {
    method: "POST",
    headers: { authorization: `Bearer ${token}`, "content-type": "application/json", accept: "application/json" },
    body: JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params }),
  });
  const ids = JSON.parse((await response.json()).result.content[0].text).map(({ file }) => file);
  if (ids.some((id) => (rolesOf(Number(id)) ?? ["team0"])[0] !== "team0"))
    throw new Error(`${ids} are not all visible.`);
  return ids;
};

async function timesOf(count, work) {
  const times = [];
  for (let round = 0; round < count; round++) times.push(await millisecondsOf(() => work(round)));
  return times;
}

async function measureSearches(agent, server, search) {
  const first = await millisecondsOf(() => search(words(8)));
  await timesOf(SEARCHES / 5, () => search(words(8)));
  const cpuBefore = treeCpuMs(server.pid);
  const searches = await timesOf(SEARCHES, () => search(words(8)));
  const cpu = (treeCpuMs(server.pid) - cpuBefore) / SEARCHES;
  const additions = await timesOf(ADDITIONS, async (round) => {
    await agent.knowledge.put(`new${round}`, { text: `${documentText(sections)} code${round}` });
    if ((await search(`code${round}`))[0] !== `new${round}`) throw new Error("A new document was not found.");
  });
  return [
    ...[percentile(searches, 0.5), percentile(searches, 0.99), cpu].map((time) => `${time.toFixed(1)} ms`),
    `${Math.max(...additions).toFixed(0)} ms`,
    `${(first / 1000).toFixed(1)} s`,
    `${treeRssMiB(server.pid).toFixed(0)} MiB`,
  ];
}

async function measure(folder, env) {
  for (const [name, text] of Object.entries(FILES)) {
    fs.mkdirSync(path.dirname(path.join(folder, name)), { recursive: true });
    fs.writeFileSync(path.join(folder, name), text);
  }
  Object.assign(process.env, env);
  const cli = (...args) => `${execFileSync(process.execPath, [CLI, ...args], { cwd: folder, stdio: "pipe" })}`.trim();
  cli("build");
  const token = cli("token", "create", "reader", "--role", "team0");
  const agent = await loadAgent(folder);
  let server;
  try {
    const filling = await millisecondsOf(() => fill(agent));
    const logFile = path.join(folder, "log");
    server = await startServer({ node: process.execPath, args: [".build/app/app.mjs"], cwd: folder, env, logFile });
    const figures = await measureSearches(agent, server, searcherAt(server.port, token));
    return [...figures, Math.round((documents / filling) * 1000)];
  } finally {
    await Promise.all([server?.stop(), agent.close()]);
  }
}

console.log(
  "| Database | Search, median | 99th percentile | Node's CPU | Added and found, slowest | First search | Memory | Added a second |",
);
console.log(`|${" --- |".repeat(8)}`);
for (const name of flags.only ? [flags.only] : ["sqlite", "postgres"]) {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "agentfold-knowledge-"));
  const database = name === "postgres" ? await startPostgres({}) : undefined;
  try {
    const figures = await measure(folder, database ? { AGENTFOLD_DATABASE_URL: database.url } : {});
    console.log(`| ${[name, ...figures].join(" | ")} |`);
  } finally {
    await database?.remove();
    fs.rmSync(folder, { recursive: true });
  }
}
