// The same tools twice: as a tools folder, and as one file of plain JavaScript on the MCP SDK.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { BENCH_FOLDER } from "../lib/environment.mjs";
import { linkPackages } from "../lib/install.mjs";
import { SUBJECTS } from "../subjects/index.mjs";
import { ZOD_SCHEMA } from "../subjects/sources.mjs";

const byHand = ({ name, description, result }) => `
  server.registerTool("${name}", {
    description: "${description}",
    inputSchema: ${ZOD_SCHEMA},
    outputSchema: z.object({ receipt: z.string(), revision: z.number() }),
  }, ({ orderId, quantity, priority }) => {
    const result = ${result};
    return { content: [{ type: "text", text: JSON.stringify(result) }], structuredContent: result };
  });`;

const sdkServer = (tools) => `import { McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import * as z from "zod";

serveStdio(() => {
  const server = new McpServer({ name: "shop", version: "1.0.0" });${tools.map(byHand).join("")}
  return server;
});
`;

/** Returns Node's arguments for each. */
export function writeServers(folder, tools) {
  mkdirSync(join(folder, "tools"), { recursive: true });
  linkPackages(folder, ["@modelcontextprotocol", "zod"]);
  const ours = tools.flatMap((tool) => Object.entries(SUBJECTS.agentfold.toolFile(tool)));
  for (const [name, text] of [...ours, ["sdk.mjs", sdkServer(tools)], ["tsconfig.json", "{}"]])
    writeFileSync(join(folder, name), text);
  return {
    ours: [join(BENCH_FOLDER, "../dist/lib/cli.mjs"), "mcp", "--project", folder],
    sdk: [join(folder, "sdk.mjs")],
  };
}
