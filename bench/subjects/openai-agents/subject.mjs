import { plainServerFiles, ZOD_SCHEMA } from "../sources.mjs";

export default {
  name: "openai-agents",
  label: "OpenAI Agents",
  kind: "library",
  keeps: "nothing",
  mainPackage: "@openai/agents",
  start: ["server.mjs"],
  env: { NODE_ENV: "production" },

  files: (tools) => plainServerFiles(import.meta.url, tools),

  toolFile: ({ name, description, result }) => ({
    [`tools/${name}.mjs`]: `import { tool } from "@openai/agents";
import { z } from "zod";

export default tool({
  name: "${name}",
  description: "${description}",
  parameters: ${ZOD_SCHEMA},
  execute: ({ orderId, quantity, priority }) => (${result}),
});
`,
  }),

  turn: (http, { message, onText }) => http.events("/chat", { message }, ({ text }) => onText(text)),
};
