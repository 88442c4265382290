import { ARGUMENT_DESCRIPTIONS } from "../../lib/workload.mjs";
import { plainServerFiles } from "../sources.mjs";

const PARAMETERS = {
  type: "object",
  properties: {
    orderId: { type: "string", description: ARGUMENT_DESCRIPTIONS.orderId },
    quantity: { type: "number", description: ARGUMENT_DESCRIPTIONS.quantity },
    priority: { type: "string", enum: ["standard", "express"], description: ARGUMENT_DESCRIPTIONS.priority },
  },
  required: ["orderId", "quantity", "priority"],
};

export default {
  name: "relay",
  label: "Bare relay",
  kind: "floor",
  keeps: "nothing",
  start: ["server.mjs"],

  files: (tools) => plainServerFiles(import.meta.url, tools),

  toolFile: ({ name, description, result }) => ({
    [`tools/${name}.mjs`]: `export default {
  declaration: ${JSON.stringify({ name, description, parameters: PARAMETERS })},
  execute: ({ orderId, quantity, priority }) => (${result}),
};
`,
  }),

  turn(http, { message, onText }) {
    return http.events("/chat", { message }, ({ choices }) => {
      const text = choices[0]?.delta.content;
      if (text) onText(text);
    });
  },
};
