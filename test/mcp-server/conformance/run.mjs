// Runs the MCP conformance suite against agent/, once for each revision. npx fetches the suite and a Node.js for it.
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import readline from "node:readline";
import { EXPECTED_FAILURES } from "./expected-failures.mjs";

const SUITE = ["--yes", "--package=node@24", "--package=@modelcontextprotocol/conformance@0.2.0-alpha.12"];
const CLI = path.join(import.meta.dirname, "../../../dist/lib/cli.mjs");

const cwd = fs.mkdtempSync(path.join(os.tmpdir(), "agentfold-conformance-"));
fs.cpSync(path.join(import.meta.dirname, "agent"), cwd, { recursive: true });
const server = spawn(process.execPath, [CLI, "serve", "--port", "0"], { cwd, env: {}, stdio: ["ignore", 2, "pipe"] });
const exited = once(server, "exit");
try {
  let [url, log] = [undefined, ""];
  for await (const line of readline.createInterface(server.stderr)) {
    log += `${line}\n`;
    url = /"url":"([^"]+)"/.exec(line)?.[1];
    if (url) break;
  }
  if (!url) throw new Error(`The server did not start:\n${log}`);
  server.stderr.resume();
  for (const [revision, failures] of Object.entries(EXPECTED_FAILURES)) {
    fs.writeFileSync(path.join(cwd, "expected.json"), JSON.stringify({ server: failures }));
    const flags = ["--url", `${url}/mcp/all`, "--requirements", revision, "--expected-failures", "expected.json"];
    const suite = spawn("npx", [...SUITE, "conformance", "server", ...flags], { cwd, stdio: "inherit" });
    const [status] = await once(suite, "exit");
    if (status !== 0) process.exitCode = 1;
  }
} finally {
  server.kill();
  await exited;
  fs.rmSync(cwd, { recursive: true });
}
