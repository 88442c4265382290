// Pieces of source text that several subjects' projects share.
import { readFileSync } from "node:fs";
import { ARGUMENT_DESCRIPTIONS, INSTRUCTIONS } from "../lib/workload.mjs";

export const ZOD_SCHEMA = `z.object({
    orderId: z.string().describe("${ARGUMENT_DESCRIPTIONS.orderId}"),
    quantity: z.number().describe("${ARGUMENT_DESCRIPTIONS.quantity}"),
    priority: z.enum(["standard", "express"]).describe("${ARGUMENT_DESCRIPTIONS.priority}"),
  })`;

export const TSCONFIG = JSON.stringify({
  compilerOptions: {
    target: "ES2022",
    module: "ESNext",
    moduleResolution: "bundler",
    allowImportingTsExtensions: true,
    strict: true,
    skipLibCheck: true,
    noEmit: true,
  },
});

/** A project with no build: the server.mjs beside `subjectUrl`, and an agent.mjs that hands it prompt and tools. */
export function plainServerFiles(subjectUrl, tools) {
  return {
    "server.mjs": readFileSync(new URL("./server.mjs", subjectUrl), "utf8"),
    "agent.mjs": `${tools.map(({ name }) => `import ${name} from "./tools/${name}.mjs";`).join("\n")}

export const instructions = "${INSTRUCTIONS}";
export const tools = { ${tools.map(({ name }) => name).join(", ")} };
`,
  };
}
