// Starts a server as a child process, waits for its port, and stops it with everything that it started.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, openSync, readFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { NODE_24, subjectEnvironment } from "./environment.mjs";
import { treeCpuMs, treeRssMiB } from "./process-usage.mjs";

const START_LIMIT_MS = 60_000;
const STOP_LIMIT_MS = 3_000;
const POLL_MS = 2;

// Each server leads a process group of its own, which Ctrl-C does not reach.
const runningGroups = new Set();
process.on("exit", () => {
  for (const pid of runningGroups) signalGroup(pid, "SIGKILL");
});
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => process.exit(1));

function signalGroup(pid, signal) {
  try {
    process.kill(-pid, signal);
  } catch (error) {
    if (error.code !== "ESRCH") throw error;
  }
}

async function findFreePort() {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address();
  await once(probe.close(), "close");
  return port;
}

function isListening(port) {
  const socket = connect(port, "127.0.0.1");
  return new Promise((resolve) => {
    socket.on("connect", () => resolve(true)).on("error", () => resolve(false));
  }).finally(() => socket.destroy());
}

/** Runs `node ...args` with PORT and HOST set, and the port in place of an argument "$PORT". `spawnedAt` is on the clock of `performance.now()`. */
export async function startServer({ node = NODE_24, args, cwd, env, logFile }) {
  const port = await findFreePort();
  const log = openSync(logFile, "w");
  const spawnedAt = performance.now();
  const child = spawn(
    node,
    args.map((arg) => (arg === "$PORT" ? String(port) : arg)),
    {
      cwd,
      env: subjectEnvironment({ PORT: String(port), HOST: "127.0.0.1", ...env }),
      stdio: ["ignore", log, log],
      detached: true,
    },
  );
  closeSync(log);
  await once(child, "spawn");
  const { pid } = child;
  const exited = once(child, "exit");
  runningGroups.add(pid);

  async function stop() {
    signalGroup(pid, "SIGTERM");
    await Promise.race([exited, sleep(STOP_LIMIT_MS, undefined, { ref: false })]);
    signalGroup(pid, "SIGKILL");
    await exited;
    runningGroups.delete(pid);
  }

  while (!(await isListening(port))) {
    if (child.exitCode !== null || child.signalCode !== null || performance.now() - spawnedAt > START_LIMIT_MS) {
      await stop();
      throw new Error(`The server did not start:\n${readFileSync(logFile, "utf8").slice(-2000)}`);
    }
    await sleep(POLL_MS);
  }
  return { pid, port, spawnedAt, stop, cpuMs: () => treeCpuMs(pid), rssMiB: () => treeRssMiB(pid) };
}
