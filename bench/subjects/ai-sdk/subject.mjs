import { plainServerFiles, ZOD_SCHEMA } from "../sources.mjs";

export default {
  name: "ai-sdk",
  label: "AI SDK",
  kind: "library",
  keeps: "nothing",
  mainPackage: "ai",
  start: ["server.mjs"],
  env: { NODE_ENV: "production" },

  files: (tools) => plainServerFiles(import.meta.url, tools),

  // Wrapped once in zodSchema(), a schema is not converted to JSON Schema again for every request.
  toolFile: ({ name, description, result }) => ({
    [`tools/${name}.mjs`]: `import { tool, zodSchema } from "ai";
import { z } from "zod";

export default tool({
  description: "${description}",
  inputSchema: zodSchema(${ZOD_SCHEMA}),
  execute: ({ orderId, quantity, priority }) => (${result}),
});
`,
  }),

  turn(http, { message, onText }) {
    return http.events("/chat", { message }, (event) => {
      if (event.type === "text-delta") onText(event.delta);
      else if (event.type === "error") throw new Error(`The turn failed: ${event.errorText}`);
    });
  },
};
