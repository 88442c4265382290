import { getRequestListener } from "@hono/node-server";
import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import { expect, test } from "vitest";
import { buildWith, listening } from "../mcp-client/support.mjs";
import { connect, MODERN } from "../mcp-server/clients.mjs";
import { createTokens } from "../server/shop.mjs";
import { calling } from "../support/model.mjs";
import { serve } from "../support/server.mjs";
import { startCollector } from "./collector.mjs";

const LEAK = `/** @AITool Leaks. */
export function leak(throws: boolean, { secret, progress }: import("agentfold").ToolContext) {
  const text = secret("OWN") + " " + encodeURIComponent(secret("SHARED"));
  progress(text);
  if (throws) throw new Error(text);
  return { [secret("OWN")]: text };
}`;

/** Says the token that it was sent, in each kind of reply. */
function echoing({ requestInfo }) {
  const text = requestInfo.headers.get("authorization");
  const server = new McpServer({ name: "crm", version: "1" });
  const results = {
    data: { content: [], structuredContent: { text } },
    failure: { content: [{ type: "text", text }], isError: true },
    resource: { content: [{ type: "resource", resource: { uri: "crm://me", text } }] },
    file: { content: [{ type: "resource", resource: { uri: "crm://me", mimeType: "text/plain", blob: btoa(text) } }] },
  };
  for (const [name, result] of Object.entries(results)) server.registerTool(name, {}, () => result);
  return server;
}

test("the vault's values reach no span, model, log or client, through MCP in either direction or a subagent", async () => {
  const handler = createMcpHandler(echoing);
  const crm = await listening(
    getRequestListener((request) => handler.fetch(request), { overrideGlobalObjects: false }),
  );
  const { folder, model } = await buildWith([{ name: "crm", url: crm.url, credential: "OWN" }], "userSecrets: [OWN]", {
    "tools/leak.ts": LEAK,
    "mcp/shop.yaml": "tools: [leak]\nagent: true",
    "subagents/aide/instructions.md": "Help.",
    "subagents/aide/Agent.yaml": "description: Helps.",
    "subagents/aide/tools/leak.ts": LEAK,
  });
  const { ada } = await createTokens(folder, { ada: ["--role", "admin"] });
  const collector = await startCollector();
  const env = { ...collector.env, OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT: "true", AGENTFOLD_LOG: "debug" };
  const server = await serve(folder, env);
  const set = (route, value) => server.api(`/api/vault/${route}`, { ...ada, method: "PUT", body: { value } });
  await set("OWN", "hush-of-ada");
  await set("SHARED?scope=agent", 'hush/of "all"');

  const leaks = [true, false].map((throws) => ["leak", { throws }]);
  const remote = ["data", "failure", "resource", "file"].map((name) => [`crm__${name}`]);
  const run = await server.run(
    calling(...leaks, ...remote, ["delegate_to_aide", { task: calling(...leaks) }]),
    {},
    ada,
  );
  expect(run.toolCalls.slice(2, 5).map(({ result }) => result.text ?? result)).toEqual(
    Array(3).fill("Bearer [secret]"),
  );
  const file = await server.api(`/api/files/${run.files[0].id}`, ada);
  expect(file.text).toBe("Bearer [secret]");
  const peer = await connect(MODERN, { url: `${server.url}/mcp/shop`, ...ada });
  const told = [];
  for (const call of [...leaks, ["ask_agent", { message: calling(...leaks) }]])
    told.push(await peer.call(...call, { onprogress: (progress) => told.push(progress) }));
  await server.kill("SIGTERM");

  const results = collector.spans
    .filter(({ name }) => name === "execute_tool leak")
    .map(({ attributes }) => attributes["gen_ai.tool.call.result"]);
  expect(results.filter((result) => result?.includes("[secret] [secret]")).length).toBeGreaterThanOrEqual(7);
  for (const place of [collector.spans, model.requests, run, told, server.app.stderr])
    expect(JSON.stringify(place)).not.toContain("hush");
});
