import { execFile, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { promisify } from "node:util";
import type { Sandbox, SandboxJob } from "../../core/api/sandbox.ts";
import { follow, watching } from "./programs.ts";

const KILL_EVERY_MS = 200;
const ANSWER_WITHIN_MS = 10_000;
/** The container's own time limit is only for when the server has died. */
const SPARE_SECONDS = 5;
const SPARE_BYTES = 1024 * 1024;
/** Both engines would pass these on, with any password in them. */
const PROXIES = ["http", "https", "ftp", "all", "no"].flatMap((kind) => [
  `${kind}_proxy`,
  `${kind.toUpperCase()}_PROXY`,
]);

interface Engine {
  name: string;
  program: string;
  image: string;
}

/** The one who can write the workspace. Podman's root is the user who started it. */
const userOf = ({ name }: Engine): string =>
  name === "podman" ? "0:0" : `${process.getuid?.() ?? 1000}:${process.getgid?.() ?? 1000}`;

function argumentsOf(engine: Engine, name: string, job: SandboxJob): string[] {
  const { command, workspace, mounts, env, network, limits } = job;
  const variables = { ...Object.fromEntries(PROXIES.map((proxy) => [proxy, ""])), ...env, HOME: "/tmp" };
  const seconds = Math.ceil(limits.timeoutMs / 1000) + SPARE_SECONDS;
  return [
    ...["run", "--rm", `--name=${name}`, "--pull=never", "--log-driver=none", `--user=${userOf(engine)}`],
    ...["--read-only", "--cap-drop=ALL", "--security-opt=no-new-privileges", ...(network ? [] : ["--network=none"])],
    ...[`--memory=${limits.memoryBytes}`, `--memory-swap=${limits.memoryBytes}`, `--pids-limit=${limits.processes}`],
    ...["--cpu-shares=128", `--ulimit=fsize=${limits.diskBytes + SPARE_BYTES}`, "--ulimit=core=0"],
    `--tmpfs=/tmp:rw,exec,mode=1777,size=${limits.diskBytes}`,
    // The letters are for SELinux: the workspace is this container's alone, and skills are shared.
    `--volume=${workspace}:/workspace:Z`,
    ...Object.entries(mounts).map(([place, folder]) => `--volume=${folder}:${place}:ro,z`),
    ...Object.entries(variables).map(([variable, value]) => `--env=${variable}=${value}`),
    ...["--workdir=/workspace", "--entrypoint=sh", engine.image],
    ...["-c", `timeout -s KILL ${seconds} "$@"; exit $?`, "sh", ...command],
  ];
}

export function container(engine: Engine): Sandbox {
  // These fail if the container is not there yet, or no longer.
  const tell = (...args: string[]): Promise<unknown> =>
    promisify(execFile)(engine.program, args, { timeout: ANSWER_WITHIN_MS }).catch(() => {});
  return {
    async run(job) {
      const name = `agentfold-${randomUUID()}`;
      const client = spawn(engine.program, argumentsOf(engine, name, job), { stdio: ["ignore", "pipe", "pipe"] });
      // Ending the client would leave the container running.
      let abortedAt: number | undefined;
      const killIfAsked = async (): Promise<void> => {
        if (!job.signal.aborted) return;
        abortedAt ??= Date.now();
        await tell("kill", name);
        if (Date.now() - abortedAt > ANSWER_WITHIN_MS) client.kill("SIGKILL");
      };
      const exitCode = await watching(follow(client, job), KILL_EVERY_MS, killIfAsked, () => {});
      // The failure may be the client's, with the container still there.
      if (exitCode !== 0) await tell("rm", "--force", name);
      return exitCode;
    },
  };
}
