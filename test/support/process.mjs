import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import path from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { inject } from "vitest";
import { databaseEnv } from "./database.mjs";
import { cleanUp, REPOSITORY } from "./project.mjs";

export const CLI = path.join(REPOSITORY, "dist/lib/cli.mjs");

/** Starts Node with only the given variables. `stdout` and `stderr` grow as it runs. */
export function startNode(args, { cwd, env = {} } = {}) {
  const { PATH, HOME } = process.env;
  const child = spawn(process.execPath, args, { cwd, env: { PATH, HOME, ...databaseEnv(env, cwd), ...env } });
  const started = { child, stdout: "", stderr: "", exited: once(child, "close").then(([code]) => code) };
  for (const stream of ["stdout", "stderr"])
    child[stream].setEncoding("utf8").on("data", (piece) => (started[stream] += piece));
  started.kill = (signal = "SIGKILL") => {
    child.kill(signal);
    return started.exited;
  };
  cleanUp(started.kill);
  return started;
}

export async function runNode(args, { input, ...options } = {}) {
  const started = startNode(args, options);
  started.child.stdin.on("error", () => {}).end(input);
  const code = await started.exited;
  const { stdout, stderr } = started;
  return {
    code,
    stdout,
    stderr,
    get json() {
      if (!stdout) throw new Error(`No output, exit status ${code}: ${stderr}`);
      return JSON.parse(stdout);
    },
  };
}

export const cli = (folder, args, options) => runNode([CLI, ...args], { cwd: folder, ...options });

async function askBuilder(folder) {
  const errors = await text(net.connect(inject("builderPort"), "127.0.0.1").end(folder));
  if (errors) throw new Error(`The build failed: ${errors}`);
}

/** The first plain build of a folder is left to `builder.mjs`, which is quicker. Any other is `agentfold build`. */
export async function build(folder, ...flags) {
  if (flags.length || fs.existsSync(path.join(folder, ".build"))) {
    const { code, stderr } = await cli(folder, ["build", ...flags]);
    if (code !== 0) throw new Error(`The build failed: ${stderr}`);
  } else await askBuilder(folder);
  return folder;
}

/** Resolves to the first truthy value of `probe`. It asks less often as time passes, since asking takes CPU from other tests. */
export async function until(what, probe, timeoutMs = 60_000) {
  const start = performance.now();
  const waited = () => performance.now() - start;
  for (; waited() < timeoutMs; await sleep(Math.min(10 + waited() / 5, 250))) {
    const value = await probe();
    if (value) return value;
  }
  throw new Error(`Timed out waiting for ${what}.`);
}
