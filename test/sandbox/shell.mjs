import fs from "node:fs";
import { calling, obedientModel } from "../support/model.mjs";
import { build } from "../support/process.mjs";
import { project } from "../support/project.mjs";
import { serve } from "../support/server.mjs";

export const MIB = 1024 * 1024;

export const SKILL = {
  "skills/count/SKILL.md": "---\nname: count\ndescription: Counts.\n---\nRun it.\n",
  "skills/count/scripts/count.sh": 'echo "$# words"',
};

/** A served agent whose model runs what it is told. */
export async function serveShell(settings, files = {}, env = {}) {
  const model = await obedientModel();
  const folder = await build(project({ "Agent.yaml": model.yaml + settings, ...SKILL, ...files }));
  return { model, folder, ...shellOf(await serve(folder, env)) };
}

export function shellOf(server) {
  const call = async (name, args, sessionId) => (await server.run(calling([name, args]), { sessionId })).toolCalls[0];
  /** Resolves to the result, or to the text of the error. */
  const sh = async (command, sessionId) => (await call("run_command", { command }, sessionId)).result;
  const start = async (command, sessionId) =>
    (await server.run(calling(["run_command", { command }]), { sessionId, background: true })).runId;
  return { server, call, sh, start };
}

/** A `sleep` that no other test has, and whether this machine has it running. */
export function sleeper() {
  const seconds = `600.${process.pid}${process.hrtime.bigint()}`;
  const isIt = (pid) => {
    try {
      return fs.readFileSync(`/proc/${pid}/cmdline`, "utf8") === `sleep\0${seconds}\0`;
    } catch {
      return false;
    }
  };
  return { command: `sleep ${seconds}`, isRunning: () => fs.readdirSync("/proc").some(isIt) };
}
