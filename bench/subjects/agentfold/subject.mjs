import { ARGUMENT_DESCRIPTIONS, INSTRUCTIONS } from "../../lib/workload.mjs";

const SETTINGS = `name: bench
model: local/bench
providers:
  local: { type: openai-compatible, baseUrl: "\${env.MODEL_URL}" }
`;

const FORMATS = ["anthropic", "openai", "google"];
const providerOf = (type) => `  ${type}: { baseUrl: "\${env.MODEL_URL}", apiKeyEnv: MODEL_KEY }\n`;
const ANY_FORMAT = `name: bench
model: \${env.MODEL_FORMAT}/bench
providers:
${["openai-compatible", ...FORMATS].map(providerOf).join("")}`;

export default {
  name: "agentfold",
  label: "agentfold",
  kind: "product",
  keeps: "every step",
  mainPackage: "agentfold",
  olderNodePackage: "@photostructure/sqlite",
  build: ["node_modules/.bin/agentfold", "build"],
  comparesRebuilds: true,
  start: [".build/app/app.mjs"],
  dev: ["node_modules/.bin/agentfold", "dev"],
  env: { AGENTFOLD_DATA: ".data" },
  formats: { names: FORMATS, files: { "Agent.yaml": ANY_FORMAT } },

  files: () => ({ "instructions.md": INSTRUCTIONS, "Agent.yaml": SETTINGS }),

  toolFile: ({ name, description, result }) => ({
    [`tools/${name}.ts`]: `/**
 * ${description}
 * @AITool
 * @param orderId ${ARGUMENT_DESCRIPTIONS.orderId}
 * @param quantity ${ARGUMENT_DESCRIPTIONS.quantity}
 * @param priority ${ARGUMENT_DESCRIPTIONS.priority}
 */
export function ${name}(orderId: string, quantity: number, priority: "standard" | "express") {
  return ${result};
}
`,
  }),

  async turn(http, { sessionId, message, onText }) {
    let result;
    await http.events("/api/runs", { input: message, sessionId, stream: true }, (event) => {
      if (event.type === "text.delta") onText(event.text);
      else if (event.type === "run.finished") result = event.result;
    });
    if (result?.status !== "completed") throw new Error(`The run did not complete: ${JSON.stringify(result)}`);
  },
};
