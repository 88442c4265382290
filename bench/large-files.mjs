// Takes one large file through every way in and out, each in a new process, and notes how far that process grows.
// Flags: --megabytes 200 --only sqlite|postgres
import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import fs from "node:fs";
import http from "node:http";
import os from "node:os";
import path from "node:path";
import { json } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { parseArgs } from "node:util";
import pg from "pg";
import { createClient } from "../dist/lib/client.mjs";
import { startPostgres } from "../test/support/postgres.mjs";
import { startServer } from "./lib/server-process.mjs";
import { millisecondsOf } from "./wide/set-up.mjs";

const CLI = path.join(import.meta.dirname, "../dist/lib/cli.mjs");
const FILES = {
  "instructions.md": "Use the tools.",
  "tools/size.ts": `import fs from "node:fs";
import type { ToolContext } from "agentfold";

/** @AITool Give the size of the upload. */
export const size = ({ workspace }: ToolContext) => fs.statSync(workspace + "/rows.csv").size;`,
};
const REPORT_PEAK = `data:text/javascript,process.on("exit", () => console.log("peak", process.resourceUsage().maxRSS))`;

const flag = { type: "string" };
const { values: flags } = parseArgs({ options: { megabytes: flag, only: flag } });
const megabytes = Number(flags.megabytes ?? 200);
const size = megabytes * 1e6;

function* rows() {
  const megabyte = randomBytes(750_000)
    .toString("base64")
    .replace(/(.{49}).(.{49})./g, "$1,$2\n");
  for (let count = 0; count < megabytes; count++) yield megabyte;
}

const statusMiB = (pid, name) =>
  new RegExp(`${name}:\\s+(\\d+)`).exec(fs.readFileSync(`/proc/${pid}/status`))[1] / 1024;

/** Resolves to the seconds that `work` takes, and the MiB by which it raises the process above where it began. */
async function costOf(pid, work) {
  fs.writeFileSync(`/proc/${pid}/clear_refs`, "5");
  const before = statusMiB(pid, "VmRSS");
  const time = await millisecondsOf(work);
  return `${(statusMiB(pid, "VmHWM") - before).toFixed(0)} MiB, ${(time / 1000).toFixed(1)} s`;
}

async function postForm(url, file) {
  const headers = { "content-type": "multipart/form-data; boundary=edge-of-the-file" };
  const request = http.request(`${url}/api/files`, { method: "POST", headers });
  const response = new Promise((resolve) => request.on("response", resolve));
  await pipeline(async function* () {
    yield '--edge-of-the-file\r\nContent-Disposition: form-data; name="file"; filename="rows.csv"\r\n\r\n';
    yield* fs.createReadStream(file);
    yield "\r\n--edge-of-the-file--\r\n";
  }, request);
  return json(await response);
}

async function storeBytes(folder, database) {
  if (!database) return Number.parseInt(execFileSync("du", ["-sb", path.join(folder, ".data")]), 10);
  const client = new pg.Client(database.url);
  await client.connect();
  const { rows } = await client
    .query("SELECT pg_database_size(current_database()) AS size")
    .finally(() => client.end());
  return Number(rows[0].size);
}

function checkSize(found) {
  if (found !== size) throw new Error(`${found} bytes came back, of ${size}.`);
}

async function measure(folder, database) {
  const env = database ? { AGENTFOLD_DATABASE_URL: database.url } : {};
  for (const [name, text] of Object.entries(FILES)) {
    fs.mkdirSync(path.dirname(path.join(folder, name)), { recursive: true });
    fs.writeFileSync(path.join(folder, name), text);
  }
  const file = path.join(folder, "rows.csv");
  await pipeline(rows, fs.createWriteStream(file));
  function peakOf(args, more) {
    const options = { cwd: folder, stdio: "pipe", env: { ...process.env, ...env, ...more } };
    return (
      /peak (\d+)/.exec(execFileSync(process.execPath, ["--import", REPORT_PEAK, CLI, ...args], options))[1] / 1024
    );
  }
  async function inServer(work) {
    const logFile = path.join(folder, "log");
    const server = await startServer({
      node: process.execPath,
      args: [".build/app/app.mjs"],
      cwd: folder,
      env,
      logFile,
    });
    const url = `http://127.0.0.1:${server.port}`;
    const client = createClient({ url });
    try {
      await client.run("Warm up");
      return await costOf(server.pid, () => work(client, url));
    } finally {
      await server.stop();
    }
  }
  peakOf(["build"]);
  const figures = {};
  let id;
  await inServer(() => {});
  const elsewhere = (name) => ({
    AGENTFOLD_DATA: path.join(folder, name),
    ...(database && {
      AGENTFOLD_DATABASE_URL: `${database.url}${database.url.includes("?") ? "&" : "?"}schema=${name}`,
    }),
  });
  const empty = {
    backup: peakOf(["backup", "empty.gz"]),
    restore: peakOf(["restore", "empty.gz"], elsewhere("empty")),
  };
  let inClient;
  figures.Upload = await inServer(async (client) => {
    const blob = await fs.openAsBlob(file, { type: "text/csv" });
    inClient = await costOf(process.pid, async () => ({ id } = await client.upload(blob, "rows.csv")));
  });
  // A second upload would reuse the memory that this process has taken for the first.
  figures["The same, in the client"] = columns.length ? "" : inClient;
  figures.Download = await inServer(async (client) => {
    let received = 0;
    for await (const { length } of await client.downloadStream(id)) received += length;
    checkSize(received);
  });
  figures["A run that shows the model a preview"] = await inServer((client) =>
    client.run("Look", { sessionId: "s", files: [id] }),
  );
  figures["A run whose tool reads the workspace"] = await inServer(async (client) =>
    checkSize((await client.run({ tool: "size", arguments: {} }, { sessionId: "s" })).data),
  );
  figures["The store on disk afterwards"] = `${((await storeBytes(folder, database)) / 1e6).toFixed(0)} MB`;
  figures["`backup`"] = `${(peakOf(["backup", "full.gz"]) - empty.backup).toFixed(0)} MiB`;
  figures["`restore`"] = `${(peakOf(["restore", "full.gz"], elsewhere("full")) - empty.restore).toFixed(0)} MiB`;
  figures["Upload as a form"] = await inServer(async (_client, url) => checkSize((await postForm(url, file)).size));
  return figures;
}

const names = flags.only ? [flags.only] : ["sqlite", "postgres"];
const columns = [];
for (const name of names) {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "agentfold-files-"));
  const database = name === "postgres" ? await startPostgres({}) : undefined;
  try {
    columns.push(await measure(folder, database));
  } finally {
    await database?.remove();
    fs.rmSync(folder, { recursive: true });
  }
}
console.log(`| ${megabytes} MB | ${names.join(" | ")} |\n|${" --- |".repeat(names.length + 1)}`);
for (const row of Object.keys(columns[0])) console.log(`| ${[row, ...columns.map((each) => each[row])].join(" | ")} |`);
