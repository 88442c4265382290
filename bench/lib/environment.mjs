// Where the benchmark works, and what the processes that it measures may see.
import { spawnSync } from "node:child_process";
import { delimiter, dirname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

export const BENCH_FOLDER = fileURLToPath(new URL("..", import.meta.url));
export const WORK_FOLDER = resolve(process.env.BENCH_WORK || join(BENCH_FOLDER, ".work"));
export const SCRATCH_FOLDER = join(WORK_FOLDER, "scratch");
export const NODE_24 = join(BENCH_FOLDER, "node_modules/node/bin/node");
export const PATH_WITH_NODE_24 = dirname(NODE_24) + delimiter + process.env.PATH;

export const TELEMETRY_OFF = {
  DO_NOT_TRACK: "1",
  EVE_TELEMETRY_DISABLED: "1",
  MASTRA_TELEMETRY_DISABLED: "1",
  MASTRA_OFFLINE: "1",
  MASTRA_AUTO_REFRESH_PROVIDERS: "false",
  MASTRA_BUILD_SKIP_INSTALL: "1",
  OPENAI_AGENTS_DISABLE_TRACING: "1",
  PI_OFFLINE: "1",
  PI_TELEMETRY: "0",
};

/** Built from nothing, so that the caller's API keys, proxies and NODE_OPTIONS reach no subject. */
export function subjectEnvironment(variables) {
  return { PATH: PATH_WITH_NODE_24, HOME: SCRATCH_FOLDER, TMPDIR: SCRATCH_FOLDER, ...TELEMETRY_OFF, ...variables };
}

/**
 * Runs a script on Node 24 in a network namespace that has only loopback, and returns its exit status.
 * Telemetry switches are not enough: eve's compiler asks a hosted catalogue even about a local model.
 */
export function runIsolated(script, args = []) {
  const namespaces = process.getuid() === 0 ? ["--net"] : ["--net", "--map-root-user"];
  const command = [...namespaces, "sh", "-c", 'ip link set lo up && exec "$@"', "sh", NODE_24, script, ...args];
  const { status, error } = spawnSync("unshare", command, { stdio: "inherit" });
  if (error) throw new Error("The benchmark needs Linux with unshare (util-linux) and ip (iproute2)", { cause: error });
  return status ?? 1;
}
