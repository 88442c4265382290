// One agent in several environments and builds. Whatever it does says which process did it.
import path from "node:path";
import { DatabaseSync } from "@photostructure/sqlite";
import { onTestFinished } from "vitest";
import { WEBHOOK_SECRET } from "../gateways/desk.mjs";
import { sql } from "../postgres/fleet.mjs";
import { databaseEnv, isOnPostgres } from "../support/database.mjs";
import { lastResults, scriptedModel } from "../support/model.mjs";
import { CLI, runNode } from "../support/process.mjs";
import { linesOf, project, tempFolder } from "../support/project.mjs";
import { serve } from "../support/server.mjs";

export const approvedTool = (name) =>
  `/** Acts.\n * @AITool\n * @approval\n */\nexport const ${name} = () => "${name} by " + process.env.WHO;\n`;

export const TICK = `import fs from "node:fs";
export const cron = "* * * * * *";
export const overlap = "allow";
export default ({ dueAt }) => fs.appendFileSync(process.env.AGENTFOLD_DATA + "/ticks", process.env.WHO + " " + +dueAt + "\\n");`;

/** Each process asks for a model of its own name. */
export const namingModel = () =>
  scriptedModel(({ body, last }) => {
    if (last.role === "tool") return lastResults(body).join(" | ");
    const [calls] = /^\[\[.*/m.exec(last.content) ?? [];
    return calls ? JSON.parse(calls) : `${body.model} heard ${last.content}`;
  });

export function shopFiles(model, settings = "name: shop\n") {
  const yaml = model.yaml.replace("local/m", () => '"local/${env.WHO:nobody}"');
  return {
    "Agent.yaml": `${yaml}${settings}environments: { staging: {} }\n`,
    "tools/refund.ts": approvedTool("refund"),
  };
}

export async function built(files, environment, program = CLI) {
  const folder = project(files);
  const { code, stderr } = await runNode([program, "build", "--environment", environment], { cwd: folder });
  if (code) throw new Error(stderr);
  return folder;
}

export const approve = (server, { approvals }) =>
  server.api(`/api/approvals/${approvals[0].id}`, { body: { decision: "approve" } });

/** A run that is stored first, and is then there for any process to take. */
export const soon = () => ({ startAt: new Date(Date.now() + 300).toISOString() });

export function sharedStore() {
  const data = tempFolder("data-");
  const env = { AGENTFOLD_DATA: data, AGENTFOLD_TOKEN: "a-token-that-is-long-enough", WEBHOOK_SECRET };
  return {
    env,
    async start(folder, WHO, more) {
      const server = await serve(folder, { ...env, WHO, ...more });
      onTestFinished(() => server.kill());
      return server;
    },
    command: (folder, words, program = CLI, more = {}) =>
      runNode([program, ...words], { cwd: folder, env: { ...env, WHO: "command", ...more } }),
    ticksOf: (who) => linesOf(data, "ticks").flatMap((line) => (line.startsWith(`${who} `) ? line.split(" ")[1] : [])),
    async query(text) {
      if (isOnPostgres) return (await sql(databaseEnv(env).AGENTFOLD_DATABASE_URL, text)).rows;
      const db = new DatabaseSync(path.join(data, "agentfold.db"));
      try {
        db.exec("PRAGMA busy_timeout = 10000");
        return db.prepare(text).all();
      } finally {
        db.close();
      }
    },
  };
}
