import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { pragma } from "../runs/store-file.mjs";
import { obedientModel, recordingServer } from "../support/model.mjs";
import { cli } from "../support/process.mjs";
import { project, write } from "../support/project.mjs";

async function doctor(folder, flags = [], env = {}) {
  const { code, json, stdout } = await cli(folder, ["doctor", "--json", ...flags], { env });
  const faults = json.findings.filter(({ status }) => status !== "ok");
  expect(faults.filter(({ fix }) => !fix)).toEqual([]);
  expect(code).toBe(json.ok ? 0 : 1);
  const lines = faults.map(({ status, check, message, fix }) => `${status} ${check}: ${message} ${fix}`);
  return { ...json, stdout, lines };
}

const matching = (...patterns) => patterns.map((pattern) => expect.stringMatching(pattern));

test("a sound project passes with no request and no store, and --providers calls each model once", async () => {
  const model = await obedientModel();
  const folder = project({
    "Agent.yaml": model.yaml,
    "subagents/aide/instructions.md": "Help.",
    "subagents/aide/Agent.yaml": "description: Helps.",
  });
  expect(await doctor(folder)).toMatchObject({ ok: true, lines: [] });
  expect([model.requests.length, fs.existsSync(path.join(folder, ".data"))]).toEqual([0, false]);
  expect((await cli(folder, ["doctor", "--providers"])).stdout).toMatch(/^ok +provider +local\/m answered/m);
  expect(model.requests).toHaveLength(1);
});

test("every unset variable and key is named in one pass", async () => {
  const folder = project({
    ".env": "SHOP_URI=x\n",
    "Agent.yaml": `description: "\${env.SHOP_URL} \${env.TONE:kind}"
model: openai/a
fallback: [anthropic/b, local/c]
providers:
  local: { type: openai-compatible, baseUrl: "\${env.LOCAL_URL}" }
  unused: { type: openai-compatible, baseUrl: "\${env.UNUSED_URL}" }`,
    "tools/a.ts": 'throw new Error("No luck.");\n/** A. @AITool */ export function a() {}',
  });
  execFileSync("git", ["init", "--quiet"], { cwd: folder });
  expect((await doctor(folder)).lines).toEqual(
    matching(
      /^warning variables: Git does not ignore .env/,
      /^error code: tools\/a.ts failed to load: No luck/,
      /^error variables: SHOP_URL is not set, and description needs it.*SHOP_URI/,
      /^error variables: LOCAL_URL is not set, and providers.local.baseUrl needs it/,
      /^error model: OPENAI_API_KEY is not set/,
      /^error model: ANTHROPIC_API_KEY is not set/,
    ),
  );
});

test("a damaged store and wrong settings are both found", async () => {
  const folder = project({ "Agent.yaml": "modle: mock" });
  await cli(folder, ["token", "create", "ada"]);
  expect((await doctor(folder)).findings).toContainEqual(expect.objectContaining({ check: "store", status: "ok" }));
  const file = path.join(folder, ".data/agentfold.db");
  pragma(path.dirname(file), "wal_checkpoint(TRUNCATE)");
  const PAGE = 4096;
  fs.writeFileSync(file, fs.readFileSync(file).fill(7, PAGE, 2 * PAGE));
  expect((await doctor(folder)).lines).toEqual(
    matching(/^error store: .*damaged/, /^error build: Agent.yaml:1: .*model/),
  );
  write(folder, { "Agent.yaml": "", file: "" });
  expect((await doctor(folder, [], { AGENTFOLD_DATA: "file/data" })).lines).toEqual(
    matching(/^error store: .*not a folder.*AGENTFOLD_DATA/, /^warning model: .*mock/),
  );
});

test("a store of an earlier format is left as it is, also by --mcp", async () => {
  const folder = project({ "Agent.yaml": `mcpServers: [{ name: quits, command: [node, -e, "0"] }]` });
  await cli(folder, ["token", "create", "ada"]);
  const data = path.join(folder, ".data");
  pragma(data, "user_version = 1");
  const messages = (await doctor(folder, ["--mcp"])).findings.map(({ message }) => message).join(" ");
  expect(messages).toMatch(/is upgraded by the next run.*asks for credentials.*quits: /s);
  expect(pragma(data, "user_version")).toBe(1);
  pragma(data, "user_version = 999");
  expect((await doctor(folder)).lines[0]).toMatch(/^error store: .*format 999/);
});

test("a refused key is reported and not shown", async () => {
  const key = "sk-not-a-real-key";
  const { url } = await recordingServer((_, response) => response.writeHead(401).end(`{"error":"Bad key ${key}"}`));
  const folder = project({
    "Agent.yaml": `model: local/m\nproviders:\n  local: { type: openai-compatible, baseUrl: "${url}", apiKeyEnv: LLM_KEY }`,
  });
  const { lines, stdout } = await doctor(folder, ["--providers", "--environment", "production"], { LLM_KEY: key });
  expect(lines).toEqual(matching(/^warning access: .*token create/, /^error provider: local\/m: .*401.*Check LLM_KEY/));
  expect(stdout).not.toContain(key);
});

const MCP_SERVER = `import readline from "node:readline";
const results = {
  initialize: { protocolVersion: "2025-06-18", capabilities: { tools: {} }, serverInfo: { name: "s", version: "1" } },
  "tools/list": { tools: [{ name: "look", description: "Looks.", inputSchema: { type: "object" } }] },
};
for await (const line of readline.createInterface(process.stdin)) {
  const { id, method } = JSON.parse(line);
  const outcome = results[method] ? { result: results[method] } : { error: { code: -32601, message: "Unknown" } };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...outcome }));
}`;

test("--mcp connects to each server, and so does inspect --load", async () => {
  const folder = project({
    "server.mjs": MCP_SERVER,
    "Agent.yaml":
      "mcpServers:\n  - { name: good, command: [node, server.mjs] }\n  - { name: bad, command: [node, gone.mjs] }",
  });
  expect((await doctor(folder)).ok).toBe(true);
  const { lines, findings } = await doctor(folder, ["--mcp"]);
  expect(lines).toEqual(matching(/mock/, /^error mcp: bad: .*node gone.mjs/s));
  expect(findings).toContainEqual({ check: "mcp", status: "ok", message: "good offers 1 tool." });
  const offered = async (...flags) => (await cli(folder, ["inspect", "--json", ...flags])).json.prompt;
  expect(await offered()).toMatchObject({ tools: [], caveats: matching(/--load/) });
  expect(await offered("--load")).toMatchObject({
    tools: [{ name: "good__look" }],
    caveats: matching(/cannot be reached/),
  });
});
