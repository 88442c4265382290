// Each has a tool `double`, and a way for the model to run a program. `codeCall` names that tool and its arguments.
import { chooseAmong } from "../lib/project.mjs";
import agentfold from "../subjects/agentfold/subject.mjs";
import eve from "../subjects/eve/subject.mjs";

const toolsOf = (tag) => `/** Doubles a number. @AITool ${tag} */
export const double = (value: number) => 2 * value;

/** Finds a customer, with their last orders. @AITool @idempotent */
export const findCustomer = (id: number) => ({
  id,
  email: \`customer\${id}@example.com\`,
  plan: id % 3 ? "free" : "paid",
  orders: Array.from({ length: 12 }, (_, index) => ({
    id: \`A-\${id}-\${index}\`,
    placedAt: new Date(Date.UTC(2026, index, 1)),
    cents: 100 * (id + index),
    status: (id + index) % 50 ? "paid" : "overdue",
    carrier: "standard parcel",
  })),
});
`;

const CODE_MODE = `import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { experimental_codeModeTool } from "@ai-sdk/code-mode";
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { isStepCount, streamText, tool, zodSchema } from "ai";
import { z } from "zod";

const settings = {
  model: createOpenAICompatible({ name: "local", baseURL: process.env.MODEL_URL })("bench"),
  tools: {
    code_mode: experimental_codeModeTool({ executionPolicy: { maxBridgeRequests: 2000, maxInFlightBridgeRequests: 2000 } }),
    double: tool({ inputSchema: zodSchema(z.object({ value: z.number() })), execute: ({ value }) => 2 * value }),
  },
  experimental_toolCallers: { double: ["code_mode"] },
  stopWhen: isStepCount(3),
};

createServer(async (request, response) => {
  response.end(JSON.stringify(await streamText({ ...settings, prompt: (await json(request)).message }).text));
}).listen(Number(process.env.PORT), process.env.HOST);
`;

const EVE_TOOLS = {
  "agent/tools/workflow.ts": `import { workflow } from "eve/tools/workflow";

export default workflow({ mode: "execute", tools: true });
`,
  "agent/tools/double.ts": `import { defineTool } from "eve/tools";
import { z } from "zod";

export default defineTool({
  description: "Doubles a number.",
  inputSchema: z.object({ value: z.number() }),
  execute: ({ value }) => 2 * value,
});
`,
};

const noTools = () => ({});

function own(label, tag) {
  const files = agentfold.files();
  return {
    ...agentfold,
    label,
    files: () => ({
      ...files,
      "Agent.yaml": `${files["Agent.yaml"]}tools: [run_code]\n`,
      "tools/all.ts": toolsOf(tag),
    }),
    toolFile: noTools,
    codeCall: (code) => ["run_code", { code }],
    turn: (http, { message }) => http.json("/api/runs", { input: message }),
  };
}

const SUBJECTS = {
  agentfold: own("agentfold, an idempotent tool", "@idempotent"),
  "at-most-once": own("agentfold, a tool that runs at most once", ""),
  "code-mode": {
    name: "code-mode",
    label: "AI SDK code mode",
    keeps: "nothing",
    mainPackage: "@ai-sdk/code-mode",
    start: ["server.mjs"],
    files: () => ({ "server.mjs": CODE_MODE }),
    toolFile: noTools,
    codeCall: (js) => ["code_mode", { js }],
    turn: (http, { message }) => http.json("/", { message }),
  },
  eve: {
    ...eve,
    files: () => ({ ...eve.files(), ...EVE_TOOLS }),
    toolFile: noTools,
    codeCall: (js) => ["workflow", { js }],
  },
};

export const chosenSubjects = (args) => chooseAmong(SUBJECTS, args);
