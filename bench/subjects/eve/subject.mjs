import { INSTRUCTIONS } from "../../lib/workload.mjs";
import { TSCONFIG, ZOD_SCHEMA } from "../sources.mjs";

const AGENT = `import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { defineAgent } from "eve";

const provider = createOpenAICompatible({ name: "local", baseURL: process.env.MODEL_URL! });

export default defineAgent({ model: provider("bench"), modelContextWindowTokens: 128_000, defaultTools: false });
`;

const CHANNEL = `import { none } from "eve/channels/auth";
import { eveChannel } from "eve/channels/eve";

export default eveChannel({ auth: [none()] });
`;

export default {
  name: "eve",
  label: "eve",
  kind: "framework",
  keeps: "event log",
  mainPackage: "eve",
  build: ["node_modules/.bin/eve", "build"],
  start: [".output/server/index.mjs"],
  env: { NODE_ENV: "production" },

  files: () => ({
    "tsconfig.json": TSCONFIG,
    "agent/instructions.md": INSTRUCTIONS,
    "agent/agent.ts": AGENT,
    "agent/channels/eve.ts": CHANNEL,
  }),

  toolFile: ({ name, description, result }) => ({
    [`agent/tools/${name}.ts`]: `import { defineTool } from "eve/tools";
import { z } from "zod";

export default defineTool({
  description: "${description}",
  inputSchema: ${ZOD_SCHEMA},
  execute: ({ orderId, quantity, priority }) => (${result}),
});
`,
  }),

  async turn(http, { message, onText }) {
    const { sessionId } = await http.json("/eve/v1/session", { message });
    let settled;
    await http.lines(`/eve/v1/session/${sessionId}/stream`, undefined, (line) => {
      const { progress, facts } = JSON.parse(line);
      if (progress?.type === "content.delta") onText(progress.data.delta);
      settled = facts?.find(({ type }) => type === "turn.settled");
      return settled !== undefined;
    });
    if (settled?.data.outcome !== "completed") throw new Error(`The turn did not complete: ${JSON.stringify(settled)}`);
  },
};
