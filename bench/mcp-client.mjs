// Measures a turn that calls one tool: the agent's own, with and without a vault, and an MCP server's at three sizes.
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { loadAgent } from "../dist/lib/index.mjs";
import { percentile } from "./lib/statistics.mjs";
import { millisecondsOf } from "./wide/set-up.mjs";

const TURNS = 300;
const SERVER = `import { Server } from ${JSON.stringify(import.meta.resolve("@modelcontextprotocol/server"))};
import { serveStdio } from ${JSON.stringify(import.meta.resolve("@modelcontextprotocol/server/stdio"))};
const inputSchema = { type: "object", properties: { text: { type: "string" } }, required: ["text"] };
const tools = Array.from({ length: Number(process.argv[2]) }, (_, index) => ({ name: "echo" + index, inputSchema }));
serveStdio(() => {
  const server = new Server({ name: "echo", version: "1" }, { capabilities: { tools: {} } });
  server.setRequestHandler("tools/list", () => ({ tools }));
  server.setRequestHandler("tools/call", ({ params }) => ({ content: [{ type: "text", text: params.arguments.text }] }));
  return server;
});`;

async function measure(label, { secrets = 0, tools = 0 }) {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "agentfold-bench-"));
  const mcpServers = tools ? [{ name: "s", command: [process.execPath, "server.mjs", String(tools)] }] : [];
  const toolOptions = { search_tools: { pinned: ["s__echo0"] } };
  fs.mkdirSync(path.join(folder, "tools"));
  fs.writeFileSync(
    path.join(folder, "Agent.yaml"),
    JSON.stringify({ instructions: "Echo.", mcpServers, ...(tools && { toolOptions }) }),
  );
  fs.writeFileSync(path.join(folder, "server.mjs"), SERVER);
  fs.writeFileSync(
    path.join(folder, "tools/echo.ts"),
    "/** Echoes. @AITool */\nexport const echo = (text: string) => text;",
  );
  const agent = await loadAgent(folder);
  try {
    for (let index = 0; index < secrets; index++) await agent.setCredential(`KEY_${index}`, crypto.randomUUID());
    const times = [];
    for (let turn = 0; turn <= TURNS; turn++) {
      let result;
      times.push(
        await millisecondsOf(async () => (result = await agent.run(`${tools ? "s__echo0" : "echo"} text=hi`))),
      );
      if (result.toolCalls[0]?.result !== "hi") throw new Error(`${label}: ${result.output}`);
    }
    console.log(`| ${label} | ${times[0].toFixed(0)} | ${percentile(times.slice(1), 0.5).toFixed(2)} |`);
  } finally {
    await agent.close();
    fs.rmSync(folder, { recursive: true });
  }
}

console.log("| Tool | First turn, ms | Median turn, ms |\n| --- | --: | --: |");
for (const secrets of [0, 10, 100]) await measure(`Own, with ${secrets} secrets in the vault`, { secrets });
for (const tools of [10, 500, 5000]) await measure(`One of ${tools} on an MCP server`, { tools });
