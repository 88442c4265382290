import { INSTRUCTIONS } from "../../lib/workload.mjs";
import { TSCONFIG, ZOD_SCHEMA } from "../sources.mjs";

const AGENT_FOLDER = "src/mastra/agents/bench";

const INDEX = `import { Mastra } from "@mastra/core";
import { LibSQLStore } from "@mastra/libsql";

export const mastra = new Mastra({
  storage: new LibSQLStore({ id: "bench", url: "file:./mastra.db" }),
  server: { host: process.env.HOST },
});
`;

// Without "workspace: undefined" a file-based agent also gets file and shell tools, which no other subject has.
const CONFIG = `import { agentConfig } from "@mastra/core/agent";

export default agentConfig({
  model: { id: "local/bench", url: process.env.MODEL_URL, apiKey: "unused" },
  workspace: undefined,
});
`;

const MEMORY = `import { Memory } from "@mastra/memory";

export default new Memory();
`;

export default {
  name: "mastra",
  label: "Mastra",
  kind: "framework",
  keeps: "messages",
  mainPackage: "@mastra/core",
  build: ["node_modules/.bin/mastra", "build"],
  start: [".mastra/output/index.mjs"],
  env: { NODE_ENV: "production" },
  // Its cost a turn keeps falling for longer than the others'.
  warmUpFactor: 2,

  files: () => ({
    "tsconfig.json": TSCONFIG,
    "src/mastra/index.ts": INDEX,
    [`${AGENT_FOLDER}/instructions.md`]: INSTRUCTIONS,
    [`${AGENT_FOLDER}/config.ts`]: CONFIG,
    [`${AGENT_FOLDER}/memory.ts`]: MEMORY,
  }),

  toolFile: ({ name, description, result }) => ({
    [`${AGENT_FOLDER}/tools/${name}.ts`]: `import { createTool } from "@mastra/core/tools";
import { z } from "zod";

export default createTool({
  id: "${name}",
  description: "${description}",
  inputSchema: ${ZOD_SCHEMA},
  execute: async ({ orderId, quantity, priority }) => (${result}),
});
`,
  }),

  turn(http, { sessionId, message, onText }) {
    const body = { messages: [{ role: "user", content: message }], memory: { thread: sessionId, resource: sessionId } };
    return http.events("/api/agents/bench/stream", body, ({ type, payload }) => {
      if (type === "text-delta") onText(payload.text);
      else if (type === "error") throw new Error(`The turn failed: ${JSON.stringify(payload)}`);
    });
  },
};
