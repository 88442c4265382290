// The MCP server whose tool the agent uses.
import { Server } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";

const quote = { name: "quote", inputSchema: { type: "object", properties: { order: { type: "string" } } } };

serveStdio(() => {
  const server = new Server({ name: "supplier", version: "1" }, { capabilities: { tools: {} } });
  server.setRequestHandler("tools/list", () => ({ tools: [quote] }));
  server.setRequestHandler("tools/call", ({ params }) => ({
    content: [{ type: "text", text: `quoted ${params.arguments.order}` }],
  }));
  return server;
});
