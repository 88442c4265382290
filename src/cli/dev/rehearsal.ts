// A process's first turn is several times slower than its second, so a worker takes one while it waits for its build.
import fs from "node:fs";
import http from "node:http";
import path from "node:path";
import { buffer } from "node:stream/consumers";
import type { openServer } from "../../app/serve.ts";
import { readRuntimeIndex } from "../../compiler/package-files.ts";
import { builtFileUrl } from "../../compiler/workplace.ts";
import type { AgentDefinition, CompiledTool } from "../../core/definition.ts";
import type { JsonSchema } from "../../core/json-schema.ts";
import { portOf } from "../../server/address.ts";
import { checksFor } from "./checks.ts";

const SCHEMA: JsonSchema = {
  type: "object",
  properties: { text: { type: "string", enum: ["a"] } },
  required: ["text"],
  additionalProperties: false,
};

const TOOL: CompiledTool = {
  ...{ name: "echo", description: "", file: "echo", line: 1, target: { exportName: "echo" } },
  inputSchema: SCHEMA,
  bindings: [{ from: "all" }],
  checks: checksFor(SCHEMA),
};

function takeTurn(port: number): Promise<unknown> {
  const target = { host: "127.0.0.1", port, method: "POST", path: "/api/runs", agent: false };
  return new Promise((resolve, reject) =>
    http
      .request(target, (reply) => resolve(buffer(reply)))
      .on("error", reject)
      .end(JSON.stringify({ input: "echo text=a", stream: true })),
  );
}

/** It uses the mock model and a store of its own, and none of the project's code or variables. */
export async function rehearse(root: string, output: string): Promise<void> {
  const folder = path.join(root, output, "app");
  const load = (entry: string): Promise<Record<string, unknown>> =>
    import(builtFileUrl(root, `runtime/${entry}.mjs`, output));
  for (const entry of Object.keys(readRuntimeIndex().entries))
    if (fs.existsSync(path.join(folder, `runtime/${entry}.mjs`))) await load(entry);
  const definition: AgentDefinition = {
    ...{ environment: "development", folder, features: [], skills: [], tools: [TOOL] },
    settings: { name: "rehearsal", instructions: "Echo." },
    modules: { echo: async () => ({ echo: (args: unknown) => args }) },
    wires: { mock: () => load("mock") },
  };
  const open = (await load("serve")).openServer as typeof openServer;
  const data = fs.mkdtempSync(path.join(root, output, "rehearsal-"));
  try {
    const env = { AGENTFOLD_DATA: data, AGENTFOLD_LOG: "silent" };
    const { server, engine } = await open(definition, { hostname: "127.0.0.1", routes: [], env });
    await takeTurn(portOf(server)).finally(() => {
      server.close();
      return engine.close();
    });
  } finally {
    process.removeAllListeners("unhandledRejection");
    fs.rmSync(data, { recursive: true, force: true });
  }
}
