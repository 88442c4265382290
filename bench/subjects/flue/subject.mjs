import { ARGUMENT_DESCRIPTIONS, INSTRUCTIONS } from "../../lib/workload.mjs";
import { TSCONFIG } from "../sources.mjs";

const VITE_CONFIG = `import { flue } from "@flue/vite";
import { defineConfig } from "vite";

export default defineConfig({ plugins: [flue()] });
`;

const APP = `import { createProvider } from "@earendil-works/pi-ai";
import { openAICompletionsApi } from "@earendil-works/pi-ai/api/openai-completions.lazy";
import { setProvider } from "@flue/runtime";
import { createAgentRouter } from "@flue/runtime/routing";
import { Hono } from "hono";
import { Bench } from "./agents/bench.ts";

const model = {
  id: "bench",
  name: "Bench",
  api: "openai-completions",
  provider: "local",
  baseUrl: process.env.MODEL_URL,
  reasoning: false,
  input: ["text"],
  cost: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 },
  contextWindow: 128_000,
  maxTokens: 8192,
};
const auth = { apiKey: { name: "Local", resolve: async () => ({ auth: { apiKey: "unused" } }) } };
setProvider(createProvider({ id: "local", auth, models: [model], api: openAICompletionsApi() }));

export default new Hono().route("/agents/bench", createAgentRouter(Bench));
`;

const DATABASE = `import { sqlite } from "@flue/runtime/node";

export default sqlite("./data/flue.db");
`;

// Flue's own dist/server.mjs makes the same call, but cannot be told to listen on loopback only.
const SERVER = `import { startFlueNodeServer } from "./dist/app.mjs";

await startFlueNodeServer({ port: Number(process.env.PORT), hostname: process.env.HOST });
`;

const agentSource = (tools) => `"use agent";
import { useModel, useTool } from "@flue/runtime";
${tools.map(({ name }) => `import { ${name} } from "../tools/${name}.ts";`).join("\n")}

export function Bench() {
  useModel("local/bench");
${tools.map(({ name }) => `  useTool(${name});`).join("\n")}
  return "${INSTRUCTIONS}";
}
`;

export default {
  name: "flue",
  label: "Flue",
  kind: "framework",
  keeps: "SQLite file",
  mainPackage: "@flue/runtime",
  build: ["node_modules/.bin/vite", "build"],
  comparesRebuilds: true,
  start: ["server.mjs"],
  dev: ["node_modules/.bin/vite", "dev", "--host", "127.0.0.1", "--port", "$PORT"],
  env: { NODE_ENV: "production" },

  files: (tools) => ({
    "tsconfig.json": TSCONFIG,
    "vite.config.ts": VITE_CONFIG,
    "server.mjs": SERVER,
    "src/app.ts": APP,
    "src/db.ts": DATABASE,
    "src/agents/bench.ts": agentSource(tools),
  }),

  toolFile: ({ name, description, result }) => ({
    [`src/tools/${name}.ts`]: `import { defineTool } from "@flue/runtime";
import * as v from "valibot";

export const ${name} = defineTool({
  name: "${name}",
  description: "${description}",
  input: v.object({
    orderId: v.pipe(v.string(), v.description("${ARGUMENT_DESCRIPTIONS.orderId}")),
    quantity: v.pipe(v.number(), v.description("${ARGUMENT_DESCRIPTIONS.quantity}")),
    priority: v.pipe(v.picklist(["standard", "express"]), v.description("${ARGUMENT_DESCRIPTIONS.priority}")),
  }),
  run: ({ data: { orderId, quantity, priority } }) => ({ output: ${result} }),
});
`,
  }),

  async turn(http, { sessionId, message, onText }) {
    const path = `/agents/bench/${sessionId}`;
    const { offset } = await http.json(path, { kind: "user", body: message });
    let settled;
    await http.events(`${path}?view=updates&live=sse&offset=${offset}`, undefined, (chunks) => {
      // Control events are objects; only the arrays carry the conversation.
      if (!Array.isArray(chunks)) return false;
      for (const chunk of chunks) {
        if (chunk.type === "message-delta" && chunk.kind === "text") onText(chunk.delta);
        else if (chunk.type === "submission-settled") settled = chunk;
      }
      return settled !== undefined;
    });
    if (settled?.outcome !== "completed") throw new Error(`The turn did not complete: ${JSON.stringify(settled)}`);
  },
};
