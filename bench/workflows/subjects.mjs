// Each runs `steps` steps in turn. A step gives `{ index, sum }`, and the workflow the last sum.
import { chooseAmong } from "../lib/project.mjs";
import agentfold from "../subjects/agentfold/subject.mjs";
import mastra from "../subjects/mastra/subject.mjs";
import { TSCONFIG } from "../subjects/sources.mjs";

const AGENTFOLD = `import type { WorkflowContext } from "agentfold";

/** Add numbers up. @AITool */
export async function count(steps: number, idempotent: boolean, flow: WorkflowContext) {
  let sum = 0;
  for (let index = 0; index < steps; index++)
    ({ sum } = await flow.step("add", () => ({ index, sum: sum + index }), { idempotent }));
  return sum;
}

/** Wait for a day. @AITool */
export const nap = (flow: WorkflowContext) => flow.sleep("1d");
`;

const MASTRA = `import { Mastra } from "@mastra/core";
import { createStep, createWorkflow } from "@mastra/core/workflows";
import { LibSQLStore } from "@mastra/libsql";
import { z } from "zod";

const State = z.object({ steps: z.number(), index: z.number(), sum: z.number() });
const schemas = { inputSchema: State, outputSchema: State };
const add = createStep({
  id: "add",
  ...schemas,
  execute: async ({ inputData: { steps, index, sum } }) => ({ steps, index: index + 1, sum: sum + index }),
});
const count = createWorkflow({ id: "count", ...schemas })
  .dountil(add, async ({ inputData }) => inputData.index === inputData.steps)
  .commit();

export const mastra = new Mastra({
  workflows: { count },
  storage: new LibSQLStore({ id: "bench", url: "file:./mastra.db" }),
  server: { host: process.env.HOST },
});
`;

const SERVE = `import { createServer } from "node:http";
import { json } from "node:stream/consumers";

export const serve = (run) =>
  createServer(async (request, response) => response.end(JSON.stringify(await run(await json(request))))).listen(
    Number(process.env.PORT),
    process.env.HOST,
  );
`;

const LANGGRAPH = `import { Annotation, END, START, StateGraph } from "@langchain/langgraph";
import { SqliteSaver } from "@langchain/langgraph-checkpoint-sqlite";
import Database from "better-sqlite3";
import { serve } from "./serve.mjs";

const graph = new StateGraph(Annotation.Root({ steps: Annotation(), index: Annotation(), sum: Annotation() }))
  .addNode("add", ({ index, sum }) => ({ index: index + 1, sum: sum + index }))
  .addEdge(START, "add")
  .addConditionalEdges("add", ({ index, steps }) => (index < steps ? "add" : END))
  .compile({ checkpointer: new SqliteSaver(new Database("graph.db")) });

serve(async ({ id, steps }) => {
  const options = { configurable: { thread_id: id }, durability: "sync", recursionLimit: steps + 10 };
  return (await graph.invoke({ steps, index: 0, sum: 0 }, options)).sum;
});
`;

const DBOS = `import { DBOS } from "@dbos-inc/dbos-sdk";
import { serve } from "./serve.mjs";

async function addUp(steps) {
  let sum = 0;
  for (let index = 0; index < steps; index++)
    ({ sum } = await DBOS.runStep(async () => ({ index, sum: sum + index }), { name: "add" }));
  return sum;
}

const count = DBOS.registerWorkflow(addUp);
DBOS.setConfig({ name: "bench", systemDatabaseUrl: process.env.DATABASE_URL });
await DBOS.launch();
serve(({ steps }) => count(steps));
`;

// The server is this process's child, so that its CPU time is counted.
const RESTATE = `import { spawn } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import * as restate from "@restatedev/restate-sdk";

async function run(context, steps) {
  let sum = 0;
  for (let index = 0; index < steps; index++) ({ sum } = await context.run("add", () => ({ index, sum: sum + index })));
  return sum;
}

const services = [restate.workflow({ name: "count", handlers: { run } })];
const port = await restate.serve({ services, port: 0 });
const program = \`node_modules/@restatedev/restate-server-linux-\${process.arch}/bin/restate-server\`;
const env = { ...process.env, RESTATE_INGRESS__BIND_PORT: process.env.PORT, RESTATE_DISABLE_TELEMETRY: "true" };
spawn(program, ["--bind-ip=127.0.0.1", "--listen-mode=tcp"], { env, stdio: "inherit" });
const body = JSON.stringify({ uri: \`http://127.0.0.1:\${port}\` });
const register = () =>
  fetch("http://127.0.0.1:9070/deployments", { method: "POST", body, headers: { "content-type": "application/json" } });
while (!(await register().catch(() => {}))?.ok) await sleep(100);
`;

const noTools = () => ({});
const postRun = (http, run) => http.json("/", run);

function own(label, idempotent, more) {
  return {
    ...agentfold,
    label,
    syncs: true,
    files: () => ({ "instructions.md": "Count.\n", "tools/count.ts": AGENTFOLD }),
    toolFile: noTools,
    run: async (http, { steps }) =>
      (await http.json("/api/runs", { tool: "count", arguments: { steps, idempotent } })).data,
    fallAsleep: (http) => http.json("/api/runs", { tool: "nap" }),
    ...more,
  };
}

const peer = (name, label, mainPackage, source, more) => ({
  ...{ name, label, mainPackage, start: ["server.mjs"], toolFile: noTools, run: postRun },
  files: () => ({ "server.mjs": source, "serve.mjs": SERVE }),
  ...more,
});

const SUBJECTS = {
  agentfold: own("agentfold, idempotent steps", true),
  "at-most-once": own("agentfold, steps that run at most once", false),
  "on-postgres": own("agentfold on PostgreSQL, idempotent steps", true, { database: "AGENTFOLD_DATABASE_URL" }),
  mastra: {
    ...mastra,
    files: () => ({ "tsconfig.json": TSCONFIG, "src/mastra/index.ts": MASTRA }),
    toolFile: noTools,
    run: async (http, { steps }) =>
      (await http.json("/api/workflows/count/start-async", { inputData: { steps, index: 0, sum: 0 } })).result?.sum,
  },
  langgraph: peer("langgraph", "LangGraph", "@langchain/langgraph", LANGGRAPH),
  restate: peer("restate", "Restate", "@restatedev/restate-server", RESTATE, {
    syncs: true,
    skipsScripts: true,
    env: { RESTATE_LOGGING: "ERROR" },
    run: (http, { id, steps }) => http.json(`/count/${id}/run`, steps),
  }),
  dbos: peer("dbos", "DBOS on PostgreSQL", "@dbos-inc/dbos-sdk", DBOS, { syncs: true, database: "DATABASE_URL" }),
};

export const chosenSubjects = (args) => chooseAmong(SUBJECTS, args);
