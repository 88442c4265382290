// What `npm start` shows: the support desk calls a tool, and a refund waits for approval across a kill.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import readline from "node:readline";
import { createClient } from "../dist/lib/client.mjs";

const ROOT = path.join(import.meta.dirname, "..");
const SHOP = path.join(ROOT, "examples/shop");
const data = fs.mkdtempSync(path.join(os.tmpdir(), "agentfold-tour-"));
let server;

async function startServer() {
  const env = { AGENTFOLD_DATA: data, PORT: "0" };
  server = spawn(process.execPath, [".build/app/app.mjs"], { cwd: SHOP, env, stdio: ["ignore", "inherit", "pipe"] });
  const log = [];
  for await (const line of readline.createInterface(server.stderr)) {
    const url = /"url":"([^"]+)"/.exec(line)?.[1];
    if (url) return { url, client: createClient({ url }) };
    log.push(line);
  }
  throw new Error(`The server did not start:\n${log.join("\n")}`);
}

async function send(client, message) {
  console.log(`   You:   ${message}`);
  const run = await client.run(message);
  if (run.output) console.log(`   Agent: ${run.output}`);
  return run;
}

process.on("exit", () => {
  server?.kill("SIGKILL");
  fs.rmSync(data, { recursive: true, force: true, maxRetries: 3 });
});
process.on("SIGINT", () => process.exit());

execFileSync(process.execPath, [path.join(ROOT, "dist/lib/cli.mjs"), "build", "--project", SHOP], {
  stdio: ["ignore", "ignore", "inherit"],
});
console.log(
  "This is examples/shop. Its model is a stand-in that needs no key, and calls the tool that a message names.",
);

console.log("\n1. A function in tools/orders.ts is a tool.");
let { url, client } = await startServer();
await send(client, "findOrder orderId=A-1001");

console.log("\n2. A refund waits for a person.");
const { runId, status } = await send(client, "refund orderId=A-1001 amount=900 reason=damaged");
console.log(`   The run is ${status}.`);

console.log("\n3. The server is killed with SIGKILL, and a new one starts. The request is still there.");
server.kill("SIGKILL");
await once(server, "exit");
({ url, client } = await startServer());
const [approval] = (await client.approvals()).approvals;
console.log(`   Approving ${approval.tool} ${JSON.stringify(approval.arguments)}`);
await client.decide(approval.id, { decision: "approve" });
console.log(`   Agent: ${(await client.wait(runId)).output}`);

if (process.stdin.isTTY) {
  console.log(`\n4. The web app, with this chat and its timeline, is at ${url}. Press Ctrl-C to stop.`);
  server.stderr.resume();
} else {
  console.log('\n4. Every agent serves a web app. To see it, run "npm start" in a terminal.');
  process.exit();
}
