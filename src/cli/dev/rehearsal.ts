// A process's first turn is several times slower than its second, so a worker takes one while it waits for its build.
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import path from "node:path";
import { buffer } from "node:stream/consumers";
import type { openServer } from "../../app/serve.ts";
import { builtFileUrl } from "../../compiler/build/import-build.ts";
import { readRuntimeIndex } from "../../compiler/project/package-files.ts";
import type { AgentDefinition, CompiledTool } from "../../core/config/definition.ts";
import type { JsonSchema } from "../../core/json/json-schema.ts";
import { portOf } from "../../server/address.ts";
import { checksFor } from "./checks.ts";
import { linesFor } from "./run-lines.ts";

const SCHEMA: JsonSchema = {
  type: "object",
  properties: {
    text: { type: "string", description: "" },
    size: { type: "number" },
    kind: { type: "string", enum: ["a", "b"] },
  },
  required: ["text"],
  additionalProperties: false,
};

const TOOL: CompiledTool = {
  ...{ name: "echo", description: "", file: "echo", line: 1, target: { exportName: "echo" } },
  inputSchema: SCHEMA,
  bindings: [{ from: "all" }],
  checks: checksFor(SCHEMA),
};

const CALL = { index: 0, id: "1", function: { name: "echo", arguments: '{"text":"a"}' } };

/** Stands in for a provider: it calls the tool, and then answers. */
async function startModel(): Promise<http.Server> {
  const replies = [
    { delta: { tool_calls: [CALL] }, finish_reason: "tool_calls" },
    { delta: { content: "a" }, finish_reason: "stop" },
  ];
  const server = http.createServer((request, reply) => {
    request.resume();
    reply.writeHead(200, { "content-type": "text/event-stream" });
    reply.end(
      `data: ${JSON.stringify({ choices: [replies.shift() ?? { finish_reason: "stop" }] })}\n\ndata: [DONE]\n\n`,
    );
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return server;
}

function takeTurn(port: number): Promise<unknown> {
  const target = { host: "127.0.0.1", port, method: "POST", path: "/api/runs", agent: false };
  return new Promise((resolve, reject) =>
    http
      .request(target, (reply) => resolve(buffer(reply)))
      .on("error", reject)
      .end(JSON.stringify({ input: "Echo.", stream: true })),
  );
}

/** It uses a model and a store of its own, and none of the project's code or variables. */
export async function rehearse(root: string, output: string): Promise<void> {
  const folder = path.join(root, output, "app");
  const load = (entry: string): Promise<Record<string, unknown>> =>
    import(builtFileUrl(root, `runtime/${entry}.mjs`, output));
  for (const entry of Object.keys(readRuntimeIndex().entries))
    if (fs.existsSync(path.join(folder, `runtime/${entry}.mjs`))) await load(entry);
  const open = (await load("serve")).openServer as typeof openServer;
  const data = fs.mkdtempSync(path.join(root, output, "rehearsal-"));
  const model = await startModel();
  const own = { type: "openai-compatible", baseUrl: `http://127.0.0.1:${portOf(model)}` };
  const definition: AgentDefinition = {
    ...{ environment: "development", folder, features: [], skills: [], tools: [TOOL] },
    settings: { name: "rehearsal", instructions: "Echo.", model: "own/echo", providers: { own } },
    modules: { echo: async () => ({ echo: (args: unknown) => args }) },
    wires: { chat: () => load("chat") },
  };
  try {
    const env = { AGENTFOLD_DATA: data, AGENTFOLD_LOG: "silent" };
    const { server, engine } = await open(definition, { hostname: "127.0.0.1", routes: [], env });
    engine.observe((feed, entries) => linesFor(feed, entries, String));
    await takeTurn(portOf(server)).finally(() => {
      server.close();
      return engine.close();
    });
  } finally {
    model.close().closeAllConnections();
    process.removeAllListeners("unhandledRejection");
    fs.rmSync(data, { recursive: true, force: true });
  }
}
