// Copies the agent of project/ to the work folder, builds it with dist/, and runs its verbs and servers.
import { execFile } from "node:child_process";
import { randomBytes } from "node:crypto";
import { cpSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { BENCH_FOLDER, NODE_24, SCRATCH_FOLDER, subjectEnvironment, WORK_FOLDER } from "../lib/environment.mjs";
import { installIfChanged, linkPackages } from "../lib/install.mjs";
import { startServer } from "../lib/server-process.mjs";
import { ADMIN_TOKEN, WEBHOOK_SECRET } from "./client.mjs";

const CLI = join(BENCH_FOLDER, "../dist/lib/cli.mjs");

export async function installAgent(name, outside, variables = {}) {
  const folder = join(WORK_FOLDER, name);
  const ledgerFile = join(folder, "ledger.txt");
  installIfChanged(BENCH_FOLDER);
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(SCRATCH_FOLDER, { recursive: true });
  cpSync(join(import.meta.dirname, "project"), folder, { recursive: true });
  linkPackages(folder, ["@modelcontextprotocol"]);
  writeFileSync(ledgerFile, "");
  const env = {
    OUTSIDE_URL: outside.url,
    LEDGER_FILE: ledgerFile,
    AGENTFOLD_TOKEN: ADMIN_TOKEN,
    AGENTFOLD_VAULT_KEY: randomBytes(32).toString("base64"),
    WEBHOOK_SECRET,
    npm_config_registry: outside.url,
    npm_config_update_notifier: "false",
    ...variables,
  };

  /** Gives what the verb printed, and throws if it failed. */
  async function cli(args, input = "") {
    const options = { cwd: folder, env: subjectEnvironment(env), maxBuffer: 2 ** 28 };
    const running = promisify(execFile)(NODE_24, [CLI, ...args], options);
    running.child.stdin.end(input);
    return (await running).stdout.trim();
  }

  const serve = (label, { nodeFlags = [], ...more } = {}) =>
    startServer({
      args: [...nodeFlags, ".build/app/app.mjs"],
      cwd: folder,
      env: { ...env, ...more.env },
      logFile: join(folder, `${label}.log`),
    });

  await cli(["build"]);
  return { folder, ledgerFile, cli, serve };
}
